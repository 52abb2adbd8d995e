//! The opponents: the named ones, the ones from files, and how one is drawn from a population.

use std::sync::Arc;

use mage_core::{
    Bounds, Environment, InputError, OpponentInfo, Population, Seat, Seats, Seed, Setup, Split,
    Task,
};
use serde::{Deserialize, de::IgnoredAny};

use super::{
    board::Board,
    episode::Match,
    strategy::{Order, Strategy},
};
use crate::{
    opponent_file::{self, Chance},
    pool::{self, Pool},
};

pub(super) const INFO: &[OpponentInfo] = &[
    OpponentInfo {
        name: "habits",
        about: "Wins and blocks; otherwise follows a secret order of cells",
    },
    OpponentInfo { name: "random", about: "Takes any free cell" },
    OpponentInfo { name: "preference", about: "Follows a secret order of cells, whatever happens" },
    OpponentInfo { name: "centre", about: "Random, but drawn to the centre" },
    OpponentInfo { name: "corners", about: "Random, but drawn to the corners" },
    OpponentInfo { name: "mcts-100", about: "Tree search with 100 simulations a move" },
    OpponentInfo { name: "mcts-1000", about: "Tree search with 1,000 simulations a move" },
    OpponentInfo { name: "minimax", about: "Perfect play: it cannot be beaten" },
];

/// The ceiling against secret orders is averaged over this many orders, which leaves an error near
/// 0.004.
const ORDERS_SAMPLE: usize = 10_000;

/// One opponent, as the task of a meta-episode.
#[derive(Clone)]
pub(super) struct Player {
    name: String,
    pub strategy: Strategy,
    /// Whether each meta-episode draws a new order of cells for this player.
    secret_order: bool,
}

pub(super) fn named(name: &str) -> Option<Vec<Player>> {
    let tactics = |chance| Strategy::Tactics { win: chance, block: chance, order: None };
    let pull = |distance: f64| (1.0 + distance).powi(-2);
    let diagonal = std::f64::consts::SQRT_2;
    let strategy = match name {
        "random" | "preference" => tactics(0.0),
        "habits" => tactics(1.0),
        "centre" | "center" => Strategy::Weighted([0.0, 1.0, diagonal].map(pull)),
        "corners" => Strategy::Weighted([diagonal, 1.0, 0.0].map(pull)),
        "minimax" => Strategy::Minimax,
        _ => {
            let simulations = name.strip_prefix("mcts-")?.parse().ok();
            Strategy::Mcts(simulations.filter(|count| (2..=100_000).contains(count))?)
        }
    };
    let secret_order = matches!(name, "habits" | "preference");
    Some(vec![Player { name: name.to_owned(), strategy, secret_order }])
}

pub(super) fn from_file(name: &str, text: &str) -> Result<Player, InputError> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        #[serde(rename = "game")]
        _game: IgnoredAny,
        win: Chance,
        block: Chance,
        preference: Option<Order>,
    }

    let file: File = opponent_file::parse("tictactoe", name, text)?;
    let strategy =
        Strategy::Tactics { win: file.win.0, block: file.block.0, order: file.preference };
    Ok(Player { name: name.to_owned(), strategy, secret_order: false })
}

impl Population for Pool<Player> {
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task> {
        let mut rng = seed.rng();
        let mut player = self.draw(&mut rng).clone();
        if player.secret_order {
            let order = Order::draw(&mut rng, split);
            let cells = order.0.map(|cell| cell.to_string()).join(" ");
            player.name = format!("{} (order {cells})", player.name);
            player.strategy = player.strategy.with_order(order);
        }
        Arc::new(player)
    }

    fn bounds(&self, seats: Seats, _: usize) -> Option<Bounds> {
        let [(player, _)] = self.members().collect::<Vec<_>>()[..] else { return None };
        player.strategy.probabilities(Board::default())?;
        // Seeing which free cell comes first says nothing about the order of the other cells. So
        // within one game a secret order looks exactly like a uniform choice.
        let floor = player.strategy.best_response(seats.each());
        if !player.secret_order {
            return Some(Bounds { floor, ceiling: floor });
        }
        let mut rng = Seed(0).named("bounds").rng();
        let known =
            |_| player.strategy.with_order(Order::shuffled(&mut rng)).best_response(seats.each());
        let ceiling = (0..ORDERS_SAMPLE).map(known).sum::<f64>() / ORDERS_SAMPLE as f64;
        Some(Bounds { floor, ceiling })
    }
}

impl Task for Player {
    fn describe(&self) -> String {
        self.name.clone()
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        Box::new(Match::new(self.strategy, setup))
    }

    fn family(&self) -> String {
        pool::family(&self.name)
    }

    fn ceiling(&self, seat: Seat) -> Option<f64> {
        self.strategy.probabilities(Board::default()).map(|_| self.strategy.best_response(&[seat]))
    }
}
