//! What the page knows of a game beyond its rules: its board, its introduction and its studies.

use leptos::prelude::*;
use mage_core::{Environment, Game, Rules, Seats};

use crate::{
    engine::{Engine, ModelId},
    playback::Playback,
    url_options::UrlOptions,
};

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
    /// Whether it matters who starts.
    pub has_seats: bool,
    /// Whether a world has tasks that are out of distribution.
    pub has_ood_tasks: bool,
    /// The number of rounds in an episode, if it is not that of the default rules.
    pub hands: Option<usize>,
    /// An example of an opponent file or a task file. It is empty if the game reads neither.
    pub sample_opponent: &'static str,
    /// The sliders of the Design tab. With none, that tab only says so.
    pub sliders: &'static [Slider],
    /// What the sliders' labels leave unsaid.
    pub sliders_hint: &'static str,
    /// Draws the board: a `.felt` element and its `.details`. With no person, it is drawn for a
    /// spectator, who sees everything.
    pub board: fn(Playback, Option<Person>) -> AnyView,
    /// Describes the agent's position before a move, for the lab's tables.
    pub situation: fn(&dyn Environment) -> String,
    /// The game's studies, as folder names in `public/results`.
    pub studies: &'static [&'static str],
    /// The paper's results on this game, each as a measure and its figure.
    pub paper: &'static [(&'static str, &'static str)],
}

impl GameView {
    /// The view of a game that has no sample file, sliders, studies or figures from the paper.
    pub const fn new(
        game: &'static dyn Game,
        rules: &'static str,
        seats: Seats,
        board: fn(Playback, Option<Person>) -> AnyView,
    ) -> Self {
        Self {
            game,
            rules,
            seats,
            has_seats: true,
            has_ood_tasks: true,
            hands: None,
            sample_opponent: "",
            sliders: &[],
            sliders_hint: "",
            board,
            situation: latest_line,
            studies: &[],
            paper: &[],
        }
    }

    /// The game's usual settings, with the model's memory and with those that the URL gives.
    pub fn settings(&self, model: ModelId, options: UrlOptions) -> Rules {
        let usual = Rules::default();
        Rules {
            episodes: options.episodes.unwrap_or(usual.episodes),
            hands: options.hands.or(self.hands).unwrap_or(usual.hands),
            protocol: self.game.default_protocol(),
            memory: expect_context::<Engine>().memory(model),
        }
    }
}

/// The last line of the text that the agent has read. A game's own `situation` is a key for grouping
/// steps, which a visitor may not be able to read.
fn latest_line(environment: &dyn Environment) -> String {
    let text = environment.text().concat();
    let step = text.rsplit_once("\n> ").and_then(|(_, step)| step.lines().next());
    match (step, text.trim().lines().next_back()) {
        (Some(step), _) => format!("After: {}", step.trim_end_matches(',')),
        (None, Some(line)) => line.into(),
        (None, None) => "At the start".into(),
    }
}

impl PartialEq for GameView {
    fn eq(&self, other: &Self) -> bool {
        self.game.name() == other.game.name()
    }
}
