//! `mage play`: a person plays in the terminal.

mod input;
mod solo;
mod versus;

use std::time::SystemTime;

use anyhow::Result;
use mage_core::{Rules, Seat, Seed};

use crate::{
    Role,
    cli::{console, flags::ModelFlags, help},
    find_game, games, load_model,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, help = help::games() + "; or \"bridge:COMMAND\", for a game that the program COMMAND runs")]
    game: String,
    /// The agent's seat: first or second. You take the other
    #[arg(long, default_value = "second")]
    seat: Seat,
    /// Episodes to play, from 1 to 100. The agent writes a note after each but the last
    #[arg(long, default_value_t = Rules::default().episodes)]
    episodes: usize,
    /// Hands in each episode of a card game, from 1 to 20
    #[arg(long, default_value_t = Rules::default().hands)]
    hands: usize,
    /// The seed of the deals and the sampling [default: from the clock]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(args: Args) -> Result<()> {
    let game = find_game(&args.game)?;
    let game = if game.is_solo() { game } else { games::against_person(game)? };
    let mut rules = Rules { episodes: args.episodes, hands: args.hands, ..Rules::default() };
    rules.validate()?;
    let model = load_model(Some(game), Role::Mage, &args.model.options(), console::reporter())?;
    let game = games::for_player(game, games::is_tutored(&model.tokenizer));
    rules.memory = model.settings.memory.unwrap_or(rules.memory);
    let clock = || SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.subsec_micros().into());
    let seed = Seed(args.seed.unwrap_or_else(clock));
    match game.is_solo() {
        true => solo::run(game, &model, rules, seed),
        false => versus::run(game, &model, rules, args.seat, seed),
    }
}
