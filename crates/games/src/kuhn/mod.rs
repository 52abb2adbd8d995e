//! Kuhn poker: three cards, an ante of 1 and one bet of 1.

mod cfr;
mod game;
mod habits;
mod note;
mod opponents;
mod rules;
mod solver;
mod strategies;
mod table;
#[cfg(test)]
mod tests;
mod tutor;

pub use game::Kuhn;
pub use habits::Habits;
use mage_core::Game;
pub use rules::{Card, Hand, Move};
pub use table::Table;

/// The game, as [`GAMES`](crate::GAMES) lists it.
pub const GAME: &dyn Game = &Kuhn;
