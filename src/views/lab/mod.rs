//! The Lab tab and its panels.

mod files;
mod kuhn_strategy;
mod memory_editor;
mod note_editor;
mod state;
mod step_inspector;
mod tab;

pub use kuhn_strategy::habits_shown;
pub use tab::Lab;
