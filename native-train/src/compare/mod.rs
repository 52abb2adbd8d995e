//! Compares players on the same seeds. An *arm* is one player under one condition, such as the agent
//! with its memory blanked.

mod arm;
mod chart;
mod comparison;
mod figures;
mod intervals;
mod options;
mod play;
mod statistics;
mod table;

pub use comparison::Comparison;
pub use options::CompareOptions;
pub use play::compare;
