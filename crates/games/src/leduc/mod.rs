//! Leduc poker: six cards, two rounds of betting, and one card on the board.

mod cfr;
mod game;
mod opponents;
mod rules;
mod solver;
mod strategy;
mod styles;
mod table;
#[cfg(test)]
mod tests;
mod text;

use mage_core::Game;
pub use rules::{Card, Hand, Move};
pub use table::Table;

/// The game, as [`GAMES`](crate::GAMES) lists it.
pub const GAME: &dyn Game = &game::Leduc;
