//! What the URL says: `?device=cpu&seed=7&episodes=3&hands=6#kuhn/watch`.

use std::fmt::Display;

use leptos::prelude::window;
use mage_core::{Game, Rules, Seed, choice};
use wasm_bindgen::JsValue;
use web_sys::UrlSearchParams;

use crate::{
    boards::{LOOKS, Look},
    engine::Device,
    share::{MOST_EPISODES, number},
};

choice! {
    pub enum Tab as "tab" {
        Story = "story", Play = "play", Watch = "watch", Lab = "lab", Design = "design", Train = "train",
        Evaluate = "evaluate", Results = "results",
    }
}

pub fn hash() -> String {
    window().location().hash().unwrap_or_default()
}

/// With no new entry in the history, and no event.
pub fn replace_hash(hash: &str) {
    let _ =
        window().history().and_then(|it| it.replace_state_with_url(&JsValue::NULL, "", Some(hash)));
}

pub fn go(place: Place) {
    let _ = window().location().set_hash(&place.href());
}

/// The part after the `#`, up to any `?`. What is unknown there is the first game, or Play.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub look: &'static Look,
    pub tab: Tab,
}

impl Place {
    /// With no `#`, an address is the story's, unless it sets up a game.
    pub fn read() -> Self {
        let (hash, (options, _)) = (hash(), Options::read());
        let mut parts = hash.trim_start_matches('#').split(['/', '?']);
        let game = parts.next().unwrap_or_default();
        let look = LOOKS.iter().find(|look| look.game.name().eq_ignore_ascii_case(game));
        let is_bare =
            game.is_empty() && options.seed.is_none() && options.rules == Rules::default();
        match parts.next().or(Some(game)).and_then(|tab| tab.parse().ok()) {
            tab if is_bare || tab == Some(Tab::Story) => Self { look: &LOOKS[0], tab: Tab::Story },
            tab => Self { look: look.unwrap_or(&LOOKS[0]), tab: tab.unwrap_or(Tab::Play) },
        }
    }

    pub fn href(self) -> String {
        match self.tab {
            Tab::Story => "#story".into(),
            tab => format!("#{}/{tab}", self.look.game.name()),
        }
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

    pub fn with_usual_episodes(self) -> Self {
        Self { rules: Rules { episodes: Rules::default().episodes, ..self.rules }, ..self }
    }

    pub fn rules(self, game: &dyn Game) -> Rules {
        Rules { protocol: game.default_protocol(), ..self.rules }
    }

    /// The seed in the address, or else a new one at each call.
    pub fn luck(self) -> Seed {
        Seed(self.seed.unwrap_or_else(|| (js_sys::Math::random() * 2f64.powi(53)) as u64))
    }
}
