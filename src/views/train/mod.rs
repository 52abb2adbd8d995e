//! The Train tab.

mod curves;
mod run_panel;
mod switches;
mod tab;

pub use tab::Train;
