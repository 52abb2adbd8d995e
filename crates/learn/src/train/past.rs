//! What the training aids keep of earlier updates. It is part of a checkpoint.

use std::collections::VecDeque;

use mage_core::Seed;
use serde::{Deserialize, Serialize};

use super::{gradient::Bundle, matchmaker::Standings};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Past {
    pub standings: Standings,
    /// The groups of the last updates, oldest first.
    buffer: VecDeque<Vec<Bundle>>,
}

impl Past {
    /// Draws up to `count` different groups of earlier updates, and then keeps `newest`, dropping what
    /// is more than `updates` old.
    pub fn replay(
        &mut self,
        newest: Vec<Bundle>,
        count: usize,
        updates: usize,
        seed: Seed,
    ) -> Vec<Bundle> {
        let mut groups: Vec<&Bundle> = self.buffer.iter().flatten().collect();
        seed.dice().shuffle(&mut groups);
        let drawn = groups.into_iter().take(count).cloned().collect();
        self.buffer.push_back(newest);
        self.buffer.drain(..self.buffer.len().saturating_sub(updates));
        drawn
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_updates_are_replayed() {
        let replayed = |updates| {
            let (mut past, mut drawn) = (Past::default(), Vec::new());
            for update in 0..5 {
                drawn = past.replay(
                    vec![vec![(Default::default(), update.into())]],
                    9,
                    updates,
                    Seed(0),
                );
            }
            let mut ages: Vec<i32> = drawn.iter().map(|group| 4 - group[0].1 as i32).collect();
            ages.sort_unstable();
            ages
        };
        assert_eq!((replayed(0), replayed(2)), (vec![], vec![1, 2]));
    }
}
