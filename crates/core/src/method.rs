//! MAGE and its baselines. Each method is a setting of the same training loop.

use crate::{MemoryMode, choice};

choice! {
    /// A method that a study can compare.
    pub enum Method as "method" {
        /// The base model, with no memory.
        React = "react",
        /// The base model, with its reflections.
        Reflexion = "reflexion",
        /// The base model, with notes from earlier meta-episodes too.
        AMem = "a-mem",
        /// RL on single episodes, with only the episode term of the advantage.
        Grpo = "grpo",
        /// RL on single episodes, with the episode term and the step term.
        Gigpo = "gigpo",
        /// RL on meta-episodes with the cumulative reward, against one opponent.
        Lamer = "lamer",
        /// RL on meta-episodes with the differential reward, against a population.
        Mage = "mage",
    }
}

impl Method {
    /// Whether the method runs RL after the warm start.
    pub fn is_trained(self) -> bool {
        !matches!(self, Self::React | Self::Reflexion | Self::AMem)
    }

    /// The memory mode that the method requires, or `None` if any will do.
    pub fn memory(self) -> Option<MemoryMode> {
        match self {
            Self::React | Self::Grpo | Self::Gigpo => Some(MemoryMode::None),
            Self::Reflexion => Some(MemoryMode::Reflection),
            Self::AMem => Some(MemoryMode::Archive),
            Self::Lamer | Self::Mage => None,
        }
    }
}
