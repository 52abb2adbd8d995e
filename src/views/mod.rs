//! The tabs, and the parts that they share.

mod arena;
mod chart;
mod contest;
mod controls;
mod evaluate;
mod notebook;
mod own;
mod play;
mod results;
mod status;
mod track;
mod watch;

pub use contest::Contest;
pub use evaluate::Evaluate;
pub use own::{OwnBanner, OwnModel};
pub use play::Play;
pub use results::Results;
pub use status::{Badge, Messages};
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
