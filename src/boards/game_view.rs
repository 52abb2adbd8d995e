//! What the page knows of a game beyond its rules: its board, its introduction and its studies.

use leptos::prelude::*;
use mage_core::{Game, Seats};

use crate::playback::Playback;

/// A probability in an opponent file: its TOML table if it is in one, its key, and its label.
pub type Slider = (Option<&'static str>, &'static str, &'static str);

/// Plays a person's move, given as an index into the legal moves. The person is the agent's
/// opponent or, in a single-agent world, the player.
pub type Person = Callback<usize>;

/// How the page presents one game.
#[derive(Clone, Copy)]
pub struct GameView {
    pub game: &'static dyn Game,
    pub rules: &'static str,
    /// The default seats of the agent: those in which its memory matters most.
    pub seats: Seats,
    /// An example of an opponent file or a task file. It is empty if the game reads neither.
    pub sample_opponent: &'static str,
    /// The sliders of the Design tab. With none, that tab only says so.
    pub sliders: &'static [Slider],
    /// Draws the board: a `.felt` element and its `.details`. With no person, it is drawn for a
    /// spectator, who sees everything.
    pub board: fn(Playback, Option<Person>) -> AnyView,
    /// The game's studies, as folder names in `public/results`.
    pub studies: &'static [&'static str],
    /// The paper's results on this game, each as a measure and its figure.
    pub paper: &'static [(&'static str, &'static str)],
}

impl PartialEq for GameView {
    fn eq(&self, other: &Self) -> bool {
        self.game.name() == other.game.name()
    }
}
