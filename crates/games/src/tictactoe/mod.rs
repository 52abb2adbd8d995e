//! Tic-tac-toe. Cells are numbered 1 to 9 by rows.

mod board;
mod episode;
mod mcts;
mod note;
mod opponents;
mod solver;
mod strategy;
#[cfg(test)]
mod tests;
mod tutor;

pub use board::{Board, Cell};
pub use episode::Match;
use mage_core::{Game, InputError, Opponent, OpponentInfo, Population};

use crate::pool::Pool;

/// The game, as [`GAMES`](crate::GAMES) lists it.
pub const GAME: &dyn Game = &TicTacToe;

/// Tic-tac-toe.
pub struct TicTacToe;

impl Game for TicTacToe {
    fn name(&self) -> &'static str {
        "tictactoe"
    }

    fn title(&self) -> &'static str {
        "Tic-tac-toe"
    }

    fn unit(&self) -> &'static str {
        "points per game"
    }

    fn rules(&self) -> String {
        "You play tic-tac-toe against an opponent with fixed habits. The cells are 1 2 3 in the top \
         row, 4 5 6 in the middle and 7 8 9 at the bottom. You take turns to take a free cell. The \
         first with three in a row, column or diagonal wins."
            .into()
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        opponents::INFO
    }

    fn unseen_opponent(&self) -> &'static str {
        "mcts-1000"
    }

    fn fixed_opponent(&self) -> &'static str {
        "mcts-100"
    }

    /// Each phrase holds a cell together with the words for its role. A pocket model learns much
    /// sooner from such tokens than from separate digits.
    fn phrase_pattern(&self) -> &'static str {
        r"\nNote:|[\n,;]?[^\n,;.0-9]*[0-9]\.?|[\n,]?[^\n,;.0-9]+\.?|\."
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        Ok(Box::new(Pool::new(self, members, opponents::named, opponents::from_file)?))
    }
}
