//! Exact values, computed by walking the whole game tree.

use mage_core::{Bounds, Seat};

use super::rules::{Card, Decision, Hand, Strategy};

/// The expectation of `score` over the ways in which `hand` can end, when `seat` plays `mine`.
pub(super) fn expected_value(
    hand: Hand,
    seat: Seat,
    (mine, theirs): (&Strategy, &Strategy),
    score: &impl Fn(i32) -> f64,
) -> f64 {
    let Some(decision) = hand.decision() else {
        return hand.payoff(seat).map_or(0.0, score);
    };
    let strategy = if decision.seat() == seat { mine } else { theirs };
    let chance = strategy.probability(decision, hand.card(decision.seat()));
    let [pass, pay] =
        decision.moves().map(|made| expected_value(hand.after(made), seat, (mine, theirs), score));
    (1.0 - chance) * pass + chance * pay
}

/// The expected chips of each pure way to play a card against one strategy. The indices are the
/// seat, the card, whether to bet and whether to call. The three cards can be optimised separately,
/// so a best response takes the best entry for each seat and card.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Values([[[[f64; 2]; 2]; 3]; 2]);

impl Values {
    pub fn against(theirs: &Strategy) -> Self {
        let value = |seat, card: Card, bets, calls| {
            let mine = Strategy::simple([bets; 3], [calls; 3]);
            let hands = card.others().map(|other| Hand::deal(seat, card, other));
            hands.map(|hand| expected_value(hand, seat, (&mine, theirs), &f64::from) / 2.0).sum()
        };
        let pure = [0.0, 1.0];
        Self([Seat::First, Seat::Second].map(|seat| {
            Card::ALL.map(|card| pure.map(|bets| pure.map(|calls| value(seat, card, bets, calls))))
        }))
    }

    pub fn add(&mut self, other: &Self, weight: f64) {
        let others = other.0.as_flattened().as_flattened().as_flattened();
        let values = self.0.as_flattened_mut().as_flattened_mut().as_flattened_mut();
        values.iter_mut().zip(others).for_each(|(value, other)| *value += weight * other);
    }

    pub fn of(&self, seat: Seat, card: Card, bets: bool, calls: bool) -> f64 {
        self.0[seat as usize][card as usize][usize::from(bets)][usize::from(calls)]
    }

    /// What betting or calling at `decision` gains over checking or folding, with the best play
    /// afterwards. The value is weighted by the probability that the opponent's play leads there.
    pub fn advantage(&self, decision: Decision, card: Card) -> f64 {
        let of = |bets, calls| self.of(decision.seat(), card, bets, calls);
        match decision {
            Decision::Open => of(true, false) - of(false, false).max(of(false, true)),
            Decision::AfterCheck => of(true, false) - of(false, false),
            Decision::AfterBet | Decision::AfterCheckAndBet => of(false, true) - of(false, false),
        }
    }

    pub fn best_response(&self, seat: Seat) -> f64 {
        let best =
            |card: &[[f64; 2]; 2]| card.as_flattened().iter().copied().fold(f64::MIN, f64::max);
        self.0[seat as usize].iter().map(best).sum::<f64>() / 3.0
    }
}

/// For each of the game's twelve situations, whether the best response bets or calls. It is `None`
/// where both moves are equally good.
pub(super) fn best_response(theirs: &Strategy) -> Vec<Option<bool>> {
    let values = Values::against(theirs);
    let advantages = Decision::ALL
        .into_iter()
        .flat_map(|decision| Card::ALL.map(|card| values.advantage(decision, card)));
    advantages.map(|advantage| (advantage.abs() > 1e-9).then_some(advantage > 0.0)).collect()
}

/// The chips that the moves of `seat` lost in a finished hand, compared with the best moves. Each
/// move's loss is an expectation over the cards that the opponent could then have held.
pub(super) fn regret(hand: Hand, seat: Seat, theirs: &Strategy, values: &Values) -> f64 {
    let card = hand.card(seat);
    let bets = |decision| {
        card.others().map(|other| theirs.probability(decision, other)).sum::<f64>() / 2.0
    };
    let (mut so_far, mut regret) = (Hand::deal(seat, card, hand.card(seat.other())), 0.0);
    for (by, made) in hand.moves() {
        let decision = so_far.decision().expect("a move was made here");
        let reach = match decision {
            Decision::Open => 1.0,
            Decision::AfterCheck => 1.0 - bets(Decision::Open),
            Decision::AfterBet => bets(Decision::Open),
            Decision::AfterCheckAndBet => bets(Decision::AfterCheck),
        };
        // A person in the other seat can lead the hand where the strategy never would.
        if by == seat && reach > 0.0 {
            let advantage = values.advantage(decision, card) / reach;
            regret += if made.puts_in_a_chip() { -advantage } else { advantage }.max(0.0);
        }
        so_far = so_far.after(made);
    }
    regret
}

/// The floor and the ceiling against opponents whose weights sum to 1, over hands played in these
/// seats.
pub(super) fn bounds(opponents: impl Iterator<Item = (Strategy, f64)>, seats: &[Seat]) -> Bounds {
    let best = |values: &Values| {
        seats.iter().map(|&seat| values.best_response(seat)).sum::<f64>() / seats.len() as f64
    };
    let mut mixture = Values::default();
    let mut ceiling = 0.0;
    for (strategy, weight) in opponents {
        let values = Values::against(&strategy);
        ceiling += weight * best(&values);
        mixture.add(&values, weight);
    }
    Bounds { floor: best(&mixture), ceiling }
}
