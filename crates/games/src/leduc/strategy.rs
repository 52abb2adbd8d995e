//! Strategies as tables over the game's 288 information sets, and their averages.

use std::ops::{Index, IndexMut};

use super::rules::{Card, Next, Node};

/// A number for each of a node's legal moves, in their order. The unused places hold 0.
pub(super) type ByMove = [f64; 3];
/// A number for each card.
pub(super) type ByCard = [f64; 3];

/// A number for each legal move in each information set, which is a node and the card of the player
/// who decides there.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct MoveTable(Vec<[ByMove; 3]>);

/// The probability of each move, for both seats.
pub(super) type Strategy = MoveTable;

impl MoveTable {
    pub fn new(entry: impl Fn(Node, Card) -> ByMove) -> Self {
        Self(Node::all().map(|node| Card::ALL.map(|card| entry(node, card))).collect())
    }

    pub fn zeros() -> Self {
        Self::new(|_, _| [0.0; 3])
    }

    /// The strategy that plays each move in proportion to its entry, and uniformly where all are 0.
    pub fn normalised(&self) -> Strategy {
        Self::new(|node, card| {
            let (weights, count) = (self[(node, card)], node.moves().len());
            match weights.iter().sum::<f64>() {
                0.0 => std::array::from_fn(|action| f64::from(action < count) / count as f64),
                total => weights.map(|weight| weight / total),
            }
        })
    }
}

impl Index<(Node, Card)> for MoveTable {
    type Output = ByMove;

    fn index(&self, (node, card): (Node, Card)) -> &ByMove {
        &self.0[node.index()][card as usize]
    }
}

impl IndexMut<(Node, Card)> for MoveTable {
    fn index_mut(&mut self, (node, card): (Node, Card)) -> &mut ByMove {
        &mut self.0[node.index()][card as usize]
    }
}

/// The strategy that behaves like drawing one of several strategies in secret before each hand. In
/// each information set, a strategy counts as much as its own moves lead there.
pub(super) struct Average {
    sums: MoveTable,
    /// This is added to every probability of reaching an information set.
    extra_reach: f64,
}

impl Average {
    /// An `extra_reach` of 0 gives the exact average. With a little more, the strategies also decide
    /// the information sets to which none of them leads.
    pub fn new(extra_reach: f64) -> Self {
        Self { sums: MoveTable::zeros(), extra_reach }
    }

    pub fn add(&mut self, strategy: &Strategy, weight: f64) {
        self.add_below(Node::ROOT, [[1.0; 3]; 2], strategy, weight);
    }

    pub fn strategy(&self) -> Strategy {
        self.sums.normalised()
    }

    /// `reach` holds each seat's probability of making its moves so far.
    fn add_below(&mut self, node: Node, reach: [ByCard; 2], strategy: &Strategy, weight: f64) {
        let seat = node.seat() as usize;
        for (action, &made) in node.moves().iter().enumerate() {
            let mut below = reach;
            for card in Card::ALL {
                let (own, probability) =
                    (reach[seat][card as usize], strategy[(node, card)][action]);
                self.sums[(node, card)][action] += weight * (own + self.extra_reach) * probability;
                below[seat][card as usize] = own * probability;
            }
            let mut descend = |next| self.add_below(next, below, strategy, weight);
            match node.after(made) {
                Next::Decide(next) => descend(next),
                Next::Deal(nodes) => nodes.into_iter().for_each(descend),
                Next::Fold(_) | Next::Showdown { .. } => {}
            }
        }
    }
}
