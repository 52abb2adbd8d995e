//! The web worker that owns the device, and the messages to and from it.
//!
//! A worker keeps nothing that cannot be sent again: the page holds the games and the model files.
//! So the page can replace a worker at any moment, and the game goes on.

#[cfg(feature = "engine")]
mod engine;
#[cfg(feature = "engine")]
mod loader;
#[cfg(feature = "engine")]
mod own;
mod protocol;
#[cfg(feature = "train")]
mod school;
#[cfg(feature = "engine")]
mod serve;

pub use protocol::{
    BUILD, Fault, Message, ModelFiles, OWN, Reply, Request, Switches, UPDATES, Update, from_js,
    to_js,
};
#[cfg(feature = "engine")]
pub use serve::{serve, serve_light};
