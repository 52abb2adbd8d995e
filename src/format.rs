//! Small formatting functions that the boards, the tabs and the story share.

use mage_core::Game;
use mage_report::signed;

/// A mean score: the share of tasks solved in a single-agent world, and otherwise a signed number in
/// the game's [`unit`].
pub fn score(game: &dyn Game, value: f64) -> String {
    if game.is_solo() { percent(value) } else { signed(value, 2) }
}

pub fn unit(game: &dyn Game) -> &'static str {
    if game.is_solo() { "of tasks solved" } else { game.unit() }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// The CSS class for one of the agent's rewards.
pub fn reward_class(reward: f64) -> &'static str {
    match reward {
        0.0 => "even",
        ..0.0 => "lost",
        _ => "won",
    }
}

/// A move's text without the prompt before it and the comma after it.
pub fn move_label(command: &str) -> &str {
    command.trim_start_matches("\n>").trim().trim_end_matches(',')
}
