//! Reads and writes meta-episodes as links and files. Nothing here needs a browser, so `fuzz/`
//! compiles this module too.

mod limits;
mod link;
mod transcript;

pub use limits::{MAX_EPISODES, MAX_NOTE_CHARS, check, number};
pub use link::{LONGEST, file_name, link, read};
pub use transcript::{MOST_BYTES, first_transcript};
