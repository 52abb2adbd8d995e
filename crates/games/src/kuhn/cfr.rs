//! Counterfactual regret minimisation, with the players updated in turn.

use mage_core::Seat;

use super::rules::{Card, Hand, Strategy};

/// A number for each spot, card and move.
type Sums = [[[f64; 2]; 3]; 4];

/// In proportion to the positive sums; even where there are none.
fn matching(sums: &Sums) -> Strategy {
    Strategy(sums.map(|cards| {
        cards.map(|moves| match moves.map(|sum| sum.max(0.0)) {
            [pass, pay] if pass + pay > 0.0 => pay / (pass + pay),
            _ => 0.5,
        })
    }))
}

#[derive(Default)]
struct Learner {
    regrets: Sums,
    played: Sums,
}

impl Learner {
    /// The value of `hand` to `seat`, which reaches it with chance `mine`, and its opponent `theirs`.
    fn walk(&mut self, now: &Strategy, hand: Hand, seat: Seat, mine: f64, theirs: f64) -> f64 {
        let Some(spot) = hand.spot() else {
            return hand.payoff(seat).map_or(0.0, f64::from);
        };
        let card = hand.card(spot.seat());
        let chances = [1.0 - now.chance(spot, card), now.chance(spot, card)];
        let values = [0, 1].map(|index| {
            let next = hand.after(spot.moves()[index]);
            if spot.seat() == seat {
                self.walk(now, next, seat, mine * chances[index], theirs)
            } else {
                self.walk(now, next, seat, mine, theirs * chances[index])
            }
        });
        let value = chances[0] * values[0] + chances[1] * values[1];
        if spot.seat() == seat {
            for index in [0, 1] {
                self.regrets[spot as usize][card as usize][index] +=
                    theirs * (values[index] - value);
                self.played[spot as usize][card as usize][index] += mine * chances[index];
            }
        }
        value
    }
}

pub(super) fn average_strategy(iterations: usize) -> Strategy {
    let mut learner = Learner::default();
    for &seat in Seat::ALL.iter().cycle().take(2 * iterations) {
        let now = matching(&learner.regrets);
        for card in Card::ALL {
            for other in card.others() {
                learner.walk(&now, Hand::deal(seat, card, other), seat, 1.0, 1.0);
            }
        }
    }
    matching(&learner.played)
}
