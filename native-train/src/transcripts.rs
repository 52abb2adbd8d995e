//! Meta-episodes as lines of JSON.

use mage_core::{EpisodeRecord, MetaEpisode};
use serde::Deserialize;

const FORMAT: u32 = 1;

/// With its line end.
pub fn line(trial: usize, meta: &MetaEpisode) -> String {
    let line = serde_json::json!({
        "format": FORMAT,
        "trial": trial,
        "opponent": meta.task().describe(),
        "seat": meta.seat(),
        "rewards": meta.records().iter().map(|record| record.reward()).collect::<Vec<_>>(),
        "episodes": meta.records(),
    });
    format!("{line}\n")
}

pub fn episodes(line: &str) -> Result<Vec<EpisodeRecord>, String> {
    #[derive(Deserialize)]
    struct Line {
        format: u32,
        episodes: Vec<EpisodeRecord>,
    }

    match serde_json::from_str(line).map_err(|error| error.to_string())? {
        Line { format: FORMAT, episodes } => Ok(episodes),
        Line { format, .. } => {
            Err(format!("its format is {format}, but this version reads format {FORMAT}"))
        }
    }
}
