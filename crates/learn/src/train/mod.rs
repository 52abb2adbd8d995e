//! Training: a supervised warm start, then MAGE.

mod cast;
mod checkpoint;
mod consolidation;
mod gradient;
mod mage;
mod matchmaker;
mod objective;
mod optimizer;
mod past;
mod recipe;
mod trainer;
mod warm_start;
mod workload;

pub use recipe::Recipe;
pub use trainer::{Progress, Stage, Trainer};
pub use workload::Workload;
