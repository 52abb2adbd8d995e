//! A model that is loaded on a device and ready to be sampled.

use crate::{Decoder, Settings, Tokenizer};

/// A decoder on a device, with the tokenizer and the settings that belong to it. Clones share the
/// weights.
#[derive(Clone)]
pub struct Model {
    pub decoder: Decoder,
    pub tokenizer: Tokenizer,
    pub settings: Settings,
}
