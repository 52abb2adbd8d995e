//! Rock-paper-scissors as a [`Game`].

use mage_core::{Game, InputError, Opponent, OpponentInfo, Population};

use super::{opponents, table};
use crate::pool::Pool;

pub(super) struct RockPaperScissors;

impl Game for RockPaperScissors {
    fn name(&self) -> &'static str {
        "rps"
    }

    fn title(&self) -> &'static str {
        "Rock-paper-scissors"
    }

    fn unit(&self) -> &'static str {
        "points per throw"
    }

    fn rules(&self) -> String {
        "You play many throws of rock-paper-scissors against one opponent, who may have habits and \
         may learn yours. Paper beats rock, scissors beat paper, and rock beats scissors. A win \
         gains a point and a loss costs one. You will remember only your latest note."
            .into()
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        opponents::INFO
    }

    fn unseen_opponent(&self) -> &'static str {
        "people"
    }

    fn fixed_opponent(&self) -> &'static str {
        "habits"
    }

    fn phrases(&self) -> Vec<String> {
        table::phrases()
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        Ok(Box::new(Pool::new(self, members, opponents::named, opponents::from_file)?))
    }
}
