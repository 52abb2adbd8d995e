//! Puts the lines of a teacher's generic notes in other words, for a student that reads English.
//! The wordings are scripted, and shape only the training data.

use std::collections::BTreeMap;

use mage_core::{
    Game, InputError, Rng,
    note::{Fallback, OPENING, PLAN_HEADING, Plan},
};
use mage_model::Model;
use serde::Deserialize;

use super::template::Template;
use crate::writes_generic_notes;

/// The version of a wordings file.
const FORMAT: u32 = 1;

/// The relative frequencies of composed notes with one, two and three sentences.
const SENTENCE_WEIGHTS: [f64; 3] = [5.0, 4.0, 1.0];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: u32,
    game: String,
    neutral_quote: String,
    plain: PlainStyle,
    #[serde(default)]
    voices: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    words: BTreeMap<String, String>,
    meanings: Vec<Meaning<String>>,
}

/// How the plain wordings of a note's lines are joined.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct PlainStyle {
    opening: String,
    separator: String,
    ending: String,
}

/// Some lines of a generic note, with the sentences that say the same.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Meaning<W> {
    lines: Vec<String>,
    /// The wording that the student learns to write. Without one, it only learns to read these lines.
    plain: Option<String>,
    /// The few words in which the student learns to restate any wording of this meaning.
    gist: Option<String>,
    /// A composed note has at most one meaning of a topic, so that it does not contradict itself.
    topic: Option<String>,
    /// How often a composed note has this meaning, relative to the others. The default is 1.
    weight: Option<f64>,
    wordings: Vec<W>,
}

/// The part of a line before its move, if the line is a rule of a plan.
fn condition(line: &str) -> Option<&str> {
    line.rsplit_once(": ").map(|(condition, _)| condition).filter(|it| it.starts_with("When "))
}

impl Meaning<Template> {
    /// Whether `lines` has each of this meaning's lines, as many times as the meaning has it.
    fn is_within(&self, lines: &[&str]) -> bool {
        self.lines.iter().all(|line| {
            let needed = self.lines.iter().filter(|&other| other == line).count();
            lines.iter().filter(|&other| other == line).count() >= needed
        })
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let mut conditions = self.lines.iter().filter_map(|line| condition(line));
        self.lines == other.lines
            || self.topic.is_some() && self.topic == other.topic
            || conditions.any(|own| other.lines.iter().any(|line| condition(line) == Some(own)))
    }
}

/// A note that was made up from a few meanings.
pub(super) struct ComposedNote {
    /// The note as the teacher would write it.
    pub generic: String,
    pub english: String,
    /// The gists of its sentences, in their order. It is empty if none has one.
    pub gist: String,
}

/// The ways in which the notes of one game can be put in English. It is read from a wordings file,
/// which `docs/pretrained.md` describes.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "File")]
pub struct Wordings {
    game: String,
    neutral_quote: String,
    plain: PlainStyle,
    voices: usize,
    meanings: Vec<Meaning<Template>>,
}

impl TryFrom<File> for Wordings {
    type Error = String;

    fn try_from(file: File) -> Result<Self, String> {
        let File { format, game, neutral_quote, plain, voices, words, meanings } = file;
        if format != FORMAT {
            return Err(format!("its format is {format}, but this version reads format {FORMAT}"));
        }
        let count = voices.values().next().map_or(1, Vec::len);
        if count == 0 || voices.values().any(|texts| texts.len() != count) {
            return Err("the lists of voices must be equally long, and not empty".into());
        }
        let voiced: BTreeMap<_, _> =
            voices.into_iter().map(|(name, texts)| (name, Template::voiced(texts))).collect();
        let mut names = voiced.clone();
        for (name, text) in words {
            names.insert(name, Template::parse(&text, &voiced)?);
        }
        let compile = |Meaning { lines, plain, gist, topic, weight, wordings }: Meaning<String>| {
            if wordings.is_empty() || weight.is_some_and(|it| !(it > 0.0 && it.is_finite())) {
                return Err(format!(
                    "the meaning of {lines:?} needs wordings, and a weight above 0"
                ));
            }
            let wordings = wordings.iter().map(|text| Template::parse(text, &names));
            Ok(Meaning {
                lines,
                plain,
                gist,
                topic,
                weight,
                wordings: wordings.collect::<Result<_, _>>()?,
            })
        };
        let meanings: Vec<_> = meanings.into_iter().map(compile).collect::<Result<_, _>>()?;
        if meanings.iter().all(|meaning| meaning.plain.is_none()) {
            return Err("no meaning has a plain wording, so the student could write no note".into());
        }
        Ok(Self { game, neutral_quote, plain, voices: count, meanings })
    }
}

