//! What a run keeps of its earlier updates, apart from weights: the replay buffer, the league, the
//! curriculum and the entropy controller. It is part of a checkpoint.

use std::collections::{BTreeSet, VecDeque};

use mage_core::Seed;
use serde::{Deserialize, Serialize};

use super::{batch::GroupBatch, entropy::EntropyController, matchmaker::Standings};

/// The score of a validation, and the step that it followed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Validation {
    pub step: usize,
    pub score: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct History {
    /// The state of the league and of the curriculum.
    pub standings: Standings,
    /// The groups of the last updates, oldest first.
    #[serde(rename = "buffer")]
    replay_buffer: VecDeque<Vec<GroupBatch>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entropy: Option<EntropyController>,
    /// The best validation so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best: Option<Validation>,
    /// The SHA-256 of each opponent file that the run began with.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub opponent_files: BTreeSet<String>,
}

impl History {
    /// Draws up to `count` different groups of earlier updates, and then keeps `newest`, dropping
    /// what is more than `updates` old.
    pub fn replay(
        &mut self,
        newest: Vec<GroupBatch>,
        count: usize,
        updates: usize,
        seed: Seed,
    ) -> Vec<GroupBatch> {
        let mut groups: Vec<&GroupBatch> = self.replay_buffer.iter().flatten().collect();
        seed.rng().shuffle(&mut groups);
        let drawn = groups.into_iter().take(count).cloned().collect();
        self.replay_buffer.push_back(newest);
        self.replay_buffer.drain(..self.replay_buffer.len().saturating_sub(updates));
        drawn
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_updates_are_replayed() {
        let replayed = |updates| {
            let (mut history, mut drawn) = (History::default(), Vec::new());
            for update in 0..5 {
                drawn = history.replay(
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
