//! A player described by six probabilities, and the best response to such a player.

use mage_core::Seat;

use super::{
    rules::{Card, Decision, Hand, Move, Strategy},
    solver::{best_response, expected_value},
    strategies::POOL,
};

/// A player's probabilities of betting and of calling with J, Q and K, as in an opponent file.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Habits {
    pub bet: [f64; 3],
    pub call: [f64; 3],
}

impl Habits {
    /// The five members of the opponent `pool`, with their names.
    pub fn pool() -> [(&'static str, Self); 5] {
        POOL.map(|(name, Strategy([bet, _, call, _]))| (name, Self { bet, call }))
    }

    /// How often the opponent bet, and how often it called, with each card in these hands. Each hand
    /// comes with the agent's seat. A choice that never came up is `None`.
    pub fn observed(hands: impl Iterator<Item = (Hand, Seat)>) -> [[Option<f64>; 3]; 2] {
        count_choices(hands).map(|cards| cards.map(share))
    }

    /// Estimates the opponent's habits from these hands, each of which comes with the agent's seat.
    /// A card with no data takes the rate over the other cards, or 0.5 if they have none either.
    pub fn shown(hands: impl Iterator<Item = (Hand, Seat)>) -> Self {
        let [bet, call] = count_choices(hands).map(|cards| {
            let all = share([0, 1].map(|paid| cards.iter().map(|card| card[paid]).sum()));
            cards.map(|card| share(card).or(all).unwrap_or(0.5))
        });
        Self { bet, call }
    }

    /// The text of an opponent file that plays these habits.
    pub fn to_file(&self) -> String {
        let row = |[j, q, k]: [f64; 3]| format!("{{ J = {j:.2}, Q = {q:.2}, K = {k:.2} }}");
        format!("game = \"kuhn\"\nbet = {}\ncall = {}\n", row(self.bet), row(self.call))
    }

    /// For each of the game's twelve situations, whether the best response bets or calls. It is
    /// `None` where both moves are equally good.
    pub fn best_response(&self) -> Vec<Option<bool>> {
        best_response(&Strategy::simple(self.bet, self.call))
    }

    /// The chips per hand, averaged over both seats, that a best response to these habits wins
    /// against `met`. The best response assumes that every move has a probability of at least
    /// 0.001, so that it plays sensibly in situations that these habits never lead to.
    pub fn specialist_against(&self, met: &Self) -> f64 {
        let [bet, call] = [self.bet, self.call].map(|row| row.map(|chance| 0.001 + 0.998 * chance));
        let best = Self { bet, call }.best_response();
        let pays = |decision: Decision| {
            Card::ALL
                .map(|card| f64::from(best[3 * decision as usize + card as usize] == Some(true)))
        };
        let players = (&Strategy(Decision::ALL.map(pays)), &Strategy::simple(met.bet, met.call));
        let deals =
            Card::ALL.into_iter().flat_map(|mine| mine.others().map(move |theirs| (mine, theirs)));
        let both_seats = |(mine, theirs)| {
            Seat::ALL.iter().map(move |&seat| {
                expected_value(Hand::deal(seat, mine, theirs), seat, players, &f64::from)
            })
        };
        deals.flat_map(both_seats).sum::<f64>() / 12.0
    }
}

/// For betting and for calling, and for each card, how often the opponent passed and how often it
/// paid.
fn count_choices(hands: impl Iterator<Item = (Hand, Seat)>) -> [[[f64; 2]; 3]; 2] {
    let mut counts = [[[0.0; 2]; 3]; 2];
    for (hand, agent) in hands {
        for (_, made) in hand.moves().filter(|&(by, _)| by != agent) {
            let faces_bet = matches!(made, Move::Fold | Move::Call);
            let card = hand.card(agent.other());
            counts[usize::from(faces_bet)][card as usize][usize::from(made.puts_in_a_chip())] +=
                1.0;
        }
    }
    counts
}

fn share([passed, paid]: [f64; 2]) -> Option<f64> {
    (passed + paid > 0.0).then(|| paid / (passed + paid))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_specialists_reach_the_pools_ceiling_and_none_passes_its_floor() {
        let pool = Habits::pool().map(|(_, habits)| habits);
        let ceiling = pool.iter().map(|own| own.specialist_against(own)).sum::<f64>() / 5.0;
        assert!((ceiling - 13.0 / 40.0).abs() < 1e-12);
        for own in pool {
            assert!(
                pool.iter().map(|met| own.specialist_against(met)).sum::<f64>() / 5.0
                    < 0.125 + 1e-12
            );
        }
    }

    #[test]
    fn habits_are_read_from_the_other_seats_moves() {
        let played = |card, moves: &[Move]| {
            let hand = Hand::deal(Seat::Second, Card::Q, card);
            (moves.iter().fold(hand, |hand, &made| hand.after(made)), Seat::Second)
        };
        let (bets, folds) = ([Move::Bet, Move::Call], [Move::Check, Move::Bet, Move::Fold]);
        let hands = [played(Card::J, &bets), played(Card::J, &folds), played(Card::K, &bets)];
        assert_eq!(
            Habits::shown(hands.into_iter()),
            Habits { bet: [0.5, 2.0 / 3.0, 1.0], call: [0.0; 3] }
        );
        assert_eq!(
            Habits::observed(hands.into_iter()),
            [[Some(0.5), None, Some(1.0)], [Some(0.0), None, None]]
        );
    }

    #[test]
    fn the_best_reply_to_one_who_only_calls_is_to_bet_k() {
        let best = Habits { bet: [0.0; 3], call: [1.0; 3] }.best_response();
        assert_eq!(best[..3], [Some(false), None, Some(true)]);
        assert_eq!(best[6..], [None; 6]);
    }
}
