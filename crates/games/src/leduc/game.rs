//! Leduc poker as a [`Game`].

use mage_core::{Game, InputError, Opponent, OpponentInfo, Population};

use super::opponents;
use crate::pool::Pool;

pub(super) struct Leduc;

impl Game for Leduc {
    fn name(&self) -> &'static str {
        "leduc"
    }

    fn title(&self) -> &'static str {
        "Leduc poker"
    }

    fn unit(&self) -> &'static str {
        "chips per hand"
    }

    fn rules(&self) -> String {
        "You play Leduc poker against an opponent with fixed habits. The deck has two each of J < Q \
         < K. Each player puts in one chip and gets one card. After a round of betting, one card is \
         turned up on the board, and a second round follows. A round allows one bet and one raise, \
         of 2 chips in the first round and 4 in the second. If nobody folds, a card that pairs the \
         board wins, or else the higher card. Win as many chips as you can."
            .into()
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        opponents::INFO
    }

    fn unseen_opponent(&self) -> &'static str {
        "held-out"
    }

    fn fixed_opponent(&self) -> &'static str {
        "honest"
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        Ok(Box::new(Pool::new(self, members, opponents::named, opponents::from_file)?))
    }
}
