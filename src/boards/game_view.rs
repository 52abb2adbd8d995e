//! What the page knows of a game beyond its rules: its board, its introduction and its studies.

use leptos::prelude::*;
use mage_core::{Game, Seats};

use crate::playback::Playback;

/// A probability in an opponent file: its TOML table if it is in one, its key, and its label.
pub type Slider = (Option<&'static str>, &'static str, &'static str);

/// Takes the move of a person, who is the opponent or, in a world, the player: an index into the legal moves.
pub type Person = Callback<usize>;

/// How the page presents one game.
#[derive(Clone, Copy)]
pub struct GameView {
    pub game: &'static dyn Game,
    pub rules: &'static str,
    /// The agent's seats in which its memory matters most.
    pub seats: Seats,
    /// An opponent file, or a file of tasks. Empty if the game reads neither.
    pub sample_opponent: &'static str,
    /// The chances of an opponent file.
    pub sliders: &'static [Slider],
    /// Draws a `.felt` and its `.details`. With no person they are for a spectator, who sees all.
    pub board: fn(Playback, Option<Person>) -> AnyView,
    /// Folders of `public/results`.
    pub studies: &'static [&'static str],
    /// What the paper measured, and its figure.
    pub paper: &'static [(&'static str, &'static str)],
}

impl PartialEq for GameView {
    fn eq(&self, other: &Self) -> bool {
        self.game.name() == other.game.name()
    }
}
