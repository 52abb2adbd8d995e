//! How each game is drawn.

mod expectations;
mod game_view;
mod kuhn;
mod leduc;
mod poker;
mod registry;
mod rps;
mod text;
mod tictactoe;
mod worlds;

pub use expectations::questions as expectation_questions;
pub use game_view::{GameView, Slider};
pub use registry::{draw_board, find_view, game_views, kuhn_view, rps_view};
