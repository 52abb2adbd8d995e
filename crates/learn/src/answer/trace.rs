//! What training needs to know of an answer.

use mage_model::Token;
use serde::{Deserialize, Serialize};

/// A prompt with its answer.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    pub tokens: Vec<Token>,
    pub decisions: Vec<Decision>,
}

/// A token that was sampled, or that is to be learned.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Decision {
    /// The index of the token after which it was sampled.
    pub after: usize,
    pub token: Token,
    /// What it was chosen among, in a move. A reflection may use any token.
    pub options: Option<Vec<Token>>,
    pub probability: f64,
    /// In the warm start, what a tutor says here in further draws. They share the target with `token`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redraws: Vec<Token>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<Label>,
}

impl Decision {
    /// One that was free to be any token.
    pub fn free(after: usize, token: Token, probability: f64) -> Self {
        Self { after, token, options: None, probability, redraws: Vec::new(), label: None }
    }
}

/// What is known of the tokens that would have been right.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Label {
    /// The distribution to be learned, by cross-entropy. The trace's advantage is the loss's weight.
    Target(Vec<(Token, f64)>),
    /// The tokens that keep a note true and well formed, or a move within its plan. Which of them is
    /// best is left to the policy gradient.
    Permitted {
        tokens: Vec<Token>,
        /// Whether the token decides what the agent will find out, and not what it does with that: it
        /// is part of a move of the first episode, or of a note, but not of the move that a rule names.
        explores: bool,
        /// The token that ends a plan and leaves every other move free, if it is among them.
        leaves_free: Option<Token>,
        /// It takes the place of the trace's advantage.
        advantage: Option<f64>,
    },
}
