//! Exact values, computed by one walk of the public tree for all cards at once.

use mage_core::{Bounds, Seat};

use super::{
    rules::{Card, Next, Node},
    strategy::{Average, ByCard, ByMove, MoveTable, Strategy},
};

/// An information set of the player whose values are being computed.
pub(super) struct Choice {
    pub node: Node,
    pub card: Card,
    /// Each move's counterfactual value, which is its expected chips times `reach`.
    pub values: ByMove,
    /// The probability that the deal and the opponent's moves lead here.
    pub reach: f64,
}

impl Choice {
    /// The counterfactual value of the best move.
    pub fn best(&self) -> f64 {
        self.values[..self.node.moves().len()].iter().copied().fold(f64::MIN, f64::max)
    }

    /// The counterfactual value of following `strategy`.
    pub fn under(&self, strategy: &Strategy) -> f64 {
        strategy[(self.node, self.card)].iter().zip(self.values).map(|(p, value)| p * value).sum()
    }
}

/// The expected chips of `seat` against `theirs`. `decide` is called once for each of the seat's
/// information sets, after those below it, and gives the counterfactual value of its play there.
pub(super) fn walk(seat: Seat, theirs: &Strategy, decide: impl FnMut(&Choice) -> f64) -> f64 {
    Walk { seat, theirs, decide }.below(Node::ROOT, [1.0; 3]).iter().sum()
}

struct Walk<'a, F> {
    seat: Seat,
    theirs: &'a Strategy,
    decide: F,
}

impl<F: FnMut(&Choice) -> f64> Walk<'_, F> {
    /// The counterfactual value of each of the seat's cards. `reach` is the opponent's probability of
    /// making its moves so far, with each of its cards.
    fn below(&mut self, node: Node, reach: ByCard) -> ByCard {
        let (is_mine, mut values) = (node.seat() == self.seat, [[0.0; 3]; 3]);
        for (action, &made) in node.moves().iter().enumerate() {
            let chance = |card| if is_mine { 1.0 } else { self.theirs[(node, card)][action] };
            let reach = Card::ALL.map(|card| reach[card as usize] * chance(card));
            let after = match node.after(made) {
                Next::Decide(next) => self.below(next, reach),
                Next::Deal(nodes) => {
                    let boards = nodes.map(|next| self.below(next, reach));
                    Card::ALL.map(|card| boards.iter().map(|it| it[card as usize]).sum())
                }
                Next::Fold(chips) => {
                    over_deals(node, reach, |_, _| if is_mine { -chips } else { chips })
                }
                Next::Showdown { stake, board } => {
                    over_deals(node, reach, |mine, theirs| stake * mine.showdown(theirs, board))
                }
            };
            values.iter_mut().zip(after).for_each(|(of_card, value)| of_card[action] = value);
        }
        if !is_mine {
            return values.map(|of_card| of_card.iter().sum());
        }
        let reach = over_deals(node, reach, |_, _| 1);
        Card::ALL.map(|card| {
            let (values, reach) = (values[card as usize], reach[card as usize]);
            (self.decide)(&Choice { node, card, values, reach })
        })
    }
}

/// For each of a player's cards, the sum of `chips` over the opponent's cards. Each is weighted by
/// its `reach`, and by the probability of the deal with the node's board.
fn over_deals(node: Node, reach: ByCard, chips: impl Fn(Card, Card) -> i32) -> ByCard {
    let deal = |mine: Card, theirs: Card| {
        let board = |board| (2.0 - f64::from(board == mine) - f64::from(board == theirs)) / 4.0;
        (2.0 - f64::from(mine == theirs)) / 15.0 * node.board().map_or(1.0, board)
    };
    let term =
        |mine, theirs| deal(mine, theirs) * reach[theirs as usize] * f64::from(chips(mine, theirs));
    Card::ALL.map(|mine| Card::ALL.into_iter().map(|theirs| term(mine, theirs)).sum())
}

/// The chips per hand that a best response to `theirs` wins in `seat`.
pub(super) fn best_response(seat: Seat, theirs: &Strategy) -> f64 {
    walk(seat, theirs, Choice::best)
}

/// The chips that each move loses against `theirs`, compared with the best move and with the best
/// play after both. A loss is an expectation over the cards that the player has not seen.
pub(super) fn losses(theirs: &Strategy) -> MoveTable {
    let mut losses = MoveTable::zeros();
    for &seat in Seat::ALL {
        walk(seat, theirs, |choice| {
            let (best, legal) = (choice.best(), &choice.values[..choice.node.moves().len()]);
            // A person in the other seat can lead the hand where the strategy never would.
            if choice.reach > 0.0 {
                let entries = losses[(choice.node, choice.card)].iter_mut().zip(legal);
                entries.for_each(|(loss, value)| *loss = (best - value) / choice.reach);
            }
            best
        });
    }
    losses
}

/// The floor and the ceiling against opponents whose weights sum to 1, over hands played in these
/// seats.
pub(super) fn bounds<'a>(
    opponents: impl Iterator<Item = (&'a Strategy, f64)>,
    seats: &[Seat],
) -> Bounds {
    let best = |theirs: &Strategy| {
        let by_seat = [Seat::First, Seat::Second].map(|seat| best_response(seat, theirs));
        seats.iter().map(|&seat| by_seat[seat as usize]).sum::<f64>() / seats.len() as f64
    };
    let (mut mixture, mut ceiling) = (Average::new(0.0), 0.0);
    for (strategy, weight) in opponents {
        ceiling += weight * best(strategy);
        mixture.add(strategy, weight);
    }
    Bounds { floor: best(&mixture.strategy()), ceiling }
}
