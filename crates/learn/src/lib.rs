//! The model as a player: batched rollouts, evaluation and training. No I/O.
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
//! let folder = SavedModel::read(|name| {
//!     Ok::<_, mage_model::Error>(std::fs::read(path.join(name)).ok().map(Into::into))
//! })?;
//! let model = block_on(folder.load_checked(&Device::flex()))?;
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

mod answer;
mod compat;
mod control;
mod decode;
mod evaluate;
mod note_vocabulary;
mod prompt;
mod remote_policy;
mod rollout;
mod spread;
mod tabulate;
#[cfg(feature = "train")]
pub mod train;

pub use answer::{GenerationRequest, examine};
pub use compat::*;
pub use control::Control;
pub use decode::decode;
pub use evaluate::Evaluator;
use mage_core::{Game, InputError, OutOfTurn};
pub use note_vocabulary::NoteVocabulary;
pub use prompt::{PromptFormat, set_system_prompt, truncation_rule, writes_generic_notes};
pub use remote_policy::RemotePolicy;
pub use rollout::play_peers;
pub use tabulate::probabilities;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Model(#[from] mage_model::Error),
    #[error(transparent)]
    OutOfTurn(#[from] OutOfTurn),
    #[error("training diverged at step {0}: the gradient is not finite. Lower the learning rate")]
    Diverged(usize),
}

impl Error {
    /// Fails if what has been played of this game means nothing.
    fn check(game: &dyn Game) -> Result<()> {
        game.fault().map_or(Ok(()), |fault| Err(InputError(fault).into()))
    }
}

pub type Result<T> = std::result::Result<T, Error>;
