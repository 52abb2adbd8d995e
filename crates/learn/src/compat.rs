//! The names of earlier releases. They keep old programs compiling, and nothing here uses them.

use mage_core::Question;
use mage_model::Model;

#[doc(hidden)]
#[deprecated = "renamed to `RemotePolicy`"]
pub use crate::RemotePolicy as Respondent;
use crate::{Evaluator, GenerationRequest, NoteVocabulary, Result};

#[doc(hidden)]
#[deprecated = "renamed to `GenerationRequest`"]
pub type Asking = GenerationRequest;

#[doc(hidden)]
#[deprecated = "renamed to `NoteVocabulary`"]
pub type Phrasebook = NoteVocabulary;

#[doc(hidden)]
#[deprecated = "renamed to `probabilities`"]
pub async fn odds(model: &Model, questions: &[Question]) -> Result<Vec<Vec<f64>>> {
    crate::probabilities(model, questions).await
}

impl GenerationRequest {
    #[doc(hidden)]
    #[deprecated = "renamed to `is_truncated`"]
    pub fn forgets(&self) -> bool {
        self.is_truncated()
    }
}

impl Evaluator {
    #[doc(hidden)]
    #[deprecated = "renamed to `truncated_prompts`"]
    pub fn forgetful_prompts(&self) -> usize {
        self.truncated_prompts()
    }
}
