//! Exploration bonuses, which training may add to the game's own rewards.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::{EpisodeRecord, metrics::Moments};

/// The weights of the exploration bonuses.
///
/// A *choice* is a move in a situation, and choices are counted within one meta-episode. The final
/// episode is for exploiting, so it earns no bonus for novelty or curiosity.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bonus {
    /// The bonus for a choice that has not been made before.
    pub novelty: f64,
    /// The penalty for a choice whose mean reward so far is negative.
    pub repeat_penalty: f64,
    /// The bonus for each bit of the move's [surprise](crate::MoveRecord::surprise), and for each
    /// unit by which the round's reward differs from that choice's mean so far. The first time,
    /// that mean is 0.
    pub curiosity: f64,
}

impl Bonus {
    /// The bonus of each step, in the order that [`credit`](crate::credit) uses. A reflection's
    /// bonus is 0.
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
