//! ALFWorld (Shridhar and others, 2021), in a native simulator that reads its game files.
//!
//! A [`Simulator`] gives the real one's text and admissible commands, word for word. An [`Episode`]
//! shortens those for a pocket model, whichever simulator they come from. [`GAME`] has no game files,
//! and plays in a sample room of our own. [`Alfworld::new`] makes the game that has them.

mod chore;
mod demonstrator;
mod episode;
mod feedback;
mod game;
mod game_file;
mod generate;
mod observed;
mod pddl;
mod problem;
mod sample;
mod shorten;
mod simulator;
mod state;

pub use episode::{Episode, TextGame};
pub use game::{Alfworld, ReadFolder};
pub use game_file::read_game;
use mage_core::Game;
pub use problem::Problem;
pub use simulator::Simulator;

/// The game, as [`GAMES`](crate::GAMES) lists it.
pub const GAME: &dyn Game = &Alfworld::SAMPLE;
