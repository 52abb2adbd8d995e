//! A model that is loaded on a device and ready to be asked.

use mage_core::Prompt;

use crate::{Decoder, Error, Result, Settings, Token, Tokenizer};

#[derive(Clone)]
pub struct Model {
    pub decoder: Decoder,
    pub tokenizer: Tokenizer,
    pub settings: Settings,
}

impl Model {
    /// The tokens of `prompt`, leaving `room` in the context for the answer. The oldest entries of
    /// the memory are dropped whole, until the rest fit and are no more than the model reads.
    pub fn encode(&self, prompt: &Prompt, room: usize) -> Result<Vec<Token>> {
        let config = self.decoder.config();
        let context = config.max_position_embeddings;
        let mut parts = vec![self.tokenizer.encode(&prompt.episode)?];
        let mut needed = 1 + parts[0].len() + room;
        if needed > context {
            return Err(Error::ContextFull { needed, context });
        }
        for entry in prompt.memory.iter().rev().take(self.settings.memory_entries) {
            let tokens = self.tokenizer.encode(entry)?;
            needed += tokens.len();
            if needed > context {
                break;
            }
            parts.push(tokens);
        }
        Ok([config.bos_token_id].into_iter().chain(parts.into_iter().rev().flatten()).collect())
    }
}