impl Wordings {
    /// Fails unless these wordings can be used for this game and this teacher.
    pub fn check(&self, game: &dyn Game, teacher: &Model) -> Result<(), InputError> {
        let cause = if !self.game.eq_ignore_ascii_case(game.name()) {
            format!("the wordings are for {}, not {}", self.game, game.name())
        } else if game.tabular().is_none() {
            "wordings need a game whose whole policy can be written out, such as kuhn".into()
        } else if !writes_generic_notes(&teacher.tokenizer) {
            "wordings need a teacher that writes generic notes, such as the shipped agent".into()
        } else {
            return Ok(());
        };
        Err(InputError(cause))
    }

    /// For each distinct line of `note` in order, the meanings that begin with it and that the note
    /// bears out.
    fn meanings_of(&self, note: &str) -> impl Iterator<Item = Vec<&Meaning<Template>>> {
        let lines: Vec<&str> = note.lines().map(str::trim).collect();
        (0..lines.len()).filter_map(move |at| {
            let begins = |it: &&Meaning<_>| it.lines.first().is_some_and(|it| it == lines[at]);
            let found = self.meanings.iter().filter(begins).filter(|it| it.is_within(&lines));
            (!lines[..at].contains(&lines[at])).then(|| found.collect())
        })
    }

    /// The note as the student is to write it. Lines without a plain wording are left out.
    pub(super) fn plain(&self, note: &str) -> String {
        let PlainStyle { opening, separator, ending } = &self.plain;
        let plain =
            self.meanings_of(note).filter_map(|all| all.iter().find_map(|it| it.plain.as_deref()));
        format!("{opening}{}{ending}", Vec::from_iter(plain).join(separator))
    }

    /// The note in randomly drawn words and order. Lines without a wording are left out.
    pub(super) fn varied(&self, note: &str, rng: &mut Rng) -> String {
        let said = self.meanings_of(note).filter(|all| !all.is_empty());
        let mut meanings: Vec<_> = said.map(|all| rng.pick(&all)).collect();
        rng.shuffle(&mut meanings);
        self.say(&meanings, rng)
    }

    /// A new note of a few sentences.
    pub(super) fn compose(&self, rng: &mut Rng) -> ComposedNote {
        let weights: Vec<_> = self.meanings.iter().map(|it| it.weight.unwrap_or(1.0)).collect();
        let mut meanings = Vec::<&Meaning<_>>::new();
        for _ in 0..=rng.weighted(&SENTENCE_WEIGHTS) {
            let drawn = &self.meanings[rng.weighted(&weights)];
            if !meanings.iter().any(|other| other.conflicts_with(drawn)) {
                meanings.push(drawn);
            }
        }
        let lines = meanings.iter().flat_map(|meaning| &meaning.lines).map(String::as_str);
        let (rules, mut quotes): (Vec<_>, Vec<_>) = lines.partition(|it| condition(it).is_some());
        if quotes.is_empty() {
            quotes.push(&self.neutral_quote);
        }
        let fallback = Plan::new(Vec::new(), Fallback::Decide).to_string();
        let plan = [&rules[..], &[&fallback]].concat().join("\n");
        let plan = Plan::parse(&plan).map_or(plan, |plan| plan.to_string());
        let generic = format!("{}\n{}{PLAN_HEADING}\n{plan}", OPENING.trim(), quotes.join("\n"));
        let gists: Vec<_> = meanings.iter().filter_map(|it| it.gist.as_deref()).collect();
        ComposedNote { generic, english: self.say(&meanings, rng), gist: gists.join(", ") }
    }

