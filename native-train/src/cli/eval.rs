//! `mage eval`.

use std::{ffi::OsString, io::Write, path::PathBuf};

use crate::{EvalOptions, Player, Script, evaluate, find_game, internal::bad_input};
use anyhow::Result;
use clap::Parser;
use mage_core::{Game, MemoryMode, Method, Protocol, Rules, Seats, Split, metrics::Intervention};

use crate::cli::{
    console,
    flags::{EndpointFlags, ModelFlags},
    help, table,
};

#[derive(Parser)]
#[command(args_override_self = true)]
pub struct Args {
    #[arg(long, help = help::games() + "; or \"bridge:COMMAND\", for a game that the program COMMAND runs")]
    game: String,
    #[arg(long, value_name = "NAME|FILE.toml", help = help::opponents())]
    opponent: Option<String>,
    /// A file of tasks for a world that reads them, such as Sokoban levels. Each trial draws one
    #[arg(long, value_name = "FILE", conflicts_with = "opponent")]
    task: Option<PathBuf>,
    /// Which opponents or tasks to draw: test; validation, for tuning; or ood (out of distribution),
    /// which are of a kind that training never met
    #[arg(long, default_value = "test")]
    split: Split,
    /// The agent's seat: first, second or both
    #[arg(long, default_value = "both")]
    seat: Seats,
    /// fresh plays every episode, with new deals; retry repeats one deal or task until the first win
    /// [default: fresh against an opponent, retry in a world]
    #[arg(long)]
    protocol: Option<Protocol>,
    /// Episodes in each meta-episode, from 1 to 100
    #[arg(long, default_value_t = Rules::default().episodes)]
    episodes: usize,
    /// Hands in each episode of a card game, from 1 to 20
    #[arg(long, default_value_t = Rules::default().hands)]
    hands: usize,
    /// An intervention: blank removes the memory, and swap replaces it with one that was written
    /// against another opponent or on another task
    #[arg(long, value_name = "blank|swap")]
    intervene: Option<Intervention>,
    /// The method to score. react (no memory), reflexion (notes) and a-mem (notes from earlier trials
    /// too) play the base model. grpo, gigpo, lamer and mage need a model that was trained with that
    /// method [default: the method that trained the model]
    #[arg(long)]
    method: Option<Method>,
    /// What the agent reads of earlier episodes: reflection (its notes), history (their text), both,
    /// none, or archive (notes from earlier trials too) [default: the method's, or else the model's]
    #[arg(long)]
    memory: Option<MemoryMode>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    endpoint: EndpointFlags,
    /// Score a script in place of a model: random, or one of the warm start's teachers. Those are
    /// generic, which knows no strategy; demonstrator, which makes a game's own scripted moves; and
    /// tutor, which also writes that game's own notes
    #[arg(long, value_name = "NAME", conflicts_with_all = ["model", "method"])]
    scripted: Option<Script>,
    /// Put this plan in each note, in place of the one that a pocket model would write. Separate its
    /// lines with " | "
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["scripted", "intervene"])]
    plan: Option<String>,
    /// Score the control that MAGE has to beat: the base model, with the --temperature and the --plan
    /// that do best on the validation split
    #[arg(long, conflicts_with_all = ["scripted", "intervene", "plan", "method", "temperature", "endpoint"])]
    control: bool,
    /// How many trials to play
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    trials: u32,
    /// The seed of the opponents, the deals and the sampling
    #[arg(long, default_value_t = 0)]
    seed: u64,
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
        let mut options = EvalOptions::default();
        options.player =
            self.scripted.map_or_else(|| self.endpoint.player(&self.model), Player::Script);
        options.opponent = self.opponent.clone();
        options.task = self.task.clone();
        options.split = self.split;
        options.seat = self.seat;
        options.protocol = self.protocol;
        options.episodes = self.episodes;
        options.hands = self.hands;
        options.intervene = self.intervene;
        options.method = self.method;
        options.memory = self.memory;
        options.plan = self.plan.clone();
        options.control = self.control;
        options.trials = self.trials as usize;
        options.seed = self.seed;
        options.transcripts = self.transcripts.clone();
        options
    }
}

pub fn run(args: Args) -> Result<()> {
    let game = args.game()?;
    let report = evaluate(game, &args.options(), console::reporter())?;
    let text = if args.json { report.to_json().to_string() } else { table::render(game, &report) };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}
