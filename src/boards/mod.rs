//! How each game looks.

mod kuhn;
mod tictactoe;
mod worlds;

use leptos::prelude::*;
use mage_core::{Game, Seats};

pub use self::worlds::bare;
use crate::{run::Run, views::Slider};

/// Takes the move of a person, who is the opponent or, in a world, the player: an index into the legal moves.
pub type Person = Callback<usize>;

pub struct Look {
    pub game: &'static dyn Game,
    pub rules: &'static str,
    /// The agent's seats in which its memory matters most.
    pub seats: Seats,
    /// An opponent file, or a file of tasks. Empty if the game reads neither.
    pub sample_opponent: &'static str,
    /// The chances of an opponent file.
    pub sliders: &'static [Slider],
    /// Draws a `.felt` and its `.details`. With no person they are for a spectator, who sees all.
    pub board: fn(Run, Option<Person>) -> AnyView,
    /// Folders of `public/results`.
    pub studies: &'static [&'static str],
    /// What the paper measured, and its figure.
    pub paper: &'static [(&'static str, &'static str)],
}

impl PartialEq for Look {
    fn eq(&self, other: &Self) -> bool {
        self.game.name() == other.game.name()
    }
}

pub static LOOKS: [Look; 7] = {
    let [sokoban, household, shop, treasure, tools] = worlds::LOOKS;
    [kuhn::LOOK, tictactoe::LOOK, sokoban, household, shop, treasure, tools]
};
