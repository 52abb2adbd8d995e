//! Who sits in the other seat.

use std::sync::Arc;

use mage_core::{
    Bounds, Environment, InputError, OpponentInfo, Population, Rng, Seat, Seats, Seed, Setup,
    Split, Task,
};
use serde::{Deserialize, de::IgnoredAny};

use super::{
    Match,
    board::{Board, Cell},
    mcts,
    solver::{self, Probabilities},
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

/// The ceiling over secret orders is an average over this many, which leaves an error near 0.004.
const ORDERS_SAMPLE: usize = 10_000;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "Vec<i64>")]
pub(super) struct Order([Cell; 9]);

impl TryFrom<Vec<i64>> for Order {
    type Error = &'static str;

    fn try_from(numbers: Vec<i64>) -> Result<Self, Self::Error> {
        if numbers.len() != 9 || !(1..=9).all(|number| numbers.contains(&number)) {
            return Err("the preference must list each of the cells 1 to 9 once");
        }
        Ok(Self(std::array::from_fn(|rank| Cell::ALL[numbers[rank] as usize - 1])))
    }
}

impl Order {
    fn shuffled(rng: &mut Rng) -> Self {
        let mut cells = Cell::ALL;
        rng.shuffle(&mut cells);
        Self(cells)
    }

    /// The orders are split by their content: a tenth each for validation and testing.
    pub fn draw(rng: &mut Rng, split: Split) -> Self {
        loop {
            let order = Self::shuffled(rng);
            let hash = order.0.iter().fold(Seed(0), |hash, cell| hash.nth(cell.index()));
            if let (Split::Test | Split::Ood, 0) | (Split::Validation, 1) | (Split::Train, 2..) =
                (split, hash.0 % 10)
            {
                return order;
            }
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Style {
    /// Wins, else blocks, each with its chance; else follows its order, or picks uniformly.
    Tactics {
        win: f64,
        block: f64,
        order: Option<Order>,
    },
    /// A weight for the centre, an edge and a corner.
    Weighted([f64; 3]),
    Minimax,
    Mcts(usize),
}

fn normalised(board: Board, weight: impl Fn(Cell) -> f64) -> Probabilities {
    let weights =
        Cell::ALL.map(|cell| if board.owner(cell).is_none() { weight(cell) } else { 0.0 });
    let total: f64 = weights.iter().sum();
    weights.map(|weight| weight / total)
}

impl Style {
    /// The odds of its next move; a search has none that can be written down.
    pub fn probabilities(&self, board: Board) -> Option<Probabilities> {
        Some(match *self {
            Self::Mcts(_) => return None,
            Self::Minimax => normalised(board, |cell| solver::is_perfect(board, cell).into()),
            Self::Weighted(weights) => normalised(board, |cell| weights[cell.steps_from_centre()]),
            Self::Tactics { win, block, order } => {
                let me = board.to_move();
                let rules: [(f64, Vec<Cell>); 3] = [
                    (win, board.wins_in_one(me).collect()),
                    (block, board.wins_in_one(me.other()).collect()),
                    (1.0, board.free().collect()),
                ];
                let (mut probabilities, mut left) = ([0.0; 9], 1.0);
                for (chance, mut cells) in rules.into_iter().filter(|(_, cells)| !cells.is_empty())
                {
                    if let Some(Order(order)) = order {
                        cells =
                            order.into_iter().filter(|cell| cells.contains(cell)).take(1).collect();
                    }
                    cells.iter().for_each(|cell| {
                        probabilities[cell.index()] += left * chance / cells.len() as f64
                    });
                    left *= 1.0 - chance;
                }
                probabilities
            }
        })
    }

    pub fn choose(&self, board: Board, rng: &mut Rng) -> Cell {
        match (self, self.probabilities(board)) {
            (Self::Mcts(simulations), _) => mcts::choose(board, *simulations, rng),
            (_, probabilities) => Cell::ALL[rng.weighted(&probabilities.unwrap_or_default())],
        }
    }

    fn with_order(self, order: Order) -> Self {
        match self {
            Self::Tactics { win, block, .. } => Self::Tactics { win, block, order: Some(order) },
            other => other,
        }
    }

    fn best_response(&self, seats: &[Seat]) -> f64 {
        let probabilities = |board| self.probabilities(board).unwrap_or_default();
        let values =
            seats.iter().map(|&seat| solver::best_response(seat, &probabilities, &f64::from));
        values.sum::<f64>() / seats.len() as f64
    }
}

#[derive(Clone)]
pub(super) struct Player {
    name: String,
    pub style: Style,
    /// Whether an order of cells is still to be drawn for it.
    secret_order: bool,
}

pub(super) fn named(name: &str) -> Option<Vec<Player>> {
    let tactics = |chance| Style::Tactics { win: chance, block: chance, order: None };
    let pull = |distance: f64| (1.0 + distance).powi(-2);
    let diagonal = std::f64::consts::SQRT_2;
    let style = match name {
        "random" | "preference" => tactics(0.0),
        "habits" => tactics(1.0),
        "centre" | "center" => Style::Weighted([0.0, 1.0, diagonal].map(pull)),
        "corners" => Style::Weighted([diagonal, 1.0, 0.0].map(pull)),
        "minimax" => Style::Minimax,
        _ => {
            let simulations = name.strip_prefix("mcts-")?.parse().ok();
            Style::Mcts(simulations.filter(|count| (2..=100_000).contains(count))?)
        }
    };
    let secret_order = matches!(name, "habits" | "preference");
    Some(vec![Player { name: name.to_owned(), style, secret_order }])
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
    let style = Style::Tactics { win: file.win.0, block: file.block.0, order: file.preference };
    Ok(Player { name: name.to_owned(), style, secret_order: false })
}

impl Population for Pool<Player> {
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task> {
        let mut rng = seed.rng();
        let mut player = self.draw(&mut rng).clone();
        if player.secret_order {
            let order = Order::draw(&mut rng, split);
            let cells = order.0.map(|cell| cell.to_string()).join(" ");
            player.name = format!("{} (order {cells})", player.name);
            player.style = player.style.with_order(order);
        }
        Arc::new(player)
    }

    fn bounds(&self, seats: Seats, _: usize) -> Option<Bounds> {
        let [(player, _)] = self.members().collect::<Vec<_>>()[..] else { return None };
        player.style.probabilities(Board::default())?;
        // That a cell came first among the free ones says nothing of the order of the rest. So
        // within one game a secret order looks exactly like a uniform choice.
        let floor = player.style.best_response(seats.each());
        if !player.secret_order {
            return Some(Bounds { floor, ceiling: floor });
        }
        let mut rng = Seed(0).named("bounds").rng();
        let known =
            |_| player.style.with_order(Order::shuffled(&mut rng)).best_response(seats.each());
        let ceiling = (0..ORDERS_SAMPLE).map(known).sum::<f64>() / ORDERS_SAMPLE as f64;
        Some(Bounds { floor, ceiling })
    }
}

impl Task for Player {
    fn describe(&self) -> String {
        self.name.clone()
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        Box::new(Match::new(self.style, setup))
    }

    fn family(&self) -> String {
        pool::family(&self.name)
    }

    fn ceiling(&self, seat: Seat) -> Option<f64> {
        self.style.probabilities(Board::default()).map(|_| self.style.best_response(&[seat]))
    }
}
