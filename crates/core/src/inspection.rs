//! A model's tokens and probabilities as plain data, which the page displays.

use serde::{Deserialize, Serialize};

/// The prompt and the answer of one step, token by token.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StepInspection {
    /// The text of each token of the prompt.
    pub prompt: Vec<String>,
    /// Each token of the answer, with its probability.
    pub answer: Vec<TokenProbability>,
}

/// One token of an answer, and the tokens that the model might have chosen in its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TokenProbability {
    pub text: String,
    /// The probability of sampling this token at the model's temperature. In a move it is
    /// normalised over the legal tokens.
    pub chance: f64,
    /// The most likely other tokens, with their probabilities.
    pub others: Vec<(String, f64)>,
}

/// A note, split into the phrases that a pocket model's tokenizer sees.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SegmentedNote {
    /// The phrases in order. Joined, they are a space and then the note.
    pub phrases: Vec<NotePhrase>,
    /// Every phrase that occurs in the notes of the model's warm start. It is empty for a chat
    /// model.
    pub known: Vec<String>,
}

/// One phrase of a [`SegmentedNote`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NotePhrase {
    pub text: String,
    /// Whether the phrase occurs in the notes of the model's warm start.
    pub is_known: bool,
    /// The phrases that could stand between the same neighbours, this one included.
    pub others: Vec<String>,
}
