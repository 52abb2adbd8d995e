//! Training in the tab.

mod controller;
mod log;

pub use controller::TrainingController;
pub use log::{TEST_EVERY, TrainingLog};
