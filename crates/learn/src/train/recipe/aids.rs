//! A recipe's `[aids]` section.

use serde::{Deserialize, Serialize};

/// Optional techniques that are not in the paper. Each is off at 0.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AidSettings {
    /// The share of groups whose opponent is picked in proportion to the agent's regret against it.
    pub curriculum: f64,
    /// The replay buffer keeps this many updates. Each update ends with one more minibatch, drawn
    /// from it.
    pub replay: usize,
    /// The strength of elastic weight consolidation, which protects the weights that `other_games`
    /// need.
    pub ewc: f64,
    /// The share of groups that meet a frozen copy of the agent, or a best response to one.
    pub league: f64,
    /// The number of updates from one frozen copy to the next.
    pub league_every: usize,
}

impl Default for AidSettings {
    fn default() -> Self {
        Self { curriculum: 0.0, replay: 0, ewc: 0.0, league: 0.0, league_every: 10 }
    }
}
