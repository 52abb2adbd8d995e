//! The view of each game.

use super::{
    game_view::GameView,
    kuhn, tictactoe,
    worlds::{household, shop, sokoban, tools, treasure},
};

pub static LOOKS: [GameView; 7] = [
    kuhn::VIEW,
    tictactoe::VIEW,
    sokoban::VIEW,
    household::VIEW,
    shop::VIEW,
    treasure::VIEW,
    tools::VIEW,
];
