//! What training records of an answer. Checkpoints store these types, in the replay buffer.

use mage_model::Token;
use serde::{Deserialize, Serialize};

/// The tokens of a prompt and its answer, with the places at which the model had a choice.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    pub tokens: Vec<Token>,
    pub decisions: Vec<Decision>,
}

/// A token that was sampled, or that supervised training is to teach.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Decision {
    /// The index of the token after which it was sampled.
    pub after: usize,
    pub token: Token,
    /// In a move, the legal tokens that it was chosen among. Free text may use any token.
    pub options: Option<Vec<Token>>,
    /// Its probability under the policy that sampled it.
    pub probability: f64,
    /// In the warm start, the teacher's tokens in further draws. They share the target with
    /// `token`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redraws: Vec<Token>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<Label>,
}

impl Decision {
    /// A decision among all the tokens of the vocabulary.
    pub fn unrestricted(after: usize, token: Token, probability: f64) -> Self {
        Self { after, token, options: None, probability, redraws: Vec::new(), label: None }
    }
}

/// What is known of the tokens that would have been right.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Label {
    /// The distribution to be learned, by cross-entropy. The trace's advantage is the loss's
    /// weight.
    Target(Vec<(Token, f64)>),
    /// The tokens that keep a note true and well formed, or a move within its plan. Which of them
    /// is best is left to the policy gradient.
    Permitted {
        tokens: Vec<Token>,
        /// Whether the token decides what the agent will find out, rather than how it uses what it
        /// knows. The first episode's moves explore, and so does all of a note but the move that a
        /// rule names.
        explores: bool,
        /// The token that ends a plan and leaves every other move free, if it is permitted here.
        leaves_free: Option<Token>,
        /// An advantage of this token's own, which replaces the trace's.
        advantage: Option<f64>,
    },
}
