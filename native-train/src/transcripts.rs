//! Transcripts: meta-episodes as lines of JSON.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::Path,
};

use anyhow::Result;
use mage_core::{EpisodeRecord, MetaEpisode, Replay, Transcript, decode_text};

use crate::{error::cannot, terminal::printable};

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

/// The transcripts of a file, which are read as they are asked for. Any white space may be in and
/// between them.
pub fn read(path: &Path) -> Result<impl Iterator<Item = Result<Transcript>>> {
    let text = open_as_utf8(path).map_err(|error| cannot("read", path, error))?;
    let parsed = serde_json::Deserializer::from_reader(text).into_iter::<Transcript>();
    Ok(parsed.map(move |parsed| {
        let transcript = parsed.map_err(|error| {
            let hint =
                if error.is_io() { "" } else { "; `mage eval --transcripts` writes these files" };
            cannot("read a transcript from", path, printable(&format!("{error}{hint}")))
        })?;
        transcript.check_format().map_err(|error| cannot("read", path, error))?;
        Ok(transcript)
    }))
}

/// Opens a file of UTF-8 or UTF-16, and skips its byte order mark.
fn open_as_utf8(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::new(File::open(path)?);
    match file.fill_buf()? {
        [0xef, 0xbb, 0xbf, ..] => file.consume(3),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            return Ok(Box::new(Cursor::new(decode_text(&bytes))));
        }
        _ => {}
    }
    Ok(Box::new(file))
}
