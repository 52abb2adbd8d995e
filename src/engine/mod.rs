//! The page's side of the model. Views send requests through [`Engine`]. Behind it, one task (the
//! worker supervisor) downloads model files, keeps a worker alive, and repeats any request that a
//! failure interrupted.

mod client;
mod connection;
mod custom_model;
mod download;
mod fingerprint;
mod full_model;
mod model_id;
mod status;
mod supervisor;

pub use client::Engine;
pub use connection::{WorkerConnection, unexpected};
pub use download::{MODEL_FILES, bytes_of, download, fetch_small};
pub use full_model::FULL_MODEL;
pub use model_id::{ModelId, Role};
pub use status::{Activity, Device};
