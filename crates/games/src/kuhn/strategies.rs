//! The strategies of the named opponents.

use super::rules::Strategy;

/// The five members of the opponent `pool`, with their names.
pub(super) static POOL: [(&str, Strategy); 5] = [
    ("conservative", Strategy::simple([0.0, 0.0, 1.0], [0.0, 0.0, 1.0])),
    ("aggressive", Strategy::simple([1.0, 1.0, 1.0], [0.0, 1.0, 1.0])),
    ("balanced", Strategy::simple([0.0, 1.0, 1.0], [0.0, 0.0, 1.0])),
    ("station", Strategy::simple([0.0; 3], [1.0; 3])),
    ("random", Strategy::simple([0.5; 3], [0.5; 3])),
];

const THIRD: f64 = 1.0 / 3.0;
/// The Nash equilibrium with α = 0, in which the first player never bluffs.
pub(super) const NASH: Strategy =
    Strategy([[0.0; 3], [THIRD, 0.0, 1.0], [0.0, THIRD, 1.0], [0.0, THIRD, 1.0]]);
