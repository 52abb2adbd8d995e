//! Training: a supervised warm start, then MAGE.

mod body;
mod cast;
mod checkpoint;
mod compat;
mod consolidation;
mod defaults;
mod demonstration;
mod entropy;
mod fleet;
mod footprint;
mod gradient;
mod labels;
mod lessons;
mod mage;
mod matchmaker;
mod objective;
mod optimizer;
mod past;
mod recipe;
mod start;
mod trainer;
mod validation;
mod vocabulary;
mod warm_start;
mod workload;

pub use checkpoint::CheckpointSummary;
pub use compat::*;
pub use fleet::DeviceGroup;
pub use footprint::Footprint;
pub use lessons::DistillationData;
pub use recipe::{AidSettings, MageSettings, ModelSettings, Recipe, WarmStartSettings};
pub use start::Initialisation;
pub use trainer::{MageProgress, Progress, Stage, Trainer};
pub use workload::Workload;
