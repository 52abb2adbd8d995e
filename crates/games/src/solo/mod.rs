//! What the single-agent worlds share. A [`World`] has only rules and text. [`Solo`] makes a
//! [`Game`](mage_core::Game) of it, with splits and a curriculum.

mod attempt;
mod game;
#[cfg(test)]
pub(crate) mod tests;
mod tutor;
mod world;

pub use attempt::Attempt;
pub use game::Solo;
pub(crate) use game::split_of;
pub(crate) use tutor::{Facts, Tutor, Wording};
pub use world::{PROMPT, WON, World};
pub(crate) use world::{fingerprint, say};
