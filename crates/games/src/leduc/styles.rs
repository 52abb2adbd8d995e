//! Playing styles. A style looks only at the strength of its hand and at whether a bet stands.

use super::{
    cfr::EQUILIBRIUM,
    rules::{Card, Node},
    strategy::Strategy,
};

/// A probability for each strength of hand. The first three are J, Q and K in the first round. The
/// others are the second round's: the lower card that does not pair the board, the higher, and a
/// pair.
pub(super) type ByStrength = [f64; 6];

#[derive(Debug, Clone, Copy)]
pub(super) struct Style {
    /// The probability of betting when no bet stands.
    pub bet: ByStrength,
    /// The probability of at least calling a bet or a raise.
    pub call: ByStrength,
    /// The probability of raising in place of such a call, where a raise is allowed.
    pub raise: ByStrength,
}

const NEVER: ByStrength = [0.0; 6];
const ALWAYS: ByStrength = [1.0; 6];
const PAIR: ByStrength = [0.0, 0.0, 0.0, 0.0, 0.0, 1.0];
const BEST: ByStrength = [0.0, 0.0, 1.0, 0.0, 0.0, 1.0];
const WORST: ByStrength = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];
const ALL_BUT_WORST: ByStrength = [0.0, 1.0, 1.0, 0.0, 1.0, 1.0];
const FIRST_ROUND_OR_PAIR: ByStrength = [1.0, 1.0, 1.0, 0.0, 0.0, 1.0];
const SECOND_ROUND: ByStrength = [0.0, 0.0, 0.0, 1.0, 1.0, 1.0];

/// The styles of the pool: the four that are tight or loose and passive or aggressive, and two that
/// deceive.
pub(super) const POOL: [(&str, Style); 6] = [
    ("rock", Style { bet: PAIR, call: BEST, raise: PAIR }),
    ("station", Style { bet: NEVER, call: ALWAYS, raise: NEVER }),
    ("honest", Style { bet: [0.0, 0.0, 1.0, 0.0, 1.0, 1.0], call: ALL_BUT_WORST, raise: BEST }),
    ("maniac", Style { bet: ALWAYS, call: ALWAYS, raise: ALWAYS }),
    ("bluffer", Style { bet: ALWAYS, call: BEST, raise: PAIR }),
    ("trapper", Style { bet: WORST, call: ALL_BUT_WORST, raise: BEST }),
];

/// The styles that no preset trains against.
pub(super) const HELD_OUT: [(&str, Style); 3] = [
    ("quitter", Style { bet: FIRST_ROUND_OR_PAIR, call: FIRST_ROUND_OR_PAIR, raise: BEST }),
    ("floater", Style { bet: SECOND_ROUND, call: ALWAYS, raise: SECOND_ROUND }),
    ("random", Style { bet: [0.5; 6], call: [2.0 / 3.0; 6], raise: [0.5; 6] }),
];

/// The two strengths of a style: the prefix of the opponent's name, and the share of its moves that
/// follow the style. Its other moves are the equilibrium's.
pub(super) const STRENGTHS: [(&str, f64); 2] = [("", 0.8), ("mild-", 0.4)];

/// The index of a hand in a [`ByStrength`].
fn hand_strength(card: Card, board: Option<Card>) -> usize {
    let beaten = |board| Card::ALL.iter().filter(|&&it| card.showdown(it, board) > 0).count();
    board.map_or(card as usize, |board| Card::ALL.len() + beaten(board))
}

impl Style {
    /// The strategy that follows this style in `share` of its moves, and the equilibrium in the others.
    pub fn strategy(&self, share: f64) -> Strategy {
        Strategy::new(|node: Node, card| {
            let strength = hand_strength(card, node.board());
            let [bet, call, raise] = [self.bet, self.call, self.raise].map(|row| row[strength]);
            let own = match node.decision.bets() {
                0 => [1.0 - bet, bet, 0.0],
                1 => [1.0 - call, call * (1.0 - raise), call * raise],
                _ => [1.0 - call, call, 0.0],
            };
            let sound = EQUILIBRIUM[(node, card)];
            std::array::from_fn(|action| share * own[action] + (1.0 - share) * sound[action])
        })
    }
}
