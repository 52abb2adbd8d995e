//! The route in the URL's fragment, such as `#kuhn/watch`: which game and which tab are shown.

use leptos::prelude::window;
use mage_core::choice;
use wasm_bindgen::JsValue;

use crate::{
    boards::{GameView, find_view, kuhn_view},
    url_options::UrlOptions,
};

choice! {
    pub enum Tab as "tab" {
        Story = "story", Play = "play", Watch = "watch", Lab = "lab", Design = "design", Train = "train",
        Evaluate = "evaluate", Results = "results", Lesson = "lesson",
    }
}

impl Tab {
    /// Whether the tab is about one game, which the route then names.
    pub fn has_game(self) -> bool {
        !matches!(self, Self::Story | Self::Lesson)
    }
}

pub fn hash() -> String {
    window().location().hash().unwrap_or_default()
}

/// Replaces the URL's fragment without adding a history entry or firing `hashchange`.
pub fn replace_hash(hash: &str) {
    let _ =
        window().history().and_then(|it| it.replace_state_with_url(&JsValue::NULL, "", Some(hash)));
}

pub fn navigate(route: Route) {
    let _ = window().location().set_hash(&route.href());
}

/// The game and the tab that the URL's fragment names. An unknown game is read as Kuhn poker, and
/// an unknown tab as Play.
#[derive(Clone, Copy, PartialEq)]
pub struct Route {
    pub game_view: &'static GameView,
    pub tab: Tab,
}

impl Route {
    /// Reads the present route. A URL with no fragment leads to the story, unless its query sets up
    /// a game.
    pub fn read() -> Self {
        let (hash, (options, _)) = (hash(), UrlOptions::read());
        let mut parts = hash.trim_start_matches('#').split(['/', '?']);
        let game = parts.next().unwrap_or_default();
        let game_view = find_view(game);
        let is_bare = game.is_empty() && !options.sets_up_a_game();
        let named = |part: &str| part.parse::<Tab>().ok();
        let tab = parts.next().and_then(named).or_else(|| named(game));
        let tab = if is_bare { Tab::Story } else { tab.unwrap_or(Tab::Play) };
        Self { game_view: game_view.filter(|_| tab.has_game()).unwrap_or(kuhn_view()), tab }
    }

    pub fn href(self) -> String {
        match self.tab {
            tab if tab.has_game() => format!("#{}/{tab}", self.game_view.game.name()),
            tab => format!("#{tab}"),
        }
    }
}
