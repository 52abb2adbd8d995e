//! What a model shows of its workings, as plain data.

use serde::{Deserialize, Serialize};

/// One step, token by token.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Examination {
    pub prompt: Vec<String>,
    pub answer: Vec<TokenProbability>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TokenProbability {
    pub text: String,
    /// With which it is sampled: at the model's temperature and, in a move, among the legal tokens.
    pub chance: f64,
    /// The likeliest of the others.
    pub others: Vec<(String, f64)>,
}

/// A note, as a pocket model takes it apart.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// Together they are the note, after a space.
    pub phrases: Vec<Phrase>,
    /// All that occur in the notes that the model was taught with. It is empty for a chat model.
    pub known: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Phrase {
    pub text: String,
    pub is_known: bool,
    /// Those that could stand between the same neighbours, with this one among them.
    pub others: Vec<String>,
}
