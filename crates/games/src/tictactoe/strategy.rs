//! The ways in which a scripted opponent chooses its moves.

use mage_core::{Rng, Seat, Seed, Split};
use serde::Deserialize;

use super::{
    board::{Board, Cell},
    mcts,
    solver::{self, Probabilities},
};

/// The nine cells, from the most preferred to the least.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "Vec<i64>")]
pub(super) struct Order(pub [Cell; 9]);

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
    pub fn shuffled(rng: &mut Rng) -> Self {
        let mut cells = Cell::ALL;
        rng.shuffle(&mut cells);
        Self(cells)
    }

    /// Draws an order of this split. A hash of the order decides its split: a tenth of all orders
    /// is for validation, and a tenth for testing.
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
pub(super) enum Strategy {
    /// Completes a line with probability `win`, and otherwise blocks one with probability `block`.
    /// Failing both, it follows its order, or picks uniformly if it has none.
    Tactics {
        win: f64,
        block: f64,
        order: Option<Order>,
    },
    /// Picks at random, with one weight each for the centre, an edge and a corner.
    Weighted([f64; 3]),
    Minimax,
    /// Monte Carlo tree search with this many simulations for each move.
    Mcts(usize),
}

fn normalised(board: Board, weight: impl Fn(Cell) -> f64) -> Probabilities {
    let weights =
        Cell::ALL.map(|cell| if board.owner(cell).is_none() { weight(cell) } else { 0.0 });
    let total: f64 = weights.iter().sum();
    weights.map(|weight| weight / total)
}

impl Strategy {
    /// The probability of each next move. It is `None` for tree search, which has no closed form.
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

    pub fn with_order(self, order: Order) -> Self {
        match self {
            Self::Tactics { win, block, .. } => Self::Tactics { win, block, order: Some(order) },
            other => other,
        }
    }

    /// The expected score of the best response to this strategy, averaged over `seats`.
    pub fn best_response(&self, seats: &[Seat]) -> f64 {
        let probabilities = |board| self.probabilities(board).unwrap_or_default();
        let values =
            seats.iter().map(|&seat| solver::best_response(seat, &probabilities, &f64::from));
        values.sum::<f64>() / seats.len() as f64
    }
}
