//! The flags that `mage eval` and `mage compare` share.

use std::path::PathBuf;

use mage_core::{MemoryMode, Method, Protocol, Rules, Seats, Split};

use crate::{
    EvalOptions, Player, Script,
    cli::flags::{EndpointFlags, ModelFlags},
};

#[derive(clap::Args)]
pub struct EvalFlags {
    /// A file of tasks for a world that reads them, such as Sokoban levels. Each trial draws one
    #[arg(long, value_name = "FILE")]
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
    /// Score a script in place of a model: random; equilibrium, in poker; or one of the warm start's
    /// teachers. Those are generic, which knows no strategy; demonstrator, which makes a game's own
    /// scripted moves; and tutor, which also writes that game's own notes
    #[arg(long, value_name = "NAME", conflicts_with_all = ["model", "method"])]
    scripted: Option<Script>,
    /// Put this plan in each note, in place of the one that a pocket model would write. Separate its
    /// lines with " | "
    #[arg(long, value_name = "TEXT", conflicts_with = "scripted")]
    plan: Option<String>,
    /// How many trials to play
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    trials: u32,
    /// The seed of the opponents, the deals and the sampling
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl EvalFlags {
    pub fn options(&self) -> EvalOptions {
        EvalOptions {
            player: self.scripted.map_or_else(|| self.endpoint.player(&self.model), Player::Script),
            task: self.task.clone(),
            split: self.split,
            seat: self.seat,
            protocol: self.protocol,
            episodes: self.episodes,
            hands: self.hands,
            method: self.method,
            memory: self.memory,
            plan: self.plan.clone(),
            trials: self.trials as usize,
            seed: self.seed,
            ..EvalOptions::default()
        }
    }
}
