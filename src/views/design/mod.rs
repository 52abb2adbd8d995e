//! The Design tab.

mod sliders;
mod tab;

pub use tab::Design;
