//! Scores a player over many trials. A trial is one meta-episode.

mod equilibrium;
mod options;
mod player;
mod report;
mod setup;
mod trials;

pub use options::{EvalOptions, Player, Script, evaluation_settings};
pub use report::EvalReport;
pub use setup::Setup;
pub use trials::evaluate;
