//! What happened in an episode, as plain data.

use serde::{Deserialize, Serialize};

use crate::Verdict;

/// Sixths of a chip that cancel must make a draw, not a win by a rounding error.
pub(crate) const ROUNDING: f64 = 1e-9;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MoveRecord {
    pub observation: String,
    pub situation: String,
    /// The hand that the move belongs to, from 0.
    pub round: usize,
    pub legal: Vec<String>,
    /// An index into `legal`.
    pub action: usize,
    /// The distribution that the move was drawn from; empty if the player gave none.
    pub probabilities: Vec<f64>,
}

impl MoveRecord {
    /// This move in this situation.
    pub fn choice(&self) -> (&str, usize) {
        (&self.situation, self.action)
    }

    /// How unlikely the agent itself found the move, in bits.
    pub fn surprise(&self) -> f64 {
        self.probabilities.get(self.action).map_or(0.0, |chance| -chance.log2())
    }

    /// In bits.
    pub fn entropy(&self) -> f64 {
        self.probabilities.iter().filter(|&&p| p > 0.0).map(|p| -p * p.log2()).sum()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reflection {
    pub text: String,
    pub verdict: Verdict,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct EpisodeRecord {
    /// The episode as the agent read it.
    pub text: String,
    /// The agent's moves.
    pub moves: Vec<MoveRecord>,
    /// What each round added to the reward.
    pub round_rewards: Vec<f64>,
    /// See [`Environment::regret`](crate::Environment::regret).
    pub regret: Option<f64>,
    pub reflection: Option<Reflection>,
}

impl EpisodeRecord {
    pub fn reward(&self) -> f64 {
        let sum: f64 = self.round_rewards.iter().sum();
        if sum.abs() < ROUNDING { 0.0 } else { sum }
    }

    /// The mean over the agent's moves, in bits.
    pub fn entropy(&self) -> f64 {
        self.moves.iter().map(MoveRecord::entropy).sum::<f64>() / self.moves.len().max(1) as f64
    }
}
