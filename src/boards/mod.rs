//! How each game is drawn.

mod game_view;
mod kuhn;
mod registry;
mod text;
mod tictactoe;
mod worlds;

pub use game_view::{GameView, Slider};
pub use registry::{draw_board, find_view, game_views, kuhn_view};
