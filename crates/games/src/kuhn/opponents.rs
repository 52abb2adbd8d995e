//! The opponents: the named ones, the ones from files, and how one is drawn from a population.

use std::sync::Arc;

use mage_core::{
    Bounds, Environment, InputError, OpponentInfo, Population, Rng, Seats, Seed, Setup, Split, Task,
};
use serde::{Deserialize, de::IgnoredAny};

use super::{
    cfr,
    rules::Strategy,
    solver,
    strategies::{NASH, POOL},
    table::{Table, seat_in_hand},
};
use crate::{
    opponent_file::{self, Chance},
    pool::{self, Pool},
};

pub(super) const INFO: &[OpponentInfo] = &[
    OpponentInfo {
        name: "pool",
        about: "Conservative, aggressive, balanced, station or random, drawn in secret",
    },
    OpponentInfo { name: "conservative", about: "Bets and calls with K only" },
    OpponentInfo { name: "aggressive", about: "Always bets; calls with Q or K" },
    OpponentInfo { name: "balanced", about: "Bets with Q or K; calls with K only" },
    OpponentInfo { name: "station", about: "Never bets; always calls" },
    OpponentInfo { name: "random", about: "Tosses a coin" },
    OpponentInfo { name: "habits", about: "A new player with strong habits, drawn in secret" },
    OpponentInfo { name: "nash", about: "An equilibrium: it cannot be exploited" },
    OpponentInfo { name: "cfr", about: "Close to an equilibrium, after 1,000 rounds of CFR" },
    OpponentInfo {
        name: "changer",
        about: "One of the pool in the first episode, and another ever after",
    },
];

/// The bounds of `habits` are averages over this many draws, which leaves an error near 0.001.
const HABITS_SAMPLE: usize = 20_000;

/// One opponent, as the task of a meta-episode.
#[derive(Clone)]
pub(super) struct Player {
    name: String,
    strategy: Strategy,
    /// The strategy for the first episode, if it differs from `strategy`.
    opening: Option<&'static Strategy>,
}

impl Player {
    pub fn new(name: &str, strategy: Strategy) -> Self {
        Self { name: name.to_owned(), strategy, opening: None }
    }
}

/// A member of a population: a fixed player, or `habits`, from which a new player is drawn each
/// time.
pub(super) enum Kind {
    Fixed(Player),
    Habits,
}

fn fixed(name: &str, strategy: Strategy) -> Kind {
    Kind::Fixed(Player::new(name, strategy))
}

pub(super) fn named(name: &str) -> Option<Vec<Kind>> {
    Some(match name {
        "pool" => POOL.iter().map(|&(name, strategy)| fixed(name, strategy)).collect(),
        "habits" => vec![Kind::Habits],
        "changer" => {
            let pairs = POOL.iter().flat_map(|first| POOL.iter().map(move |then| (first, then)));
            let changer = |(first, then): (&'static (&str, Strategy), &(&str, Strategy))| {
                let player =
                    Player::new(&format!("changer ({}, then {})", first.0, then.0), then.1);
                Kind::Fixed(Player { opening: Some(&first.1), ..player })
            };
            pairs.filter(|(first, then)| first != then).map(changer).collect()
        }
        "nash" => vec![fixed(name, NASH)],
        "cfr" => vec![fixed(name, cfr::average_strategy(1000))],
        _ => vec![fixed(name, POOL.iter().find(|(known, _)| *known == name)?.1)],
    })
}

pub(super) fn from_file(name: &str, text: &str) -> Result<Kind, InputError> {
    #[derive(Deserialize)]
    #[serde(
        deny_unknown_fields,
        expecting = "a chance for each card, like { J = 0.2, Q = 0, K = 1 }"
    )]
    struct ByCard {
        j: Chance,
        q: Chance,
        k: Chance,
    }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        #[serde(rename = "game")]
        _game: IgnoredAny,
        bet: ByCard,
        call: ByCard,
    }

    let file: File = opponent_file::parse("kuhn", name, text)?;
    let [bet, call] = [file.bet, file.call].map(|by| [by.j.0, by.q.0, by.k.0]);
    Ok(fixed(name, Strategy::simple(bet, call)))
}

/// Draws a `habits` player. Each probability is within 0.15 of 0 or of 1. The player always calls
/// with K, and calls with J no more often than with Q.
fn draw_habits(rng: &mut Rng) -> Strategy {
    let mut habit = || {
        let slip = 0.15 * rng.unit();
        if rng.chance(0.5) { slip } else { 1.0 - slip }
    };
    let bet = [habit(), habit(), habit()];
    let (one, another) = (habit(), habit());
    Strategy::simple(bet, [one.min(another), one.max(another), 1.0])
}

impl Population for Pool<Kind> {
    /// Habits are drawn from a continuum, so no two splits ever share an opponent of that kind.
    fn draw(&self, seed: Seed, _: Split) -> Arc<dyn Task> {
        let mut rng = seed.rng();
        Arc::new(match self.draw(&mut rng) {
            Kind::Fixed(player) => player.clone(),
            Kind::Habits => {
                let strategy = draw_habits(&mut rng);
                let [bet, _, call, _] = strategy.0;
                Player::new(&format!("habits (bets J, Q, K {bet:.2?}, calls {call:.2?})"), strategy)
            }
        })
    }

    fn bounds(&self, seats: Seats, rounds: usize) -> Option<Bounds> {
        let mut rng = Seed(0).named("bounds").rng();
        let opponents = self.members().flat_map(|(kind, weight)| match kind {
            Kind::Fixed(player) => vec![(player.strategy, weight)],
            Kind::Habits => (0..HABITS_SAMPLE)
                .map(|_| (draw_habits(&mut rng), weight / HABITS_SAMPLE as f64))
                .collect(),
        });
        let hands = |&first| (0..rounds).map(move |hand| seat_in_hand(first, hand));
        Some(solver::bounds(opponents, &seats.each().iter().flat_map(hands).collect::<Vec<_>>()))
    }
}

impl Task for Player {
    fn describe(&self) -> String {
        self.name.clone()
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        let opening = self.opening.filter(|_| setup.episode == 0);
        Box::new(Table::new(*opening.unwrap_or(&self.strategy), setup))
    }

    fn family(&self) -> String {
        pool::family(&self.name)
    }
}
