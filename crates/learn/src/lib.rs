//! The model as a player: batched rollouts, evaluation and training. No I/O.

mod answer;
mod decode;
mod evaluate;
mod phrasebook;
mod respondent;
mod rollout;
mod spread;
mod tabulate;
#[cfg(feature = "train")]
pub mod train;

pub use answer::{Asking, examine};
pub use decode::decode;
pub use evaluate::Evaluator;
use mage_core::{Game, InputError, OutOfTurn};
pub use phrasebook::Phrasebook;
pub use respondent::Respondent;
pub use rollout::play_peers;
pub use tabulate::odds;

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
