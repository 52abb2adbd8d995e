//! The tabs, and the parts that they share.

mod arena;
mod chart;
mod contest;
mod controls;
mod design;
mod duel;
mod evaluate;
mod lab;
mod notebook;
mod own;
mod play;
mod results;
mod status;
mod track;
mod train;
mod watch;

pub use chart::Chart;
pub use contest::Contest;
pub use controls::Menu;
pub use design::{Design, Slider};
pub use duel::Duel;
pub use evaluate::Evaluate;
pub use lab::{Lab, habits_shown};
pub use own::{OwnBanner, OwnModel};
pub use play::Play;
pub use results::Results;
pub use status::{Badge, Messages};
pub use train::Train;
pub use watch::Watch;

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// The class of one of the agent's results.
pub fn tone(reward: f64) -> &'static str {
    match reward {
        0.0 => "even",
        ..0.0 => "lost",
        _ => "won",
    }
}
