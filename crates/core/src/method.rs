//! MAGE and its baselines. Each is a setting of the one loop.

use crate::{MemoryMode, choice};

choice! {
    pub enum Method as "method" {
        /// The base model, with no memory.
        React = "react",
        /// The base model, with its reflections.
        Reflexion = "reflexion",
        /// The base model, with notes from earlier meta-episodes too.
        AMem = "a-mem",
        /// Single episodes, and the episode term alone.
        Grpo = "grpo",
        /// Single episodes, and both terms.
        Gigpo = "gigpo",
        /// Meta-episodes with the cumulative reward, against one opponent.
        Lamer = "lamer",
        /// Meta-episodes with the differential reward, against a population.
        Mage = "mage",
    }
}

impl Method {
    pub fn is_trained(self) -> bool {
        !matches!(self, Self::React | Self::Reflexion | Self::AMem)
    }

    /// The memory that it prescribes, if it leaves no choice.
    pub fn memory(self) -> Option<MemoryMode> {
        match self {
            Self::React | Self::Grpo | Self::Gigpo => Some(MemoryMode::None),
            Self::Reflexion => Some(MemoryMode::Reflection),
            Self::AMem => Some(MemoryMode::Archive),
            Self::Lamer | Self::Mage => None,
        }
    }
}
