//! What a run keeps of its earlier updates, apart from weights. It is part of a checkpoint.

use std::collections::{BTreeSet, VecDeque};

use mage_core::Seed;
use serde::{Deserialize, Serialize};

use super::{
    entropy::EntropyController, gradient::Bundle, matchmaker::Standings, validation::Validated,
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Past {
    pub standings: Standings,
    /// The groups of the last updates, oldest first.
    buffer: VecDeque<Vec<Bundle>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entropy: Option<EntropyController>,
    /// The best validation so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best: Option<Validated>,
    /// The SHA-256 of each opponent file that the run began with.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub opponent_files: BTreeSet<String>,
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
        seed.rng().shuffle(&mut groups);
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
