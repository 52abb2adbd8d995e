//! The web worker that owns the device, and the messages to and from it.
//!
//! A worker keeps nothing that cannot be sent again: the page holds the games and the model files.
//! So the page can replace a worker at any moment, and the game goes on.

#[cfg(feature = "engine")]
mod engine;
#[cfg(feature = "engine")]
mod loader;
#[cfg(feature = "engine")]
mod custom_model;
mod protocol;
#[cfg(feature = "train")]
mod tab_trainer;
#[cfg(feature = "engine")]
mod serve;

pub use protocol::{
    ADAPTER_PREFIX, ARCHIVE, BUILD, CUSTOM_PREFIX, Message, ModelFiles, Reply, Request, TestResult,
    TrainingOptions, UPDATES, UpdateMetrics, WarmStartProgress, WorkerError, from_js, to_js,
};
#[cfg(feature = "engine")]
pub use serve::{serve, serve_light, serve_without_games};
