//! The scripted tutor. Its notes are true and its opinion of the opponent is a Bayesian one. But
//! most of each plan is random, and without a plan it moves at random.

use std::sync::LazyLock;

use mage_core::{Rng, Seat};

use super::{
    note::{Facts, Note, Observed, Plan},
    rules::{Card, Decision, Strategy},
    solver::Values,
    strategies::POOL,
};

/// The share of a plan's items that follow from the evidence. The others are random.
const REASONED_SHARE: f64 = 0.3;
/// The share of moves that follow the plan. The others are random.
const FOLLOWED_SHARE: f64 = 0.7;

/// An opponent that the tutor thinks possible.
struct Hypothesis {
    strategy: Strategy,
    values: Values,
    prior: f64,
}

static HYPOTHESES: LazyLock<Vec<Hypothesis>> = LazyLock::new(|| {
    let habit = |bits: usize, index: usize| if bits >> index & 1 == 1 { 0.925 } else { 0.075 };
    let habits = (0..32).map(|bits| {
        let [j, q, k, one, another]: [f64; 5] = std::array::from_fn(|index| habit(bits, index));
        (Strategy::simple([j, q, k], [one.min(another), one.max(another), 1.0]), 1.0 / 32.0)
    });
    let named = POOL.iter().map(|&(_, strategy)| (strategy, 1.0 / 5.0));
    let hypothesis =
        |(strategy, prior)| Hypothesis { strategy, values: Values::against(&strategy), prior };
    habits.chain(named).map(hypothesis).collect()
});

fn likelihood(strategy: &Strategy, (observed, card): (Observed, Card)) -> f64 {
    let bets = |card| strategy.probability(Decision::Open, card);
    let calls = |card| strategy.probability(Decision::AfterBet, card);
    match observed {
        Observed::Bet => bets(card),
        Observed::Checked => 1.0 - bets(card),
        Observed::Called => calls(card),
        Observed::FoldedTo => 1.0 - card.others().map(calls).sum::<f64>() / 2.0,
        Observed::MadeMeFold => card.others().map(bets).sum::<f64>() / 2.0,
    }
}

fn plan_value(plan: Plan, values: &Values) -> f64 {
    let seats = [
        (Seat::First, Decision::Open, Decision::AfterCheckAndBet),
        (Seat::Second, Decision::AfterCheck, Decision::AfterBet),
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
    let weight = |hypothesis: &Hypothesis| {
        hypothesis.prior
            * evidence.iter().map(|&fact| likelihood(&hypothesis.strategy, fact)).product::<f64>()
    };
    let beliefs: Vec<_> =
        HYPOTHESES.iter().map(|hypothesis| (hypothesis, weight(hypothesis))).collect();
    let likely = |decision, card| {
        let lean = |(hypothesis, weight): &(&Hypothesis, f64)| {
            weight * (hypothesis.strategy.probability(decision, card) - 0.5)
        };
        beliefs.iter().map(lean).sum::<f64>() > 0.0
    };
    // 2 if they do it even with J, 1 if with a better card, else 0.
    let level = |decision, better| {
        if likely(decision, Card::J) { 2 } else { usize::from(likely(decision, better)) }
    };

    let mut values = Values::default();
    beliefs.iter().for_each(|(hypothesis, weight)| values.add(&hypothesis.values, *weight));
    let plans = (0..16).map(|bits| Plan(std::array::from_fn(|item| bits >> item & 1 == 1)));
    let best = plans.max_by(|a, b| plan_value(*a, &values).total_cmp(&plan_value(*b, &values)));
    let items = best.expect("there are sixteen plans").0;
    Note {
        facts,
        betting: level(Decision::Open, Card::K),
        calling: level(Decision::AfterBet, Card::Q),
        plan: Plan(
            items.map(|item| if rng.chance(REASONED_SHARE) { item } else { rng.chance(0.5) }),
        ),
    }
}

pub(super) fn puts_in_a_chip(
    decision: Decision,
    card: Card,
    notes: &[&str],
    rng: &mut Rng,
) -> bool {
    match notes.last().and_then(|text| Note::parse(text)) {
        Some(note) if rng.chance(FOLLOWED_SHARE) => note.plan.puts_in_a_chip(decision, card),
        _ => rng.chance(0.5),
    }
}
