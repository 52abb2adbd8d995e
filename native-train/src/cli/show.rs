//! `mage show`.

use std::{io::Write, path::PathBuf};

use anyhow::Result;
use mage_core::{EpisodeRecord, MoveRecord, Transcript, Verdict};
use mage_report::signed;

use crate::{cli::console, error::bad_input, terminal::printable, transcripts};

/// The most alternatives that are listed beside a move.
const MAX_ALTERNATIVES: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// A file that `mage eval --transcripts` wrote, or a game that the page saved
    #[arg(value_name = "FILE.jsonl")]
    file: PathBuf,
    /// The number of the trial to print; they are counted from 0 [default: the file's first]
    #[arg(long, value_name = "NUMBER")]
    trial: Option<usize>,
    /// Print every trial
    #[arg(long, conflicts_with = "trial")]
    all: bool,
    /// List the agent's moves too, with their probabilities and the likeliest alternatives
    #[arg(long)]
    moves: bool,
}

pub fn run(args: Args) -> Result<()> {
    let (mut shown, mut numbers) = (0, None::<(usize, usize)>);
    let mut transcripts = transcripts::read(&args.file)?;
    while let Some(transcript) = transcripts.next().transpose()? {
        let trial = transcript.trial;
        numbers =
            Some(numbers.map_or((trial, trial), |(low, high)| (low.min(trial), high.max(trial))));
        if args.trial.is_some_and(|wanted| wanted != trial) {
            continue;
        }
        let gap = if shown > 0 { "\n\n" } else { "" };
        writeln!(std::io::stdout(), "{gap}{}", render(&transcript, args.moves))?;
        shown += 1;
        if !args.all && args.trial.is_none() {
            if transcripts.next().is_some() {
                console::say("\nThe file has more trials: pick one with --trial, or pass --all");
            }
            break;
        }
    }
    let file = args.file.display();
    match (shown, args.trial, numbers) {
        (0, Some(wanted), Some((low, high))) => Err(bad_input(format!(
            "{file} has no --trial {wanted}; its trials are numbered from {low} to {high}"
        ))),
        (0, ..) => Err(bad_input(format!("{file} holds no transcript"))),
        _ => Ok(()),
    }
}

/// The transcript as text. Every line is made printable, since any of it may be a stranger's.
fn render(transcript: &Transcript, with_moves: bool) -> String {
    let Transcript { trial, opponent, seat, replay, .. } = transcript;
    let mut lines = vec![format!("Trial {trial}, {seat} seat")];
    if let Some(replay) = replay {
        let rules = replay.rules;
        lines[0] += &format!(": {}, {}, memory: {}", replay.game, rules.protocol, rules.memory);
    }
    lines.extend(labelled("Opponent or task", opponent));
    for (index, episode) in transcript.episodes.iter().enumerate() {
        let regret = episode.regret.map(|regret| format!(", regret {regret:.3}"));
        let (reward, regret) = (signed(episode.reward(), 3), regret.unwrap_or_default());
        lines.extend([String::new(), format!("Episode {}: reward {reward}{regret}", index + 1)]);
        lines.extend(indented(&episode.text));
        if with_moves && !episode.moves.is_empty() {
            lines.push("Moves:".into());
            lines.extend(episode.moves.iter().map(|made| format!("  {}", describe(made))));
        }
        lines.extend(note(episode));
        match replay.as_ref().and_then(|replay| replay.edits.get(&index)) {
            Some(Some(read)) => lines.extend(labelled("The agent read this in its place", read)),
            Some(None) => lines.push("The note was removed from the agent's memory.".into()),
            None => {}
        }
    }
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

fn indented(text: &str) -> impl Iterator<Item = String> {
    let lines = text.trim_matches(['\r', '\n']).lines();
    lines.map(|line| format!("  {}", line.replace('\t', "    ")).trim_end().to_owned())
}

/// A text beside its label or, if it has several lines, under it.
fn labelled(label: &str, text: &str) -> Vec<String> {
    match text.trim().contains('\n') {
        true => std::iter::once(format!("{label}:")).chain(indented(text)).collect(),
        false => vec![format!("{label}: {}", text.trim())],
    }
}

fn note(episode: &EpisodeRecord) -> Vec<String> {
    let Some(note) = &episode.reflection else { return Vec::new() };
    let verdict = match note.verdict {
        Verdict::True => "its facts are true",
        Verdict::False => "a fact in it is false",
        Verdict::Malformed => "not in a form that can be checked",
    };
    std::iter::once(format!("Note ({verdict}):")).chain(indented(&note.text)).collect()
}

fn describe(made: &MoveRecord) -> String {
    let with_probability = |action: usize| {
        let words = made.legal.get(action).map_or("(no legal move)", |words| words.trim());
        let share = made.probabilities.get(action).map(|it| format!(" {:.0}%", 100.0 * it));
        format!("{words}{}", share.unwrap_or_default())
    };
    let mut others: Vec<_> = made.probabilities.iter().enumerate().collect();
    others.retain(|&(action, &probability)| action != made.action && probability >= 0.005);
    others.sort_by(|one, other| other.1.total_cmp(one.1));
    let others = others.iter().take(MAX_ALTERNATIVES).map(|&(action, _)| with_probability(action));
    match others.collect::<Vec<_>>().join(", ") {
        others if others.is_empty() => with_probability(made.action),
        others => format!("{} (or {others})", with_probability(made.action)),
    }
}
