//! The method of MAGE without a model: what a game is, how a meta-episode runs, and who gets the
//! credit for its result. No tensors and no I/O.
//!
//! Each episode is paid what it gained over the one before, so the rewards sum to the last one's:
//!
//! ```
//! use mage_core::{EpisodeRecord, MoveRecord, credit::Credit};
//!
//! let episodes = [-1.0, 0.0, 1.0].map(|reward| EpisodeRecord {
//!     moves: vec![MoveRecord::default()],
//!     round_rewards: vec![reward],
//!     ..EpisodeRecord::default()
//! });
//! assert_eq!(Credit::default().rewards(&episodes), [-1.0, 1.0, 1.0]);
//! ```

mod archive;
pub mod bonus;
mod choice;
mod compat;
pub mod credit;
mod dialogue;
mod game;
mod inspection;
mod memory;
mod meta_episode;
mod method;
pub mod metrics;
pub mod note;
mod policy;
mod record;
mod seed;
mod teacher;
mod text;
mod transcript;

pub use archive::Archive;
pub use choice::UnknownChoice;
pub use compat::*;
pub use dialogue::{Dialogue, Reply};
pub use game::{
    Bounds, Environment, Game, InputError, Opponent, OpponentInfo, PolicyTable, Population,
    Protocol, Seat, Seats, Setup, Split, Tabular, Task, Turn, Verdict,
};
pub use inspection::{Examination, Phrase, Reading, TokenProbability};
pub use memory::{MemoryEntry, MemoryMode, Prompt};
pub use meta_episode::{Answer, MetaEpisode, MoveContext, OutOfTurn, Question, Rules, Want};
pub use method::Method;
pub use policy::{Policy, Tutor, Uniform, play_out};
pub use record::{EpisodeRecord, MoveRecord, Reflection};
pub use seed::{Rng, Seed};
pub use teacher::{Demonstrator, GenericTeacher, Teacher, TutorScript};
pub use text::decode_text;
pub use transcript::{Replay, Transcript, retrace};
