//! The parts of MAGE that need no model: the game interface, the meta-episode, and the returns and
//! advantages. This crate has no tensors and does no I/O.
//!
//! A *meta-episode* is a few episodes of one [`Game`] against the same hidden opponent or task. Between
//! episodes the agent writes itself a *note*, which the paper and the types here call a reflection.
//! [`MetaEpisode`] runs one, [`credit`] computes its advantages, and [`metrics`] scores many.
//!
//! With the differential reward, each episode is paid what it gained over the one before. So the
//! rewards sum to the reward of the last episode:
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
mod script;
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
    Protocol, Seat, Seats, Setup, Simultaneous, Split, Tabular, Task, Turn,
};
pub use inspection::{NotePhrase, SegmentedNote, StepInspection, TokenProbability};
pub use memory::{MemoryEntry, MemoryMode, Prompt};
pub use meta_episode::{Answer, MetaEpisode, MoveContext, NextStep, OutOfTurn, Question, Rules};
pub use method::Method;
pub use policy::{Policy, Tutor, Uniform, play_out};
pub use record::{EpisodeRecord, MoveRecord, Reflection, Verdict};
pub use script::{Demonstrator, TutorScript};
pub use seed::{Rng, Seed};
pub use teacher::{GenericTeacher, Teacher};
pub use text::decode_text;
pub use transcript::{Replay, Transcript, replay_episodes};