    /// A wording of each meaning, all in one voice. They are either full sentences, or run together
    /// as a person in a hurry would type them.
    fn say(&self, meanings: &[&Meaning<Template>], rng: &mut Rng) -> String {
        let (voice, is_tidy, mut note) = (rng.below(self.voices), rng.chance(0.6), String::new());
        for meaning in meanings {
            if !note.is_empty() {
                note += if is_tidy { " " } else { rng.pick(&[", ", ", ", ". ", "; ", " and "]) };
            }
            let start = note.len();
            meaning.wordings[rng.below(meaning.wordings.len())].expand(voice, rng, &mut note);
            if is_tidy {
                note.get_mut(start..=start).into_iter().for_each(str::make_ascii_uppercase);
                note.push(rng.pick(&['.', '.', '.', '.', '!']));
            }
        }
        note
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use mage_core::{Seed, note::Note};

    use super::*;

    const NOTE: &str = " I saw:\nThey bet with J.\nThey folded to my K.\nThey bet with J.\nMy plan:\n\
                        When I hold J and go first: I bet.\nOtherwise I will decide as I go.";

    fn read(name: &str) -> String {
        std::fs::read_to_string(format!("{}/../../{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    }

    fn english() -> Wordings {
        toml::from_str(&read("models/smollm2-english/wordings.toml")).unwrap()
    }

    #[test]
    fn a_plain_note_has_each_distinct_quote_in_order() {
        assert_eq!(english().plain(NOTE), "They bet with J, folded to my K.");
    }

    #[test]
    fn a_varied_note_says_only_what_the_note_says() {
        let wordings: Wordings = toml::from_str(&read("samples/wordings.toml")).unwrap();
        for seed in 0..50 {
            let note = wordings.varied(NOTE, &mut Seed(seed).rng()).to_lowercase();
            assert!(note.contains("they bluff ") || note.contains("she bluffs "), "{note}");
            assert!(note.contains("zig") && !note.contains("wow"), "{note}");
        }
    }

    #[test]
    fn a_composed_note_is_well_formed_and_has_one_rule_for_a_situation() {
        let (wordings, mut rng) = (english(), Seed(0).rng());
        for _ in 0..2000 {
            let generic = wordings.compose(&mut rng).generic;
            assert!(Note::parse(&generic).is_some(), "{generic}");
            let conditions: Vec<_> = generic.lines().filter_map(condition).collect();
            assert_eq!(HashSet::<_>::from_iter(&conditions).len(), conditions.len(), "{generic}");
        }
    }

    #[test]
    fn a_gist_restates_the_sentences_that_have_one_in_their_order() {
        let text = read("samples/wordings.toml")
            .replace("weight = 0.1", "gist = 'they bluff'")
            .replace(r#"wordings = ["{zig|zigzig}"]"#, "gist = 'zig'\nwordings = ['zig']");
        let (wordings, mut rng) = (toml::from_str::<Wordings>(&text).unwrap(), Seed(0).rng());
        let mut seen = HashSet::new();
        for _ in 0..200 {
            let ComposedNote { english, gist, .. } = wordings.compose(&mut rng);
            let expected = match ["bluff", "zig"].map(|word| english.to_lowercase().find(word)) {
                [None, None] => "",
                [Some(_), None] => "they bluff",
                [None, Some(_)] => "zig",
                [Some(bluff), Some(zig)] if bluff < zig => "they bluff, zig",
                _ => "zig, they bluff",
            };
            assert_eq!(gist, expected, "{english}");
            seen.insert(gist);
        }
        assert_eq!(seen.len(), 5);
    }

    #[test]
    fn no_test_note_shares_five_words_in_a_row_with_the_wordings() {
        let runs = |text: &str| {
            let text = text.to_lowercase();
            let words = text.split(|it: char| !it.is_alphabetic() && it != '\'');
            let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
            Vec::from_iter(words.windows(5).map(|run| run.join(" ")))
        };
        let files = ["test-notes", "hard-test-notes"].map(|name| {
            read(&format!("models/smollm2-english/{name}.toml")).parse::<toml::Table>().unwrap()
        });
        let notes = files.iter().flat_map(|file| file["notes"].as_array().unwrap());
        let held_out: HashSet<_> =
            notes.flat_map(|it| runs(it["text"].as_str().unwrap())).collect();
        let (wordings, mut rng) = (english(), Seed(0).rng());
        assert!(held_out.len() > 500);
        for _ in 0..20_000 {
            let note = wordings.compose(&mut rng).english;
            assert!(!runs(&note).iter().any(|run| held_out.contains(run)), "{note}");
        }
    }
}
