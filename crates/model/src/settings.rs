//! The settings that are saved with a model.

use mage_core::{MemoryMode, Method};
use serde::{Deserialize, Serialize};

/// How a model was trained and is to be sampled. The settings are saved with the model, so that the
/// page and `mage eval` sample alike.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The name of the game that the model was trained on, or `None` if there were several.
    pub game: Option<String>,
    /// The sampling temperature. At 0 the likeliest token is always chosen.
    pub temperature: f64,
    /// The largest number of memory entries that the model reads, which is as many as it saw in
    /// training.
    pub memory_entries: usize,
    /// The kind of memory that the model was trained with.
    pub memory: Option<MemoryMode>,
    /// The method that trained the model, or `None` for a base model.
    pub method: Option<Method>,
}

/// The settings of a pretrained model, which has no manifest.
impl Default for Settings {
    fn default() -> Self {
        Self { game: None, temperature: 1.0, memory_entries: 100, memory: None, method: None }
    }
}
