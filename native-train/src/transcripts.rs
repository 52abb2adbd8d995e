//! Transcripts: meta-episodes as lines of JSON.

use mage_core::{EpisodeRecord, MetaEpisode, Replay, Transcript};

/// The longest transcript that is read back from a file.
pub const MAX_LINE_BYTES: u64 = 64 << 20;

/// The transcript of a meta-episode, ending in a line break.
pub fn line(trial: usize, meta: &MetaEpisode, replay: Option<Replay>) -> String {
    format!("{}\n", serde_json::json!(Transcript::of(trial, meta, replay)))
}

/// Parses a transcript, and gives its episodes.
pub fn episodes(line: &str) -> Result<Vec<EpisodeRecord>, String> {
    let transcript: Transcript = serde_json::from_str(line).map_err(|error| error.to_string())?;
    transcript.check_format().map_err(|error| error.to_string())?;
    Ok(transcript.episodes)
}
