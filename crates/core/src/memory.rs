//! The memory that is carried from one episode to the next, and the prompt in which the model reads
//! it.

use serde::{Deserialize, Serialize};

use crate::choice;

choice! {
    /// What the agent remembers of its earlier episodes.
    pub enum MemoryMode as "memory" {
        /// The notes that it wrote.
        Reflection = "reflection",
        /// The full text of the episodes.
        History = "history",
        /// The text of each episode, and its note.
        Both = "both",
        /// Nothing.
        None = "none",
        /// The notes that it wrote, and one note retrieved from an [`Archive`](crate::Archive).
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

/// What the agent remembers of one finished episode.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MemoryEntry {
    /// The episode's text. It is empty unless the memory mode keeps the history.
    pub history: Vec<String>,
    /// The note on the episode, if the memory mode asks for notes.
    pub reflection: Option<String>,
}

impl MemoryEntry {
    /// The entry as the pieces of text that a [`Prompt`] holds.
    pub fn pieces(&self) -> Vec<String> {
        let note =
            self.reflection.iter().flat_map(|text| [Prompt::CUE.to_owned(), format!(" {text}")]);
        self.history.iter().cloned().chain(note).collect()
    }
}

/// Everything that the model is given, in pieces of text.
///
/// The memory is kept apart from the episode so that its oldest entries can be dropped whole. A
/// prompt holds no episode number. So an agent whose memory is blanked sees an ordinary first
/// episode, and not a prompt unlike any in its training.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prompt {
    pub memory: Vec<Vec<String>>,
    pub episode: Vec<String>,
}

impl Prompt {
    /// The text before a note, both when the note is asked for and when it is read back.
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

    /// All the pieces in order: the memory, and then the episode.
    pub fn pieces(&self) -> impl Iterator<Item = &str> {
        self.memory.iter().flatten().chain(&self.episode).map(String::as_str)
    }
}
