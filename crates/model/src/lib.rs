//! A Llama-family decoder in burn, with its tokenizer, sampling and files. It knows no game.
//!
//! With the `cpu` feature, a shipped model says what comes next:
//!
//! ```
//! use burn::tensor::Device;
//! use futures::executor::block_on;
//! use mage_model::{SavedModel, Session, Tokenizer, sampling::draw};
//!
//! let path = std::path::Path::new("../../public/models/kuhn/mage");
//! let folder = SavedModel::read(|name| {
//!     Ok::<_, mage_model::Error>(std::fs::read(path.join(name)).ok().map(Into::into))
//! })?;
//! let model = block_on(folder.load_checked(&Device::flex()))?;
//!
//! let mut session = Session::new(&model.decoder);
//! let start = session.tree().child(None, Tokenizer::END);
//! let mut logits = block_on(session.logits(&[start]))?;
//! assert_eq!(logits.len(), folder.config.vocab_size);
//! let (token, chance) = draw(&mut logits, 1.0, &mut mage_core::Seed(0).rng());
//! println!("{:?} had a chance of {chance:.2}", model.tokenizer.decode(&[token])?);
//! # Ok::<(), mage_model::Error>(())
//! ```

mod adapter;
mod chat;
mod compat;
mod config;
mod decoder;
mod folder;
mod linear;
mod manifest;
mod model;
mod network;
mod ops;
mod parameter;
mod pass;
mod probe;
pub mod sampling;
mod session;
mod stored;
#[cfg(all(test, feature = "cpu"))]
mod tests;
mod tokenizer;
mod tree;
mod weights;

pub use adapter::{Adapter, Backbone, Lora};
pub use chat::{Chat, GenerationConfig, Message};
pub use compat::*;
pub use config::Config;
pub use decoder::{Decoder, read};
pub use folder::{Files, SavedModel};
pub use linear::Precision;
pub use manifest::{Settings, sha256};
pub use model::{Model, TruncatedPrompt};
pub use ops::{is_cpu, product};
pub use parameter::{Parameter, ParameterKind};
pub use probe::Probe;
pub use session::Session;
pub use tokenizer::{Token, Tokenizer};
pub use tree::{Node, TokenTree};
pub use weights::{Matrix, Weights};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{file}: {cause}")]
    File { file: &'static str, cause: String },
    #[error("the episode needs {needed} tokens, but the model's context holds {context}")]
    ContextFull { needed: usize, context: usize },
    #[error("the device failed: {0}")]
    Device(String),
    #[error(
        "the model failed its self-check: logits are off by {0:.3}, so its files are damaged or \
         the device computes wrongly"
    )]
    SelfCheck(f32),
}

impl Error {
    fn file(file: &'static str, cause: impl ToString) -> Self {
        Self::File { file, cause: cause.to_string() }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
