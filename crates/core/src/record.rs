//! What happened in an episode, as plain data.

use serde::{Deserialize, Serialize};

/// A sum of rewards that is closer to 0 than this is a draw. Otherwise fractions of a chip that
/// cancel could make a win by a rounding error.
pub(crate) const ROUNDING: f64 = 1e-9;

/// One move of the agent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MoveRecord {
    /// See [`Environment::observation`](crate::Environment::observation).
    pub observation: String,
    /// See [`Environment::situation`](crate::Environment::situation).
    pub situation: String,
    /// The round (in a card game, the hand) that the move belongs to, counted from 0.
    pub round: usize,
    /// The moves that the agent could have made.
    pub legal: Vec<String>,
    /// An index into `legal`.
    pub action: usize,
    /// The distribution that the move was drawn from; empty if the player gave none.
    pub probabilities: Vec<f64>,
}

impl MoveRecord {
    /// The situation and the action, which together identify this state-action pair.
    pub fn choice(&self) -> (&str, usize) {
        (&self.situation, self.action)
    }

    /// The negative log probability of the move under the agent's own policy, in bits.
    pub fn surprise(&self) -> f64 {
        self.probabilities.get(self.action).map_or(0.0, |chance| -chance.log2())
    }

    /// The entropy of the distribution that the move was drawn from, in bits.
    pub fn entropy(&self) -> f64 {
        self.probabilities.iter().filter(|&&p| p > 0.0).map(|p| -p * p.log2()).sum()
    }
}

/// The fact checker's judgement of a note.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The text is not in the form of a note, so nothing in it can be checked.
    Malformed,
    /// The note is well formed, but it claims something that did not happen.
    False,
    /// The note is well formed and makes at least one claim about the episode, and all its claims
    /// are true.
    True,
}

/// A note that the agent wrote after an episode, with the fact checker's verdict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reflection {
    pub text: String,
    pub verdict: Verdict,
}

/// One episode, and the note that followed it.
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
    /// The episode's reward, which is the sum over its rounds.
    pub fn reward(&self) -> f64 {
        let sum: f64 = self.round_rewards.iter().sum();
        if sum.abs() < ROUNDING { 0.0 } else { sum }
    }

    /// The mean entropy of the agent's moves, in bits.
    pub fn entropy(&self) -> f64 {
        self.moves.iter().map(MoveRecord::entropy).sum::<f64>() / self.moves.len().max(1) as f64
    }
}
