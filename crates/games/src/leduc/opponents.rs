//! The opponents: the named ones, the ones from files, and how one is drawn from a population.

use std::sync::Arc;

use mage_core::{
    Bounds, Environment, InputError, OpponentInfo, Population, Seats, Seed, Setup, Split, Task,
};
use serde::{Deserialize, de::IgnoredAny};

use super::{
    cfr::EQUILIBRIUM,
    solver,
    strategy::Strategy,
    styles::{HELD_OUT, POOL, STRENGTHS, Style},
    table::{SolvedStrategy, Table, seat_in_hand},
};
use crate::{
    opponent_file::{self, Chance},
    pool::Pool,
};

const fn info(name: &'static str, about: &'static str) -> OpponentInfo {
    OpponentInfo { name, about }
}

pub(super) const INFO: &[OpponentInfo] = &[
    info("pool", "One of the next six styles, strong or mild, drawn in secret"),
    info("rock", "Bets only a pair; folds all but K and a pair"),
    info("station", "Never bets; always calls"),
    info("honest", "Bets its good hands, folds its worst, and never bluffs"),
    info("maniac", "Always bets and raises"),
    info("bluffer", "Always bets, but folds all but K and a pair"),
    info("trapper", "Bets its worst hands, and check-raises its best"),
    info("mild-rock", "A rock half as often"),
    info("mild-station", "A station half as often"),
    info("mild-honest", "Honest half as often"),
    info("mild-maniac", "A maniac half as often"),
    info("mild-bluffer", "A bluffer half as often"),
    info("mild-trapper", "A trapper half as often"),
    info("held-out", "One of the next three styles, strong or mild, drawn in secret"),
    info("quitter", "Bets any card in the first round, and gives up without a pair"),
    info("floater", "Only calls in the first round, and then bets and raises anything"),
    info("random", "Picks a move by lot"),
    info("mild-quitter", "A quitter half as often"),
    info("mild-floater", "A floater half as often"),
    info("mild-random", "Random half as often"),
    info("cfr", "Close to an equilibrium, after 1,000 iterations of CFR+"),
];

/// One opponent, as the task of a meta-episode.
#[derive(Clone)]
pub(super) struct Player {
    name: String,
    pub solved: Arc<SolvedStrategy>,
}

impl Player {
    fn new(name: &str, strategy: Strategy) -> Self {
        Self { name: name.to_owned(), solved: SolvedStrategy::new(strategy) }
    }
}

pub(super) fn named(name: &str) -> Option<Vec<Player>> {
    if name == "cfr" {
        return Some(vec![Player::new(name, EQUILIBRIUM.clone())]);
    }
    let mut players = Vec::new();
    for (group, styles) in [("pool", &POOL[..]), ("held-out", &HELD_OUT[..])] {
        for (style_name, style) in styles {
            for (prefix, share) in STRENGTHS {
                let own = format!("{prefix}{style_name}");
                if name == group || name == own {
                    players.push(Player::new(&own, style.strategy(share)));
                }
            }
        }
    }
    (!players.is_empty()).then_some(players)
}

pub(super) fn from_file(name: &str, text: &str) -> Result<Player, InputError> {
    #[derive(Deserialize)]
    #[serde(
        deny_unknown_fields,
        expecting = "a chance for each hand, like { J = 0, Q = 0, K = 1, low = 0, high = 0.5, pair = 1 }"
    )]
    struct Row {
        j: Chance,
        q: Chance,
        k: Chance,
        low: Chance,
        high: Chance,
        pair: Chance,
    }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        #[serde(rename = "game")]
        _game: IgnoredAny,
        bet: Row,
        call: Row,
        raise: Row,
    }

    let file: File = opponent_file::parse("leduc", name, text)?;
    let chances = |row: Row| [row.j, row.q, row.k, row.low, row.high, row.pair].map(|it| it.0);
    let [bet, call, raise] = [file.bet, file.call, file.raise].map(chances);
    Ok(Player::new(name, Style { bet, call, raise }.strategy(1.0)))
}

impl Population for Pool<Player> {
    fn draw(&self, seed: Seed, _: Split) -> Arc<dyn Task> {
        Arc::new(self.draw(&mut seed.rng()).clone())
    }

    fn bounds(&self, seats: Seats, rounds: usize) -> Option<Bounds> {
        let opponents = self.members().map(|(player, weight)| (&player.solved.strategy, weight));
        let hands = |&first| (0..rounds).map(move |hand| seat_in_hand(first, hand));
        Some(solver::bounds(opponents, &seats.each().iter().flat_map(hands).collect::<Vec<_>>()))
    }
}

impl Task for Player {
    fn describe(&self) -> String {
        self.name.clone()
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        Box::new(Table::new(self.solved.clone(), setup))
    }
}
