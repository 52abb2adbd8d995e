//! The view of each game in [`mage_games::GAMES`]. The page's menus are built from this list.

use std::sync::LazyLock;

use leptos::prelude::{AnyView, expect_context};
use mage_core::{Game, Seats};

use super::{
    game_view::{GameView, Person},
    kuhn, leduc, rps, text, tictactoe,
    worlds::{alfworld, household, shop, sokoban, tools, treasure},
};
use crate::{playback::Playback, url_options::UrlOptions};

/// The games that have a board of their own. Every other game gets a [`generic`] view.
const CUSTOM_VIEWS: &[GameView] = &[
    kuhn::VIEW,
    tictactoe::VIEW,
    sokoban::VIEW,
    household::VIEW,
    shop::VIEW,
    treasure::VIEW,
    tools::VIEW,
    leduc::VIEW,
    rps::VIEW,
    alfworld::VIEW,
];

static VIEWS: LazyLock<Vec<GameView>> = LazyLock::new(|| {
    let view_of = |&game: &&'static dyn Game| {
        let custom = CUSTOM_VIEWS.iter().find(|view| view.game.name() == game.name());
        custom.copied().unwrap_or_else(|| generic(game))
    };
    mage_games::GAMES.iter().map(view_of).collect()
});

/// A view that needs only the [`Game`] trait: the text board, under the game's own rules.
fn generic(game: &'static dyn Game) -> GameView {
    // A game words its rules for the agent, whose opponent the visitor is.
    let (rules, seats) = match game.is_solo() {
        true => (game.rules(), Seats::First),
        false => (
            format!("You are the agent’s opponent. These are its rules: “{}”", game.rules()),
            Seats::Both,
        ),
    };
    GameView::new(game, rules.leak(), seats, text::board)
}

/// One view for each game, in the registry's order.
pub fn game_views() -> &'static [GameView] {
    &VIEWS
}

/// Finds a game's view by the game's name, in any letter case.
pub fn find_view(name: &str) -> Option<&'static GameView> {
    game_views().iter().find(|view| view.game.name().eq_ignore_ascii_case(name))
}

/// The view of rock-paper-scissors, which the story opens with.
pub fn rps_view() -> &'static GameView {
    &rps::VIEW
}

/// The view of Kuhn poker, which is the default game.
pub fn kuhn_view() -> &'static GameView {
    &kuhn::VIEW
}

/// Draws a game's board, or the text board if the URL says `?board=text`.
pub fn draw_board(game_view: &GameView, playback: Playback, person: Option<Person>) -> AnyView {
    let is_text = expect_context::<UrlOptions>().text_board;
    (if is_text { text::board } else { game_view.board })(playback, person)
}
