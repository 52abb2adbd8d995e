//! The named opponents, and how one is drawn from a population.

use std::sync::Arc;

use mage_core::{
    Bounds, Environment, InputError, OpponentInfo, Population, Rng, Seats, Seed, Setup, Split, Task,
};

use super::{
    habits::Habits,
    learners::{Counter, Strategist},
    patterns::{Bias, Cycle, Reply},
    people::Quirk,
    player::{Changer, Noisy, Player, Random, Wary},
    table::Table,
};
use crate::pool::Pool;

pub(super) const INFO: &[OpponentInfo] = &[
    OpponentInfo { name: "pool", about: "Any of the others but people, drawn in secret" },
    OpponentInfo { name: "bias", about: "Favours or avoids one throw" },
    OpponentInfo { name: "cycle", about: "Repeats a sequence of up to six throws" },
    OpponentInfo { name: "reply", about: "Answers the last throws by a fixed rule" },
    OpponentInfo { name: "habits", about: "Tends to stay or shift after a win, a loss or a tie" },
    OpponentInfo { name: "changer", about: "Changes its style in time, or when it is losing" },
    OpponentInfo { name: "counter", about: "Counts the throws, and answers the totals" },
    OpponentInfo { name: "markov", about: "Learns what you throw after the last few rounds" },
    OpponentInfo { name: "strategist", about: "Runs many predictors, and follows the best" },
    OpponentInfo { name: "random", about: "An equilibrium: it cannot be exploited" },
    OpponentInfo { name: "people", about: "Has a human quirk that training never shows" },
];

/// Draws one player of a family.
type Family = fn(&mut Rng) -> Box<dyn Player>;

/// The families, each with its number of shares in `pool`.
const FAMILIES: [(&str, usize, Family); 10] = [
    ("bias", 2, |rng| Box::new(Bias::draw(rng))),
    ("cycle", 1, |rng| sometimes_noisy(Cycle::draw(rng), rng)),
    ("reply", 3, |rng| Box::new(Reply::draw(rng))),
    ("habits", 2, |rng| Box::new(Habits::draw(rng))),
    ("changer", 1, changer),
    ("counter", 3, |rng| sometimes_noisy(Counter::draw_plain(rng), rng)),
    ("markov", 3, |rng| sometimes_wary(Counter::draw_markov(rng), rng)),
    ("strategist", 4, |rng| sometimes_wary(Strategist::draw(rng), rng)),
    ("random", 1, |_| Box::new(Random)),
    ("people", 0, person),
];

/// A changer's styles come from this many of the first families.
const FIXED_FAMILIES: usize = 4;

fn sometimes_noisy(player: impl Player + 'static, rng: &mut Rng) -> Box<dyn Player> {
    Box::new(Noisy { player: Box::new(player), noise: (rng.unit() - 0.5).max(0.0) })
}

fn sometimes_wary(player: impl Player + 'static, rng: &mut Rng) -> Box<dyn Player> {
    match rng.chance(0.25) {
        true => Box::new(Wary { player: Box::new(player), limit: 10 + rng.below(50) as i32 }),
        false => Box::new(player),
    }
}

fn changer(rng: &mut Rng) -> Box<dyn Player> {
    let mut styles = Vec::from_iter((0..3).map(|_| rng.pick(&FAMILIES[..FIXED_FAMILIES]).2(rng)));
    if rng.chance(0.3) {
        styles[1] = Box::new(Strategist::draw(rng));
    }
    Box::new(Changer::new(styles, 20 + rng.below(130), rng.pick(&[5, 15, i32::MAX])))
}

fn person(rng: &mut Rng) -> Box<dyn Player> {
    Box::new(Noisy { player: Box::new(rng.pick(&Quirk::ALL)), noise: 0.2 + 0.3 * rng.unit() })
}

/// A member of a population.
#[derive(Clone)]
pub(super) enum Kind {
    Family(&'static str, Family),
    File(String, Habits),
}

pub(super) fn named(wanted: &str) -> Option<Vec<Kind>> {
    let members = |(name, shares, family)| {
        let count = if wanted == "pool" { shares } else { usize::from(name == wanted) };
        vec![Kind::Family(name, family); count]
    };
    Some(Vec::from_iter(FAMILIES.into_iter().flat_map(members))).filter(|kinds| !kinds.is_empty())
}

pub(super) fn from_file(name: &str, text: &str) -> Result<Kind, InputError> {
    Ok(Kind::File(name.to_owned(), Habits::from_file(name, text)?))
}

impl Population for Pool<Kind> {
    fn draw(&self, seed: Seed, _: Split) -> Arc<dyn Task> {
        Arc::new(Drawn { kind: self.draw(&mut seed.rng()).clone(), seed: seed.named("player") })
    }

    /// A best response to an opponent who learns cannot be computed.
    fn bounds(&self, _: Seats, _: usize) -> Option<Bounds> {
        None
    }
}

/// One opponent, as the task of a match. The seed decides which of its family it is.
struct Drawn {
    kind: Kind,
    seed: Seed,
}

impl Task for Drawn {
    fn describe(&self) -> String {
        match &self.kind {
            Kind::Family(name, _) if *name != "random" => format!("{name} ({:016x})", self.seed.0),
            _ => self.family(),
        }
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        let player = match self.kind {
            Kind::Family(_, family) => family(&mut self.seed.rng()),
            Kind::File(_, habits) => Box::new(habits),
        };
        Box::new(Table::new(player, setup))
    }

    fn family(&self) -> String {
        match &self.kind {
            Kind::Family(name, _) => (*name).to_owned(),
            Kind::File(name, _) => name.clone(),
        }
    }
}
