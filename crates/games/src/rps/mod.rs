//! Repeated rock-paper-scissors. A meta-episode is one match, and an episode is a stretch of it.

mod game;
mod habits;
mod learners;
mod opponents;
mod patterns;
mod people;
mod player;
mod rules;
mod table;
mod tally;
#[cfg(test)]
mod tests;

use mage_core::Game;
pub use player::Player;
pub use rules::{Round, Throw};
pub use table::Table;

/// The game, as [`GAMES`](crate::GAMES) lists it.
pub const GAME: &dyn Game = &game::RockPaperScissors;
