//! What is carried from one episode to the next, and how the model reads it.

use serde::{Deserialize, Serialize};

use crate::choice;

choice! {
    pub enum MemoryMode as "memory" {
        Reflection = "reflection", History = "history", Both = "both", None = "none",
        /// As `reflection`, and one note that is recalled from an [`Archive`](crate::Archive).
        Archive = "archive",
    }
}

impl MemoryMode {
    pub(crate) fn reflects(self) -> bool {
        matches!(self, Self::Reflection | Self::Both | Self::Archive)
    }

    pub(crate) fn keeps_history(self) -> bool {
        matches!(self, Self::History | Self::Both)
    }
}

/// What one finished episode leaves behind.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MemoryEntry {
    pub history: Vec<String>,
    pub reflection: Option<String>,
}

impl MemoryEntry {
    /// As a [`Prompt`] holds it.
    pub fn pieces(&self) -> Vec<String> {
        let note =
            self.reflection.iter().flat_map(|text| [Prompt::CUE.to_owned(), format!(" {text}")]);
        self.history.iter().cloned().chain(note).collect()
    }
}

/// Everything that the model is given, in pieces of text. The memory is kept apart so that its
/// oldest entries can be dropped whole. No episode number appears: with its memory blanked, the
/// agent is where it has been in every first episode, not somewhere it has never been.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prompt {
    pub memory: Vec<Vec<String>>,
    pub episode: Vec<String>,
}

impl Prompt {
    /// Opens a reflection, both when it is asked for and when it is read back.
    pub const CUE: &str = "\nNote:";

    pub(crate) fn new(memory: &[MemoryEntry], episode: &[String], reflecting: bool) -> Self {
        Self {
            memory: memory.iter().map(MemoryEntry::pieces).collect(),
            episode: episode
                .iter()
                .cloned()
                .chain(reflecting.then(|| Self::CUE.to_owned()))
                .collect(),
        }
    }

    pub fn pieces(&self) -> impl Iterator<Item = &str> {
        self.memory.iter().flatten().chain(&self.episode).map(String::as_str)
    }
}
