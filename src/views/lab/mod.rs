//! The Lab tab and its panels.

mod files;
mod kuhn_strategy;
mod link;
mod match_view;
mod memory_editor;
mod odds;
mod note_editor;
mod state;
mod step_inspector;
mod tab;
mod unseen_play;

pub use tab::Lab;
