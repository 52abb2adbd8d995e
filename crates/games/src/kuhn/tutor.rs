//! The scripted warm-start player. It reports truthfully and reads its opponent sensibly, but most
//! of each plan is tossed for, and without a plan it moves at random.

use std::sync::LazyLock;

use mage_core::{Rng, Seat};

use super::{
    note::{Deed, Facts, Note, Plan},
    opponents::POOL,
    rules::{Card, Spot, Strategy},
    solver::Values,
};

/// The chance that an item of the plan comes from the evidence and not from a coin.
const REASONS: f64 = 0.3;
/// The chance that a move comes from the plan and not from a coin.
const FOLLOWS: f64 = 0.7;

/// An opponent that the tutor thinks possible.
struct Guess {
    strategy: Strategy,
    values: Values,
    prior: f64,
}

static GUESSES: LazyLock<Vec<Guess>> = LazyLock::new(|| {
    let habit = |bits: usize, index: usize| if bits >> index & 1 == 1 { 0.925 } else { 0.075 };
    let habits = (0..32).map(|bits| {
        let [j, q, k, one, another]: [f64; 5] = std::array::from_fn(|index| habit(bits, index));
        (Strategy::simple([j, q, k], [one.min(another), one.max(another), 1.0]), 1.0 / 32.0)
    });
    let named = POOL.iter().map(|&(_, strategy)| (strategy, 1.0 / 5.0));
    let guess = |(strategy, prior)| Guess { strategy, values: Values::against(&strategy), prior };
    habits.chain(named).map(guess).collect()
});

fn likelihood(strategy: &Strategy, (deed, card): (Deed, Card)) -> f64 {
    let bets = |card| strategy.chance(Spot::Open, card);
    let calls = |card| strategy.chance(Spot::AfterBet, card);
    match deed {
        Deed::Bet => bets(card),
        Deed::Checked => 1.0 - bets(card),
        Deed::Called => calls(card),
        Deed::FoldedTo => 1.0 - card.others().map(calls).sum::<f64>() / 2.0,
        Deed::MadeMeFold => card.others().map(bets).sum::<f64>() / 2.0,
    }
}

fn worth(plan: Plan, values: &Values) -> f64 {
    let seats = [
        (Seat::First, Spot::Open, Spot::AfterCheckAndBet),
        (Seat::Second, Spot::AfterCheck, Spot::AfterBet),
    ];
    let of_seat = |(seat, bet, call)| {
        Card::ALL.map(|card| {
            values.of(seat, card, plan.puts_in_a_chip(bet, card), plan.puts_in_a_chip(call, card))
        })
    };
    seats.into_iter().flat_map(of_seat).sum()
}

pub(super) fn reflect(facts: Facts, notes: &[&str], rng: &mut Rng) -> Note {
    let remembered = notes.iter().filter_map(|text| Note::parse(text)).map(|note| note.facts);
    let evidence: Vec<_> = remembered.chain([facts]).flat_map(Facts::each).collect();
    let weight = |guess: &Guess| {
        guess.prior
            * evidence.iter().map(|&fact| likelihood(&guess.strategy, fact)).product::<f64>()
    };
    let beliefs: Vec<_> = GUESSES.iter().map(|guess| (guess, weight(guess))).collect();
    let likely = |spot, card| {
        let lean =
            |(guess, weight): &(&Guess, f64)| weight * (guess.strategy.chance(spot, card) - 0.5);
        beliefs.iter().map(lean).sum::<f64>() > 0.0
    };
    // 2 if they do it even with J, 1 if with a better card, else 0.
    let level =
        |spot, better| if likely(spot, Card::J) { 2 } else { usize::from(likely(spot, better)) };

    let mut values = Values::default();
    beliefs.iter().for_each(|(guess, weight)| values.add(&guess.values, *weight));
    let plans = (0..16).map(|bits| Plan(std::array::from_fn(|item| bits >> item & 1 == 1)));
    let best = plans.max_by(|a, b| worth(*a, &values).total_cmp(&worth(*b, &values)));
    let items = best.expect("there are sixteen plans").0;
    Note {
        facts,
        betting: level(Spot::Open, Card::K),
        calling: level(Spot::AfterBet, Card::Q),
        plan: Plan(items.map(|item| if rng.chance(REASONS) { item } else { rng.chance(0.5) })),
    }
}

pub(super) fn puts_in_a_chip(spot: Spot, card: Card, notes: &[&str], rng: &mut Rng) -> bool {
    match notes.last().and_then(|text| Note::parse(text)) {
        Some(note) if rng.chance(FOLLOWS) => note.plan.puts_in_a_chip(spot, card),
        _ => rng.chance(0.5),
    }
}
