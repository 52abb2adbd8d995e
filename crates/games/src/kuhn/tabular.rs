//! A policy as a table of the game's twelve situations: each spot with each card.

use std::sync::Arc;

use mage_core::{PolicyTable, Seat, Tabular, Task};

use super::{
    Card, Kuhn, Move,
    opponents::Player,
    rules::{Spot, Strategy},
    solver::Values,
    table::{describe, say},
};

fn strategy(policy: &PolicyTable) -> Strategy {
    Strategy(
        Spot::ALL.map(|spot| Card::ALL.map(|card| policy.0[3 * spot as usize + card as usize][1])),
    )
}

impl Tabular for Kuhn {
    fn situations(&self) -> Vec<(Vec<String>, Vec<String>)> {
        let situation = |spot: Spot, card| {
            let mut text = match spot {
                Spot::AfterCheckAndBet => vec![describe(Spot::Open, card), say(Move::Check)],
                _ => Vec::new(),
            };
            text.push(describe(spot, card));
            (text, spot.moves().map(say).to_vec())
        };
        Spot::ALL.into_iter().flat_map(|spot| Card::ALL.map(|card| situation(spot, card))).collect()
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
        let best =
            Spot::ALL.map(|spot| Card::ALL.map(|card| f64::from(values.edge(spot, card) > 0.0)));
        Arc::new(Player::new("exploiter", Strategy(best)))
    }
}
