//! How each game is drawn.

mod game_view;
mod kuhn;
mod registry;
mod tictactoe;
mod worlds;

pub use game_view::{GameView, Slider};
pub use registry::LOOKS;
