//! A meta-episode that comes from outside, as a link or as a file. Nothing here needs a browser, so
//! `fuzz/` compiles it too.

mod limits;
mod link;
mod transcript;

pub use limits::{MAX_EPISODES, MAX_NOTE_CHARS, check, number};
pub use link::{LONGEST, file_name, link, read};
pub use transcript::{MOST_BYTES, first_transcript};
