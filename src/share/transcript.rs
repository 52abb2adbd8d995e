//! The JSON that `mage eval --transcripts` writes.

use mage_core::Transcript;

/// Only this much of a file is read, so its first meta-episode has to end within it.
pub const MOST_BYTES: usize = 1 << 20;

/// Parses a file's first transcript. `start` is the first [`MOST_BYTES`] bytes of its text, in UTF-8.
pub fn first_transcript(start: &[u8]) -> Result<Transcript, String> {
    let first = serde_json::Deserializer::from_slice(start).into_iter::<Transcript>().next();
    let transcript = first.ok_or("it is empty")?.map_err(|error| {
        match error.is_eof() && start.len() >= MOST_BYTES {
            true => "its first meta-episode is over the limit of 1 MiB".to_owned(),
            false => format!("it is not a transcript ({error})"),
        }
    })?;
    transcript.check_format().map(|()| transcript).map_err(|error| error.to_string())
}
