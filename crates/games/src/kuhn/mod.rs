//! Kuhn poker: three cards, an ante of 1 and one bet of 1.

mod cfr;
mod habits;
mod note;
mod opponents;
mod rules;
mod solver;
mod table;
mod tabular;
#[cfg(test)]
mod tests;
mod tutor;

pub use habits::Habits;
use mage_core::{Game, InputError, Opponent, OpponentInfo, Population, Tabular};
pub use rules::{Card, Hand, Move};
pub use table::Table;

use crate::pool::Pool;

pub const GAME: &dyn Game = &Kuhn;

pub struct Kuhn;

impl Game for Kuhn {
    fn name(&self) -> &'static str {
        "kuhn"
    }

    fn title(&self) -> &'static str {
        "Kuhn poker"
    }

    fn unit(&self) -> &'static str {
        "chips per hand"
    }

    fn rules(&self) -> String {
        "You play Kuhn poker against an opponent with fixed habits. The cards are J < Q < K. Each \
         player puts in one chip, gets one card, and may bet one more. The other then calls or \
         folds. If nobody folds, the higher card wins. Win as many chips as you can."
            .into()
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        opponents::INFO
    }

    fn unseen_opponent(&self) -> &'static str {
        "cfr"
    }

    fn fixed_opponent(&self) -> &'static str {
        "balanced"
    }

    fn phrase_pattern(&self) -> &'static str {
        concat!(
            // The episode: a situation, a move, a reply, a result.
            r"\nI hold [^.]*\.| I (?:bet|check|call|fold)\.| They bet into my .\.| \([^)]*\)|",
            // A reflection: opinions, the plan, and the joints between facts.
            r"\nNote:| I think they [a-z ]*?(?= and )| and (?:give|call)[^.]*\.| I will [^,]*|",
            r", (?:and )?(?:bet|check|call|fold|trap) [^,.]*\.?| They|, and|[,.]",
        )
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        Ok(Box::new(Pool::new(self, members, opponents::named, opponents::from_file)?))
    }

    fn tabular(&self) -> Option<&dyn Tabular> {
        Some(self)
    }
}
