//! A meta-episode that comes from outside, as a link or as a file. Nothing here needs a browser, so
//! `fuzz/` compiles it too.

mod link;
mod transcript;

use std::str::FromStr;

pub use link::{LONGEST, file_name, link, read};
use mage_core::{MemoryMode, Replay};
pub use transcript::{MOST_BYTES, first_transcript};

/// More would not fit on the page.
pub const MOST_EPISODES: usize = 8;
/// In characters.
pub const LONGEST_NOTE: usize = 1000;

pub fn number<T: FromStr>(value: &str) -> Result<T, String> {
    value.trim().parse().map_err(|_| format!("{value:?} is not a whole number in range"))
}

/// Refuses what the page could not show.
pub fn check(replay: &Replay) -> Result<(), String> {
    let episodes = replay.rules.episodes;
    if !(1..=MOST_EPISODES).contains(&episodes) {
        return Err(format!("it has {episodes} episodes, and the page shows 1 to {MOST_EPISODES}"));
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
    if replay.edits.values().flatten().any(|note| note.chars().count() > LONGEST_NOTE) {
        return Err(format!("a note is over the limit of {LONGEST_NOTE} characters"));
    }
    let game = mage_games::game(&replay.game).map_err(|error| error.to_string())?;
    replay.start(game).map(drop).map_err(|error| error.to_string())
}
