//! Measures how a model reads labelled notes: whether each note leads it to the move that the note
//! calls for.

use std::{fmt, path::Path};

use anyhow::Result;
use futures::executor::block_on;
use mage_core::{Game, MemoryEntry, Prompt, Question, Seed};
use mage_learn::{GenerationRequest, probabilities};
use mage_model::{Model, Session};
use serde::{Deserialize, Serialize};

use crate::{
    error::{bad_input, cannot},
    toml_file::read_toml,
};

/// The version of a file of labelled notes, and of the report's JSON.
const FORMAT: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: u32,
    game: String,
    notes: Vec<LabelledNote>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LabelledNote {
    text: String,
    /// The text of an episode up to its first decision, or to a later one of its first hand.
    situation: String,
    #[serde(rename = "move")]
    action: String,
}

/// A file of labelled notes, checked against its game.
pub struct LabelledNotes {
    pub game: &'static dyn Game,
    /// Each note, with its situation as a question without memory, and the index of its move.
    notes: Vec<(LabelledNote, Question, usize)>,
}

/// The index of `wanted` among `texts`. Letter case and a final stop do not matter.
fn position(texts: &[String], wanted: &str, what: &str) -> Result<usize, String> {
    let bare = |text: &str| text.trim().trim_end_matches('.').to_lowercase();
    texts.iter().position(|text| bare(text) == bare(wanted)).ok_or_else(|| {
        let choices: Vec<_> = texts.iter().map(|text| format!("{:?}", text.trim())).collect();
        format!("unknown {what} {wanted:?}; choose one of: {}", choices.join(", "))
    })
}

impl LabelledNotes {
    pub fn read(path: &Path) -> Result<Self> {
        let File { format, game, notes } = read_toml(path)?;
        if format != FORMAT {
            let cause = format!("its format is {format}, but this version reads format {FORMAT}");
            return Err(cannot("read", path, cause));
        }
        if notes.is_empty() {
            return Err(cannot("use", path, "it has no [[notes]]"));
        }
        let game = mage_games::game(&game).map_err(|error| cannot("use", path, error))?;
        let Some(situations) = game.tabular().map(|game| game.situations()) else {
            let cause = "notes need a game whose whole policy can be written out, such as kuhn";
            return Err(cannot("use", path, cause));
        };
        let texts: Vec<_> = situations.iter().map(|(pieces, _)| pieces.concat()).collect();
        let locate = |note: LabelledNote| {
            let (episode, legal) =
                situations[position(&texts, &note.situation, "situation")?].clone();
            let action = position(&legal, &note.action, "move")?;
            let prompt = Prompt { memory: Vec::new(), episode };
            Ok((note, Question { prompt, legal: Some(legal), seed: Seed(0) }, action))
        };
        let numbered = |(number, note)| {
            locate(note)
                .map_err(|cause: String| cannot("use", path, format!("note {number}: {cause}")))
        };
        Ok(Self { game, notes: (1..).zip(notes).map(numbered).collect::<Result<_>>()? })
    }

    /// Asks the model each note's situation twice: with no memory, and with that note alone.
    pub fn measure(&self, model: &Model) -> Result<NotesReport> {
        let mut readings = Vec::new();
        for (number, (note, without, action)) in (1..).zip(&self.notes) {
            let entry =
                MemoryEntry { history: Vec::new(), reflection: Some(note.text.trim().into()) };
            let mut with = without.clone();
            with.prompt.memory.push(entry.pieces());
            let request = GenerationRequest::new(model, &mut Session::new(&model.decoder), &with)?;
            if request.is_truncated() {
                return Err(bad_input(format!(
                    "note {number} does not fit in this model's memory"
                )));
            }
            let answers = block_on(probabilities(model, &[without.clone(), with]))?;
            let [without, with] = [0, 1].map(|at| answers[at][*action]);
            readings.push(Reading { note: note.clone(), without, with });
        }
        Ok(NotesReport {
            format: FORMAT,
            temperature: model.settings.temperature,
            raised: readings.iter().filter(|it| it.with > it.without).count(),
            followed: readings.iter().filter(|it| it.with > 0.5).count(),
            notes: readings,
        })
    }
}

/// The probability of a note's move, without the note and with it.
#[derive(Serialize)]
struct Reading {
    #[serde(flatten)]
    note: LabelledNote,
    without: f64,
    with: f64,
}

#[derive(Serialize)]
pub struct NotesReport {
    format: u32,
    temperature: f64,
    /// The notes that raise the probability of their move.
    raised: usize,
    /// The notes after which their move has a probability above one half.
    followed: usize,
    notes: Vec<Reading>,
}

/// A share in percent, with its binomial standard error.
fn share(part: usize, count: usize) -> String {
    let share = part as f64 / count as f64;
    let stderr = (share * (1.0 - share) / count as f64).sqrt();
    format!("{:.0}% ± {:.0}%", 100.0 * share, 100.0 * stderr)
}

impl fmt::Display for NotesReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { temperature, raised, followed, notes, .. } = self;
        writeln!(f, "The probability of each note's move, at temperature {temperature}\n")?;
        writeln!(f, "without   with")?;
        for Reading { note: LabelledNote { text, situation, action }, without, with } in notes {
            writeln!(f, "  {without:.3}  {with:.3}  {text:?}\n{:16}{situation} → {action}", "")?;
        }
        let count = notes.len();
        let [up, above] = [raised, followed].map(|&part| share(part, count));
        writeln!(f, "\nraised: {raised} of {count} notes make their move likelier ({up})")?;
        write!(f, "followed: {followed} of {count} give it a probability above one half ({above})")
    }
}
