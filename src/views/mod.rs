//! The three tabs, and the parts that they share.

mod arena;
mod chart;
mod controls;
mod evaluate;
mod notebook;
mod play;
mod status;
mod track;
mod watch;

pub use evaluate::Evaluate;
pub use play::Play;
pub use status::{Badge, Messages};
pub use watch::Watch;

/// With a plus or a true minus sign, unless it rounds to zero.
pub fn signed(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    match digits.trim_matches(['0', '.']) {
        "" => digits,
        _ if value < 0.0 => format!("−{digits}"),
        _ => format!("+{digits}"),
    }
}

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
