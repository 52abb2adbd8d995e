//! Kuhn poker as a [`Game`], and as a [`Tabular`] game of twelve situations: each decision point with
//! each card.

use std::sync::Arc;

use mage_core::{
    Game, InputError, Opponent, OpponentInfo, PolicyTable, Population, Seat, Tabular, Task,
};

use super::{
    opponents::{self, Player},
    rules::{Card, Decision, Move, Strategy},
    solver::Values,
    strategies::NASH,
    table::{describe, say},
};
use crate::pool::Pool;

/// Kuhn poker.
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
            // A note: opinions, the plan, and the words that join its facts.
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

impl Kuhn {
    /// The Nash equilibrium that the opponent `nash` plays.
    pub fn equilibrium() -> PolicyTable {
        PolicyTable(NASH.0.as_flattened().iter().map(|&pays| vec![1.0 - pays, pays]).collect())
    }
}

fn strategy(policy: &PolicyTable) -> Strategy {
    Strategy(
        Decision::ALL.map(|decision| {
            Card::ALL.map(|card| policy.0[3 * decision as usize + card as usize][1])
        }),
    )
}

impl Tabular for Kuhn {
    fn situations(&self) -> Vec<(Vec<String>, Vec<String>)> {
        let situation = |decision: Decision, card| {
            let mut text = match decision {
                Decision::AfterCheckAndBet => {
                    vec![describe(Decision::Open, card), say(Move::Check)]
                }
                _ => Vec::new(),
            };
            text.push(describe(decision, card));
            (text, decision.moves().map(say).to_vec())
        };
        Decision::ALL
            .into_iter()
            .flat_map(|decision| Card::ALL.map(|card| situation(decision, card)))
            .collect()
    }

    fn exploitability(&self, policy: &PolicyTable) -> f64 {
        let values = Values::against(&strategy(policy));
        (values.best_response(Seat::First) + values.best_response(Seat::Second)) / 2.0
    }

    fn imitator(&self, policy: &PolicyTable) -> Arc<dyn Task> {
        Arc::new(Player::new("imitator", strategy(policy)))
    }

    fn exploiter(&self, policy: &PolicyTable) -> Arc<dyn Task> {
        let values = Values::against(&strategy(policy));
        let best = Decision::ALL.map(|decision| {
            Card::ALL.map(|card| f64::from(values.advantage(decision, card) > 0.0))
        });
        Arc::new(Player::new("exploiter", Strategy(best)))
    }
}
