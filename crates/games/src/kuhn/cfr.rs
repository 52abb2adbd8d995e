//! Counterfactual regret minimisation, with the players updated in turn.

use mage_core::Seat;

use super::rules::{Card, Hand, Strategy};

/// A running sum for each decision, card and move.
type Sums = [[[f64; 2]; 3]; 4];

/// The strategy that plays each move in proportion to its positive sum, and uniformly if neither
/// sum is positive.
fn regret_matching(sums: &Sums) -> Strategy {
    Strategy(sums.map(|cards| {
        cards.map(|moves| match moves.map(|sum| sum.max(0.0)) {
            [pass, pay] if pass + pay > 0.0 => pay / (pass + pay),
            _ => 0.5,
        })
    }))
}

#[derive(Default)]
struct Cfr {
    regrets: Sums,
    played: Sums,
}

impl Cfr {
    /// Updates the sums of `seat`, and returns its value of `hand`. `mine` and `theirs` are the two
    /// players' reach probabilities.
    fn walk(&mut self, now: &Strategy, hand: Hand, seat: Seat, mine: f64, theirs: f64) -> f64 {
        let Some(decision) = hand.decision() else {
            return hand.payoff(seat).map_or(0.0, f64::from);
        };
        let card = hand.card(decision.seat());
        let chances = [1.0 - now.probability(decision, card), now.probability(decision, card)];
        let values = [0, 1].map(|index| {
            let next = hand.after(decision.moves()[index]);
            if decision.seat() == seat {
                self.walk(now, next, seat, mine * chances[index], theirs)
            } else {
                self.walk(now, next, seat, mine, theirs * chances[index])
            }
        });
        let value = chances[0] * values[0] + chances[1] * values[1];
        if decision.seat() == seat {
            for index in [0, 1] {
                self.regrets[decision as usize][card as usize][index] +=
                    theirs * (values[index] - value);
                self.played[decision as usize][card as usize][index] += mine * chances[index];
            }
        }
        value
    }
}

/// The average strategy after this many iterations, which approaches an equilibrium.
pub(super) fn average_strategy(iterations: usize) -> Strategy {
    let mut cfr = Cfr::default();
    for &seat in Seat::ALL.iter().cycle().take(2 * iterations) {
        let now = regret_matching(&cfr.regrets);
        for card in Card::ALL {
            for other in card.others() {
                cfr.walk(&now, Hand::deal(seat, card, other), seat, 1.0, 1.0);
            }
        }
    }
    regret_matching(&cfr.played)
}
