//! The model as a player: prompts, batched rollouts, evaluation and, with the `train` feature,
//! training. The crate does no I/O, and the caller supplies the games.
//!
//! With `mage-model`'s `cpu` feature, a shipped model plays four trials:
//!
//! ```
//! use burn::tensor::Device;
//! use futures::executor::block_on;
//! use mage_core::{Opponent, Rules, Seats, Split, metrics::Evaluation};
//! use mage_learn::Evaluator;
//! use mage_model::SavedModel;
//!
//! let path = std::path::Path::new("../../public/models/kuhn/mage");
//! let saved = SavedModel::read(|name| {
//!     Ok::<_, mage_model::Error>(std::fs::read(path.join(name)).ok().map(Into::into))
//! })?;
//! let model = block_on(saved.load_checked(&Device::flex()))?;
//!
//! let evaluation = Evaluation {
//!     opponent: Opponent::Named("pool".into()),
//!     rules: Rules::default(),
//!     seats: Seats::Both,
//!     split: Split::Test,
//!     intervention: None,
//!     seed: 0,
//! };
//! let evaluator = Evaluator::new(mage_games::game("kuhn")?, evaluation)?;
//! let played = block_on(evaluator.play(&model, 0..4))?;
//! assert!(played.iter().all(|meta| meta.records().len() == 3));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compat;
mod control;
mod decode;
mod error;
mod evaluate;
mod examine;
mod generation;
mod legal_moves;
mod note_vocabulary;
mod parallel;
mod prompt;
mod remote_policy;
mod rollout;
mod tabulate;
mod trace;
#[cfg(feature = "trainer")]
pub mod train;

pub use compat::*;
pub use control::Control;
pub use decode::decode;
pub use error::{Error, Result};
pub use evaluate::Evaluator;
pub use examine::examine;
pub use generation::GenerationRequest;
pub use note_vocabulary::NoteVocabulary;
pub use prompt::{PromptFormat, set_system_prompt, truncation_rule, writes_generic_notes};
pub use remote_policy::RemotePolicy;
pub use rollout::play_peers;
pub use tabulate::probabilities;
