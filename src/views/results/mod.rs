//! The Results tab.

mod claims;
mod guide;
mod studies;
mod tab;

pub use tab::Results;
