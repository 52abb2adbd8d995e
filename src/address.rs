//! What the URL says: `?device=cpu&seed=7&episodes=3&hands=6#kuhn/watch`.

use std::{fmt::Display, str::FromStr};

use leptos::prelude::window;
use mage_core::{Game, Rules, Seed, choice};
use web_sys::UrlSearchParams;

use crate::{
    boards::{LOOKS, Look},
    engine::Device,
};

/// More would not fit on the page.
const MOST_EPISODES: usize = 8;

choice! {
    pub enum Tab as "tab" { Play = "play", Watch = "watch", Evaluate = "evaluate", Results = "results" }
}

/// The part after the `#`. What is missing or unknown there is the first game or the first tab.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub look: &'static Look,
    pub tab: Tab,
}

impl Place {
    pub fn read() -> Self {
        let hash = window().location().hash().unwrap_or_default();
        let mut parts = hash.trim_start_matches('#').split('/');
        let game = parts.next().unwrap_or_default();
        let look = LOOKS.iter().find(|look| look.game.name().eq_ignore_ascii_case(game));
        let tab = parts.next().and_then(|tab| tab.parse().ok());
        Self { look: look.unwrap_or(&LOOKS[0]), tab: tab.unwrap_or(Tab::Play) }
    }

    pub fn href(self) -> String {
        format!("#{}/{}", self.look.game.name(), self.tab)
    }
}

/// The query, which is read once.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub device: Option<Device>,
    pub seed: Option<u64>,
    rules: Rules,
}

impl Options {
    /// Also gives a sentence for each value that it had to ignore.
    pub fn read() -> (Self, Vec<String>) {
        let search = window().location().search().unwrap_or_default();
        let (mut options, mut ignored) = (Self::default(), Vec::new());
        let Ok(query) = UrlSearchParams::new_with_str(&search.to_ascii_lowercase()) else {
            return (options, ignored);
        };
        for key in ["device", "seed", "episodes", "hands"] {
            let Some(value) = query.get(key) else { continue };
            match options.with(key, &value) {
                Ok(changed) => options = changed,
                Err(cause) => ignored.push(format!("?{key}= in the address was ignored: {cause}.")),
            }
        }
        (options, ignored)
    }

    fn with(mut self, key: &str, value: &str) -> Result<Self, String> {
        fn number<T: FromStr>(value: &str) -> Result<T, String> {
            value.trim().parse().map_err(|_| format!("{value:?} is not a whole number in range"))
        }
        fn text(error: impl Display) -> String {
            error.to_string()
        }

        match key {
            "device" => self.device = Some(value.parse().map_err(text)?),
            "seed" => self.seed = Some(number(value)?),
            "episodes" => self.rules.episodes = number(value)?,
            _ => self.rules.hands = number(value)?,
        }
        if !(1..=MOST_EPISODES).contains(&self.rules.episodes) {
            return Err(format!("the page plays from 1 to {MOST_EPISODES} episodes"));
        }
        self.rules.validate().map(|()| self).map_err(text)
    }

    pub fn rules(self, game: &dyn Game) -> Rules {
        Rules { protocol: game.default_protocol(), ..self.rules }
    }

    /// The seed in the address, or else a new one at each call.
    pub fn luck(self) -> Seed {
        Seed(self.seed.unwrap_or_else(|| (js_sys::Math::random() * 2f64.powi(53)) as u64))
    }
}
