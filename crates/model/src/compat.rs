//! The names of earlier releases. They keep old programs compiling, and nothing here uses them.

use crate::{GenerationConfig, SavedModel, TruncatedPrompt, sampling::Fork};

#[doc(hidden)]
#[deprecated = "renamed to `GenerationConfig`"]
pub type Manner = GenerationConfig;

#[doc(hidden)]
#[deprecated = "renamed to `SavedModel`"]
pub type Folder = SavedModel;

#[doc(hidden)]
#[deprecated = "renamed to `TruncatedPrompt`"]
pub type Fitted = TruncatedPrompt;

impl Fork {
    #[doc(hidden)]
    #[deprecated = "renamed to `probabilities`"]
    pub fn odds(&self, logits: &[f32], temperature: f64) -> Vec<f64> {
        self.probabilities(logits, temperature)
    }
}
