//! The names of earlier releases. They keep old programs compiling, and nothing here uses them.

use mage_core::Question;
use mage_model::Model;

#[doc(hidden)]
#[deprecated = "renamed to `RemotePolicy`"]
pub use crate::RemotePolicy as Respondent;
use crate::{GenerationRequest, Result};

#[doc(hidden)]
#[deprecated = "renamed to `GenerationRequest`"]
pub type Asking = GenerationRequest;

#[doc(hidden)]
#[deprecated = "renamed to `probabilities`"]
pub async fn odds(model: &Model, questions: &[Question]) -> Result<Vec<Vec<f64>>> {
    crate::probabilities(model, questions).await
}
