//! Monte Carlo tree search: UCT with one random rollout, and solved nodes backed up.

use mage_core::Rng;

use super::board::{Board, Cell};

const EXPLORATION: f64 = 1.4;

/// A position in the search tree. Its scores are those of the player who moved into it.
struct Node {
    board: Board,
    visits: u32,
    total: f64,
    solved: Option<i32>,
    children: Vec<(Cell, Node)>,
}

impl Node {
    fn new(board: Board) -> Self {
        Self { board, visits: 0, total: 0.0, solved: None, children: Vec::new() }
    }

    fn uct_score(&self, parent_visits: u32) -> f64 {
        let visits = f64::from(self.visits);
        match self.solved {
            Some(score) => score.into(),
            None if self.visits == 0 => f64::INFINITY,
            None => {
                self.total / visits + EXPLORATION * (f64::from(parent_visits).ln() / visits).sqrt()
            }
        }
    }

    /// Runs one simulation, and returns its score.
    fn simulate(&mut self, rng: &mut Rng) -> i32 {
        let mover = self.board.to_move().other();
        let score = if let Some(score) = self.board.score(mover) {
            self.solved = Some(score);
            score
        } else if self.visits == 0 {
            let mut cells: Vec<Cell> = self.board.free().collect();
            rng.shuffle(&mut cells);
            let mut board = self.board;
            let mut play = |cell| {
                board = board.after(cell);
                board.score(mover)
            };
            cells.into_iter().find_map(&mut play).expect("a full board is over")
        } else {
            -self.descend(rng)
        };
        self.visits += 1;
        self.total += f64::from(score);
        score
    }

    fn descend(&mut self, rng: &mut Rng) -> i32 {
        if self.children.is_empty() {
            let child = |cell| (cell, Self::new(self.board.after(cell)));
            self.children = self.board.free().map(child).collect();
            rng.shuffle(&mut self.children);
        }
        let visits = self.visits;
        let children = self.children.iter_mut().map(|(_, child)| (child.uct_score(visits), child));
        let (_, child) = children.max_by(|a, b| a.0.total_cmp(&b.0)).expect("the game is not over");
        let score = child.simulate(rng);

        let solved = || self.children.iter().map(|(_, child)| child.solved);
        let best = solved().max().flatten();
        if best == Some(1) || solved().all(|score| score.is_some()) {
            self.solved = best.map(|score| -score);
        }
        score
    }
}

/// Chooses a move. `simulations` must be at least 2, because the first one only visits the root.
pub(super) fn choose(board: Board, simulations: usize, rng: &mut Rng) -> Cell {
    let mut root = Node::new(board);
    for _ in 0..simulations {
        if root.solved.is_some() {
            break;
        }
        root.simulate(rng);
    }
    let rank = |node: &Node| (node.solved.unwrap_or(0), node.visits, node.total as i64);
    root.children.iter().max_by_key(|(_, child)| rank(child)).expect("the root was expanded").0
}
