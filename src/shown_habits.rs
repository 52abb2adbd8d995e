//! The habits that the visitor has shown in Kuhn poker.

use std::any::Any;

use mage_core::MetaEpisode;
use mage_games::kuhn::{Habits, Table};

/// A player who bets and calls with K alone.
pub const CAREFUL: Habits = Habits { bet: [0.0, 0.0, 1.0], call: [0.0, 0.0, 1.0] };

/// For betting and for calling, how often the visitor did so with each card, if the choice came up.
#[derive(Clone, Copy)]
pub struct ShownHabits(pub [[Option<f64>; 3]; 2]);

impl ShownHabits {
    pub fn of(meta: &MetaEpisode) -> Self {
        let tables =
            meta.environments().iter().filter_map(|it| (&**it as &dyn Any).downcast_ref::<Table>());
        Self(Habits::observed(tables.flat_map(Table::hands)))
    }

    /// A whole strategy, which is [`CAREFUL`] in each choice that never came up.
    pub fn completed(self) -> Habits {
        let fill = |row: usize, careful: [f64; 3]| {
            std::array::from_fn(|card| self.0[row][card].unwrap_or(careful[card]))
        };
        Habits { bet: fill(0, CAREFUL.bet), call: fill(1, CAREFUL.call) }
    }
}
