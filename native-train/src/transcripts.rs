//! Meta-episodes as lines of JSON.

use mage_core::{EpisodeRecord, MetaEpisode, Replay, Transcript};

/// In bytes.
pub const LONGEST_LINE: u64 = 64 << 20;

/// With its line end.
pub fn line(trial: usize, meta: &MetaEpisode, replay: Option<Replay>) -> String {
    format!("{}\n", serde_json::json!(Transcript::of(trial, meta, replay)))
}

pub fn episodes(line: &str) -> Result<Vec<EpisodeRecord>, String> {
    let transcript: Transcript = serde_json::from_str(line).map_err(|error| error.to_string())?;
    transcript.check_format().map_err(|error| error.to_string())?;
    Ok(transcript.episodes)
}
