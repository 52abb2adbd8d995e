//! Small formatting functions that the boards, the tabs and the story share.

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// The class of one of the agent's results.
pub fn reward_class(reward: f64) -> &'static str {
    match reward {
        0.0 => "even",
        ..0.0 => "lost",
        _ => "won",
    }
}

/// A command without its prompt and its last comma.
pub fn move_label(command: &str) -> &str {
    command.trim_start_matches("\n>").trim().trim_end_matches(',')
}
