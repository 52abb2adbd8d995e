//! The names of earlier releases. They keep old programs compiling, and nothing here uses them.

use crate::{Rng, Seed, TokenProbability};

#[doc(hidden)]
#[deprecated = "renamed to `Rng`"]
pub type Dice = Rng;

#[doc(hidden)]
#[deprecated = "renamed to `TokenProbability`"]
pub type TokenOdds = TokenProbability;

impl Seed {
    #[doc(hidden)]
    #[deprecated = "renamed to `rng`"]
    pub fn dice(self) -> Rng {
        self.rng()
    }
}
