//! The limits on a meta-episode that comes from outside the page.

use std::str::FromStr;

use mage_core::{MemoryMode, Replay};

/// More episodes than this would not fit on the page.
pub const MAX_EPISODES: usize = 8;
/// The most characters in a note that the visitor has edited.
pub const MAX_NOTE_CHARS: usize = 1000;

pub fn number<T: FromStr>(value: &str) -> Result<T, String> {
    value.trim().parse().map_err(|_| format!("{value:?} is not a whole number in range"))
}

/// Refuses a replay that is invalid, or that the page could not show.
pub fn check(replay: &Replay) -> Result<(), String> {
    let episodes = replay.rules.episodes;
    if !(1..=MAX_EPISODES).contains(&episodes) {
        return Err(format!("it has {episodes} episodes, and the page shows 1 to {MAX_EPISODES}"));
    }
    if replay.rules.memory == MemoryMode::Archive {
        return Err("its memory drew on other meta-episodes, which it does not hold".into());
    }
    if let Some(note) = replay.edits.keys().find(|&&note| note >= episodes - 1) {
        return Err(format!(
            "it changes note {}, but {episodes} episodes leave {}",
            note.saturating_add(1),
            episodes - 1
        ));
    }
    if replay.edits.values().flatten().any(|note| note.chars().count() > MAX_NOTE_CHARS) {
        return Err(format!("a note is over the limit of {MAX_NOTE_CHARS} characters"));
    }
    let game = mage_games::game(&replay.game).map_err(|error| error.to_string())?;
    replay.start(game).map(drop).map_err(|error| error.to_string())
}
