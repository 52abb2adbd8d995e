//! An equilibrium, found by CFR+: counterfactual regret minimisation in which the seats are updated
//! in turn and no regret falls below 0. It uses only the four basic operations, so every platform
//! finds the same strategy.

use std::sync::LazyLock;

use mage_core::Seat;

use super::{
    solver,
    strategy::{Average, MoveTable, Strategy},
};

const ITERATIONS: u32 = 1000;
/// A style leads into information sets that an equilibrium's own moves avoid. With this weight the
/// late iterations decide the play there, and not the first, which is uniformly random.
const EXTRA_REACH: f64 = 1e-6;

/// The equilibrium, which is computed on first use.
pub(super) static EQUILIBRIUM: LazyLock<Strategy> = LazyLock::new(solve);

fn solve() -> Strategy {
    let (mut regrets, mut average) = (MoveTable::zeros(), Average::new(EXTRA_REACH));
    let mut current = regrets.normalised();
    for iteration in 1..=ITERATIONS {
        for &seat in Seat::ALL {
            solver::walk(seat, &current, |choice| {
                let (value, count) = (choice.under(&current), choice.node.moves().len());
                let own = &mut regrets[(choice.node, choice.card)][..count];
                for (regret, of_move) in own.iter_mut().zip(choice.values) {
                    *regret = (*regret + of_move - value).max(0.0);
                }
                value
            });
            current = regrets.normalised();
        }
        average.add(&current, f64::from(iteration * iteration));
    }
    average.strategy()
}
