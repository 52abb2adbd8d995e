//! `mage eval`.

use std::{ffi::OsString, io::Write, path::PathBuf};

use crate::{EvalOptions, evaluate, find_game, internal::bad_input};
use anyhow::Result;
use clap::Parser;
use mage_core::{Game, metrics::Intervention};

use crate::cli::{console, eval_flags::EvalFlags, help, table};

#[derive(Parser)]
#[command(args_override_self = true)]
pub struct Args {
    #[arg(long, help = help::games_and_bridge())]
    game: String,
    #[arg(long, value_name = "NAME|FILE.toml", help = help::opponents(), conflicts_with = "task")]
    opponent: Option<String>,
    #[command(flatten)]
    evaluation: EvalFlags,
    /// An intervention: blank removes the memory, and swap replaces it with one that was written
    /// against another opponent or on another task
    #[arg(long, value_name = "blank|swap", conflicts_with = "plan")]
    intervene: Option<Intervention>,
    /// Score the control that MAGE has to beat: the base model, with the --temperature and the --plan
    /// that do best on the validation split
    #[arg(long, conflicts_with_all = ["scripted", "intervene", "plan", "method", "temperature", "endpoint"])]
    control: bool,
    /// Print one JSON object in place of the table. Both give each episode's score, and the floor and
    /// the ceiling where they can be computed
    #[arg(long)]
    json: bool,
    /// Write each trial to this file, as a line of JSON
    #[arg(long, value_name = "FILE.jsonl")]
    transcripts: Option<PathBuf>,
}

impl Args {
    /// Parses the words that would follow `mage eval`. If a flag is repeated, the last one counts.
    pub fn from_words(words: impl Iterator<Item = OsString>) -> Result<Self> {
        Self::try_parse_from(std::iter::once("eval".into()).chain(words)).map_err(|error| {
            let message = error.to_string();
            bad_input(message.lines().next().unwrap_or_default().trim_start_matches("error: "))
        })
    }

    pub fn game(&self) -> Result<&'static dyn Game> {
        find_game(&self.game)
    }

    pub fn options(&self) -> EvalOptions {
        EvalOptions {
            opponent: self.opponent.clone(),
            intervene: self.intervene,
            control: self.control,
            transcripts: self.transcripts.clone(),
            ..self.evaluation.options()
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let game = args.game()?;
    let report = evaluate(game, &args.options(), console::reporter())?;
    let text = if args.json { report.to_json().to_string() } else { table::render(game, &report) };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}
