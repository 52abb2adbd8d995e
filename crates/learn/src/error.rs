//! The crate's error type.

use mage_core::{Game, InputError, OutOfTurn};

/// Why playing, evaluating or training failed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// A setting, a file or a game's own program is at fault.
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Model(#[from] mage_model::Error),
    #[error(transparent)]
    OutOfTurn(#[from] OutOfTurn),
    #[error("training diverged at step {0}: the gradient is not finite. Lower the learning rate")]
    Diverged(usize),
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Fails if the game has reported a [fault](Game::fault), since its episodes then mean nothing.
pub(crate) fn check_for_fault(game: &dyn Game) -> Result<()> {
    game.fault().map_or(Ok(()), |fault| Err(InputError(fault).into()))
}
