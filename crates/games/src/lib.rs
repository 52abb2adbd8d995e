//! The games. Each is one folder and one line in [`GAMES`].

pub mod kuhn;
mod opponent_file;
mod pool;
mod reader;
pub mod tictactoe;

use mage_core::{Game, UnknownChoice};
pub use opponent_file::{MAX_FILE_BYTES, describe_toml_error};

pub static GAMES: &[&dyn Game] = &[&kuhn::Kuhn, &tictactoe::TicTacToe];

/// Finds a game by its name, in any letter case.
pub fn game(name: &str) -> Result<&'static dyn Game, UnknownChoice> {
    let found = GAMES.iter().find(|game| game.name().eq_ignore_ascii_case(name.trim()));
    found.copied().ok_or_else(|| UnknownChoice::new("game", name, GAMES.iter().map(|g| g.name())))
}
