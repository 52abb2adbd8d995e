//! Exact values, by walking the whole game.

use mage_core::{Bounds, Seat};

use super::rules::{Card, Hand, Spot, Strategy};

/// The expectation of `score` over the ways in which `hand` can end, when `seat` plays `mine`.
pub(super) fn expect(
    hand: Hand,
    seat: Seat,
    (mine, theirs): (&Strategy, &Strategy),
    score: &impl Fn(i32) -> f64,
) -> f64 {
    let Some(spot) = hand.spot() else {
        return hand.payoff(seat).map_or(0.0, score);
    };
    let strategy = if spot.seat() == seat { mine } else { theirs };
    let chance = strategy.chance(spot, hand.card(spot.seat()));
    let [pass, pay] =
        spot.moves().map(|made| expect(hand.after(made), seat, (mine, theirs), score));
    (1.0 - chance) * pass + chance * pay
}

/// The chips that each pure way to play a card wins: indexed by seat, card, bets and calls. A player
/// never holds two cards at once, so a best response is the best entry for each seat and card.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Values([[[[f64; 2]; 2]; 3]; 2]);

impl Values {
    pub fn against(theirs: &Strategy) -> Self {
        let value = |seat, card: Card, bets, calls| {
            let mine = Strategy::simple([bets; 3], [calls; 3]);
            let hands = card.others().map(|other| Hand::deal(seat, card, other));
            hands.map(|hand| expect(hand, seat, (&mine, theirs), &f64::from) / 2.0).sum()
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

    /// What putting a chip in at `spot` gains over not doing so, with the best play afterwards. It is
    /// weighted by the chance that the opponent lets the hand come there.
    pub fn edge(&self, spot: Spot, card: Card) -> f64 {
        let of = |bets, calls| self.of(spot.seat(), card, bets, calls);
        match spot {
            Spot::Open => of(true, false) - of(false, false).max(of(false, true)),
            Spot::AfterCheck => of(true, false) - of(false, false),
            Spot::AfterBet | Spot::AfterCheckAndBet => of(false, true) - of(false, false),
        }
    }

    pub fn best_response(&self, seat: Seat) -> f64 {
        let best =
            |card: &[[f64; 2]; 2]| card.as_flattened().iter().copied().fold(f64::MIN, f64::max);
        self.0[seat as usize].iter().map(best).sum::<f64>() / 3.0
    }
}

/// The chips that the moves of `seat` in a finished hand gave up, each in expectation over the cards
/// that the opponent could then have held.
pub(super) fn regret(hand: Hand, seat: Seat, theirs: &Strategy, values: &Values) -> f64 {
    let card = hand.card(seat);
    let bets = |spot| card.others().map(|other| theirs.chance(spot, other)).sum::<f64>() / 2.0;
    let (mut so_far, mut regret) = (Hand::deal(seat, card, hand.card(seat.other())), 0.0);
    for (by, made) in hand.moves() {
        let spot = so_far.spot().expect("a move was made here");
        let reach = match spot {
            Spot::Open => 1.0,
            Spot::AfterCheck => 1.0 - bets(Spot::Open),
            Spot::AfterBet => bets(Spot::Open),
            Spot::AfterCheckAndBet => bets(Spot::AfterCheck),
        };
        // A person in the other seat can lead the hand where the strategy never would.
        if by == seat && reach > 0.0 {
            let edge = values.edge(spot, card) / reach;
            regret += if made.puts_in_a_chip() { -edge } else { edge }.max(0.0);
        }
        so_far = so_far.after(made);
    }
    regret
}

/// The bounds against opponents whose weights sum to 1, over hands played in these seats.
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
