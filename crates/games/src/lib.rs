//! The games. Each is one folder and one line in [`GAMES`].
//!
//! The scripted tutor plays a meta-episode of Kuhn poker, and leaves a note after all but the last episode:
//!
//! ```
//! use mage_core::{Opponent, Replay, Rules, Seat, Seed, Tutor, play_out};
//!
//! let (game, opponent) = (mage_games::game("kuhn")?, Opponent::Named("aggressive".into()));
//! let setup = Replay::new(game, Some(opponent), Rules::default(), Seat::First, Seed(1));
//! let mut meta = setup.start(game)?;
//! play_out(&mut meta, &mut Tutor(Seed(2).rng()))?;
//! assert_eq!(meta.records().iter().flat_map(|episode| &episode.reflection).count(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod household;
pub mod kuhn;
mod opponent_file;
mod pool;
mod reader;
pub mod shop;
pub mod sokoban;
mod solo;
pub mod tictactoe;
pub mod tools;
pub mod treasure;

use mage_core::{Game, UnknownChoice};
pub use opponent_file::{MAX_FILE_BYTES, describe_toml_error};
pub use solo::Attempt;

pub static GAMES: &[&dyn Game] = &[
    &kuhn::Kuhn,
    &tictactoe::TicTacToe,
    sokoban::GAME,
    household::GAME,
    shop::GAME,
    treasure::GAME,
    tools::GAME,
];

/// A [phrase pattern](Game::phrase_pattern) for any text: a word with the space before it, or one sign.
pub const WORDS: &str = r" ?\w+|\W";

/// Finds a game by its name, in any letter case.
pub fn game(name: &str) -> Result<&'static dyn Game, UnknownChoice> {
    let found = GAMES.iter().find(|game| game.name().eq_ignore_ascii_case(name.trim()));
    found.copied().ok_or_else(|| UnknownChoice::new("game", name, GAMES.iter().map(|g| g.name())))
}
