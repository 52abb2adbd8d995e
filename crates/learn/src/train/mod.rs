//! Training: a supervised warm start, then MAGE.

mod checkpoint;
mod gradient;
mod mage;
mod objective;
mod optimizer;
mod recipe;
mod trainer;
mod warm_start;

pub use recipe::Recipe;
pub use trainer::{Progress, Stage, Trainer};
