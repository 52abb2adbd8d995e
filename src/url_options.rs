//! The options in the URL's query: `?device=cpu&seed=7&episodes=3&hands=6&board=text`.

use std::fmt::Display;

use leptos::prelude::window;
use mage_core::{Rules, Seed};
use web_sys::UrlSearchParams;

use crate::{
    engine::Device,
    share::{MAX_EPISODES, number},
};

/// The options in the URL's query. They are read once, when the page loads.
#[derive(Clone, Copy, Default)]
pub struct UrlOptions {
    pub device: Option<Device>,
    pub seed: Option<u64>,
    /// Whether every game is drawn on the generic text board.
    pub text_board: bool,
    pub episodes: Option<usize>,
    pub hands: Option<usize>,
}

impl UrlOptions {
    /// Reads the options. Also returns a sentence for each invalid value that was ignored.
    pub fn read() -> (Self, Vec<String>) {
        let search = window().location().search().unwrap_or_default();
        let (mut options, mut ignored) = (Self::default(), Vec::new());
        let Ok(query) = UrlSearchParams::new_with_str(&search.to_ascii_lowercase()) else {
            return (options, ignored);
        };
        for key in ["device", "seed", "episodes", "hands", "board"] {
            let Some(value) = query.get(key) else { continue };
            match options.with(key, &value) {
                Ok(changed) => options = changed,
                Err(cause) => ignored.push(format!("?{key}= in the address was ignored: {cause}.")),
            }
        }
        (options, ignored)
    }

    fn with(mut self, key: &str, value: &str) -> Result<Self, String> {
        fn text(error: impl Display) -> String {
            error.to_string()
        }

        match key {
            "device" => self.device = Some(value.parse().map_err(text)?),
            "seed" => self.seed = Some(number(value)?),
            "board" if value == "text" => self.text_board = true,
            "board" => return Err(format!("there is no board {value:?}; the only choice is text")),
            "episodes" => self.episodes = Some(number(value)?),
            _ => self.hands = Some(number(value)?),
        }
        if !(1..=MAX_EPISODES).contains(&self.rules().episodes) {
            return Err(format!("the page plays from 1 to {MAX_EPISODES} episodes"));
        }
        self.rules().validate().map(|()| self).map_err(text)
    }

    fn rules(self) -> Rules {
        let usual = Rules::default();
        let episodes = self.episodes.unwrap_or(usual.episodes);
        Rules { episodes, hands: self.hands.unwrap_or(usual.hands), ..usual }
    }

    /// Whether the URL gives a seed or rules, and so asks for a particular game.
    pub fn sets_up_a_game(self) -> bool {
        self.seed.is_some() || self.rules() != Rules::default()
    }

    /// The storage key of a game that this URL sets up. Each setup has a key of its own, so that
    /// following a link never erases the game that is kept under `key`.
    pub fn key(self, key: &str) -> String {
        let shown = |value: Option<u64>| value.map(|it| it.to_string()).unwrap_or_default();
        let [episodes, hands] = [self.episodes, self.hands].map(|it| it.map(|it| it as u64));
        match [self.seed, episodes, hands] {
            [None, None, None] => key.to_owned(),
            values => format!("{key}?{}", values.map(shown).join(",")),
        }
    }

    pub fn with_default_episodes(self) -> Self {
        Self { episodes: None, ..self }
    }

    /// The seed in the URL or, if there is none, a new random seed at each call.
    pub fn luck(self) -> Seed {
        Seed(self.seed.unwrap_or_else(|| (js_sys::Math::random() * 2f64.powi(53)) as u64))
    }
}
