//! Rewards for exploring, which training may add to the game's own.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::{EpisodeRecord, metrics::Moments};

/// A *choice* is a move in a situation. All is counted within one meta-episode, and the final episode,
/// which is for exploiting, earns no novelty and no curiosity.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bonus {
    /// For a choice that has not been made before.
    pub novelty: f64,
    /// Against a choice that has lost, on average, when it was made before.
    pub repeat_penalty: f64,
    /// For each bit by which the agent was unsure of its move, and for each unit by which the round's
    /// reward differs from what that choice had brought before (from 0, the first time).
    pub curiosity: f64,
}

impl Bonus {
    /// One for each step, in the order of [`credit`](crate::credit). A reflection's is 0.
    pub fn of(&self, episodes: &[EpisodeRecord]) -> Vec<f64> {
        let mut history = HashMap::<_, Moments>::new();
        let mut bonuses = Vec::new();
        for (index, record) in episodes.iter().enumerate() {
            let exploring = f64::from(index + 1 < episodes.len());
            for made in &record.moves {
                let before = history.entry(made.choice()).or_default();
                // A round that is still being played has no reward yet.
                let reward = record.round_rewards.get(made.round).copied();
                let error = reward.map_or(0.0, |reward| (reward - before.mean()).abs());
                let novelty = self.novelty * f64::from(before.is_empty());
                let curiosity = self.curiosity * (made.surprise() + error);
                let penalty = self.repeat_penalty * f64::from(before.mean() < 0.0);
                bonuses.push(exploring * (novelty + curiosity) - penalty);
                reward.into_iter().for_each(|reward| before.add(reward));
            }
            bonuses.extend(record.reflection.as_ref().map(|_| 0.0));
        }
        bonuses
    }
}
