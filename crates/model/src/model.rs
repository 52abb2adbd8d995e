//! A model that is loaded on a device and ready to be asked.

use mage_core::{Dialogue, Game, Prompt, Question};

use crate::{Chat, Decoder, Error, GenerationConfig, Message, Result, Settings, Token, Tokenizer};

#[derive(Clone)]
pub struct Model {
    pub decoder: Decoder,
    pub tokenizer: Tokenizer,
    pub settings: Settings,
}

/// A prompt as the model reads it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TruncatedPrompt {
    pub tokens: Vec<Token>,
    /// Whether any of the memory was left out.
    pub forgets: bool,
}

impl TruncatedPrompt {
    fn new(tokens: Vec<Token>, prompt: &Prompt, entries: usize) -> Self {
        Self { tokens, forgets: prompt.memory.iter().rev().skip(entries).any(|it| !it.is_empty()) }
    }
}

impl Model {
    /// The chat template and generation config, if this is a chat model.
    pub fn chat(&self) -> Option<&Chat> {
        Chat::of(&self.tokenizer)
    }

    /// A chat model's generation config, to be changed.
    pub fn generation_config_mut(&mut self) -> Option<&mut GenerationConfig> {
        self.tokenizer.chat.as_mut().map(|chat| &mut chat.generation_config)
    }

    /// The text of a conversation, up to where the assistant's reply begins.
    pub fn apply_chat_template(&self, messages: &[Message]) -> Result<String> {
        self.tokenizer.apply_template(messages)
    }

    /// The tokens of the text that [`apply_chat_template`](Self::apply_chat_template) gives.
    pub fn encode_messages(&self, messages: &[Message]) -> Result<Vec<Token>> {
        self.tokenizer.encode_messages(messages)
    }

    /// Tells a chat model the rules of `game`, unless it was trained with rules of its own.
    pub fn brief(&mut self, game: &dyn Game) {
        if let Some(manner) = self.generation_config_mut().filter(|manner| manner.rules.is_empty())
        {
            manner.rules = game.rules();
        }
    }

    /// The rule by which [`encode`](Self::encode) cuts a memory, for whoever has to be told.
    pub fn forgetting(&self) -> String {
        let (entries, context) =
            (self.settings.memory_entries, self.decoder.config().max_position_embeddings);
        format!(
            "the oldest of the memory is left out: the model reads at most the last {entries} \
             entries, one for each episode, and of those only as many as fit whole in its {context} tokens"
        )
    }

    /// As [`encode`](Self::encode), for a chat model.
    pub fn encode_chat(&self, question: &Question, room: usize) -> Result<Vec<Token>> {
        self.fit_chat(question, room).map(|fitted| fitted.tokens)
    }

    /// As [`fit`](Self::fit), for a chat model.
    pub fn fit_chat(&self, question: &Question, room: usize) -> Result<TruncatedPrompt> {
        let manner = self.chat().map(|chat| chat.generation_config.clone()).unwrap_or_default();
        let context = self.decoder.config().max_position_embeddings;
        let mut entries = question.prompt.memory.len().min(self.settings.memory_entries);
        loop {
            let asked = Dialogue::new(question, entries, manner.thought_tokens > 0).message;
            let messages = [Message::new("system", &manner.rules), Message::new("user", &asked)];
            let tokens = self.encode_messages(&messages)?;
            let needed = tokens.len() + room;
            if needed <= context {
                return Ok(TruncatedPrompt::new(tokens, &question.prompt, entries));
            }
            entries = entries.checked_sub(1).ok_or(Error::ContextFull { needed, context })?;
        }
    }

    /// The tokens of `prompt`, leaving `room` in the context for the answer. The oldest entries of
    /// the memory are dropped whole, until the rest fit and are no more than the model reads.
    pub fn encode(&self, prompt: &Prompt, room: usize) -> Result<Vec<Token>> {
        self.fit(prompt, room).map(|fitted| fitted.tokens)
    }

    /// The same, with whether anything was dropped.
    pub fn fit(&self, prompt: &Prompt, room: usize) -> Result<TruncatedPrompt> {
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
        let entries = parts.len() - 1;
        let tokens = [config.bos_token_id].into_iter().chain(parts.into_iter().rev().flatten());
        Ok(TruncatedPrompt::new(tokens.collect(), prompt, entries))
    }
}
