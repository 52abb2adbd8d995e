//! A model that is loaded on a device and ready to be asked.

use mage_core::{Dialogue, Game, Prompt, Question};

use crate::{Decoder, Error, Message, Result, Settings, Token, Tokenizer};

#[derive(Clone)]
pub struct Model {
    pub decoder: Decoder,
    pub tokenizer: Tokenizer,
    pub settings: Settings,
}

impl Model {
    /// Tells a chat model the rules of `game`, unless it was trained with rules of its own.
    pub fn brief(&mut self, game: &dyn Game) {
        if let Some(manner) = self.tokenizer.manner_mut().filter(|manner| manner.rules.is_empty()) {
            manner.rules = game.rules();
        }
    }

    /// As [`encode`](Self::encode), for a chat model.
    pub fn encode_chat(&self, question: &Question, room: usize) -> Result<Vec<Token>> {
        let manner = self.tokenizer.manner().cloned().unwrap_or_default();
        let context = self.decoder.config().max_position_embeddings;
        let mut entries = question.prompt.memory.len().min(self.settings.memory_entries);
        loop {
            let asked = Dialogue::new(question, entries, manner.thought_tokens > 0).message;
            let messages = [Message::new("system", &manner.rules), Message::new("user", &asked)];
            let tokens = self.tokenizer.encode_chat(&messages)?;
            let needed = tokens.len() + room;
            if needed <= context {
                return Ok(tokens);
            }
            entries = entries.checked_sub(1).ok_or(Error::ContextFull { needed, context })?;
        }
    }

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
