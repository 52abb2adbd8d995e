//! The visitor's own opponent or levels. Each game has one such file, which all its tabs share.

use leptos::prelude::*;

use crate::{
    boards::{GameView, game_views},
    store,
    undo::Undo,
};

#[derive(Clone, Copy)]
pub struct OwnFile {
    game_view: &'static GameView,
    text: RwSignal<String>,
}

impl OwnFile {
    /// Restores the file of every game, and keeps it up to date with the browser's other tabs.
    pub fn provide_all() {
        let restore = |game_view| {
            let file = Self { game_view, text: RwSignal::default() };
            let load = move || {
                let stored = store::load_json(&file.key());
                file.text.set(stored.unwrap_or(game_view.sample_opponent.to_owned()));
            };
            load();
            store::on_change(&file.key(), load);
            file
        };
        provide_context(Vec::from_iter(game_views().iter().map(restore)));
    }

    pub fn of(game_view: &GameView) -> Self {
        let mut all = expect_context::<Vec<Self>>().into_iter();
        all.find(|file| file.game_view == game_view).expect("each game has a file")
    }

    fn key(self) -> String {
        format!("{}/design", self.game_view.game.name())
    }

    pub fn get(self) -> String {
        self.text.get()
    }

    pub fn set(self, text: String) {
        store::store_json(&self.key(), &text);
        self.text.set(text);
    }

    /// Puts a text from elsewhere in the file's place.
    pub fn replace(self, text: String, undo: Undo) {
        let old = self.text.get_untracked();
        if old != text && old != self.game_view.sample_opponent {
            undo.offer("Your own file was replaced.", move || self.replace(old, undo));
        }
        self.set(text);
    }
}
