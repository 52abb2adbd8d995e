//! The names and methods of earlier releases. They keep old programs compiling, and nothing here uses
//! them. This is the only file of the crate that knows of games, questions and prompts.
#![expect(deprecated, reason = "the deprecated items use each other")]

use mage_core::{Dialogue, Game, Prompt, Question, Seed};

use crate::{
    Adapter, Chat, Config, Error, GenerationConfig, Lora, Matrix, Message, Model, Result,
    SavedModel, Token, Tokenizer, Weights, chat_model, sampling::Fork,
};

#[doc(hidden)]
#[deprecated = "renamed to `GenerationConfig`"]
pub type Manner = GenerationConfig;

#[doc(hidden)]
#[deprecated = "renamed to `SavedModel`"]
pub type Folder = SavedModel;

impl Fork {
    #[doc(hidden)]
    #[deprecated = "renamed to `probabilities`"]
    pub fn odds(&self, logits: &[f32], temperature: f64) -> Vec<f64> {
        self.probabilities(logits, temperature)
    }
}

impl Lora {
    #[doc(hidden)]
    #[deprecated = "renamed to `init`"]
    pub fn start(self, config: &Config, seed: Seed) -> Weights {
        self.init(config, seed)
    }
}

impl Adapter {
    #[doc(hidden)]
    #[deprecated = "renamed to `apply_settings`"]
    pub fn beneath(&self, base: SavedModel) -> Result<SavedModel> {
        self.apply_settings(base)
    }
}

impl Tokenizer {
    #[doc(hidden)]
    #[deprecated = "use `Model::chat`, `SavedModel::chat` or `Chat::of`"]
    pub fn chat(&self) -> Option<Chat> {
        Chat::of(self).cloned()
    }

    #[doc(hidden)]
    #[deprecated = "use `Model::chat`, `SavedModel::chat` or `Chat::of`"]
    pub fn manner(&self) -> Option<&GenerationConfig> {
        Chat::of(self).map(|chat| &chat.generation_config)
    }

    #[doc(hidden)]
    #[deprecated = "use `Model::generation_config_mut`"]
    pub fn manner_mut(&mut self) -> Option<&mut GenerationConfig> {
        chat_model::generation_config_mut(self)
    }

    #[doc(hidden)]
    #[deprecated = "use `Model::apply_chat_template`"]
    pub fn render_chat(&self, messages: &[Message]) -> Result<String> {
        chat_model::apply_template(self, messages)
    }

    #[doc(hidden)]
    #[deprecated = "use `Model::encode_messages`"]
    pub fn encode_chat(&self, messages: &[Message]) -> Result<Vec<Token>> {
        self.encode_unescaped(&self.render_chat(messages)?)
    }

    #[doc(hidden)]
    #[deprecated = "renamed to `token_text`"]
    pub fn spell(&self, token: Token) -> Result<String> {
        self.token_text(token)
    }
}

impl Weights {
    #[doc(hidden)]
    #[deprecated = "use `to_int8`"]
    pub fn quantized(&self) -> Self {
        // With no config at hand, a norm weight can only be known by having one row.
        let quantize = |it: &Matrix| if it.shape[0] == 1 { it.clone() } else { it.to_int8() };
        Self(self.0.iter().map(quantize).collect())
    }
}

// Not hidden, because rustdoc lists no auto traits for a hidden struct, which cargo-semver-checks
// would take for a break.
#[deprecated = "prompts are now built by `mage_learn`"]
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fitted {
    pub tokens: Vec<Token>,
    /// Whether any of the memory was left out.
    pub forgets: bool,
}

impl Fitted {
    fn new(tokens: Vec<Token>, prompt: &Prompt, entries: usize) -> Self {
        Self { tokens, forgets: prompt.memory.iter().rev().skip(entries).any(|it| !it.is_empty()) }
    }
}

impl Model {
    #[doc(hidden)]
    #[deprecated = "use `mage_learn::set_system_prompt`"]
    pub fn brief(&mut self, game: &dyn Game) {
        if let Some(generation) =
            self.generation_config_mut().filter(|generation| generation.rules.is_empty())
        {
            generation.rules = game.rules();
        }
    }

    #[doc(hidden)]
    #[deprecated = "use `mage_learn::truncation_rule`"]
    pub fn forgetting(&self) -> String {
        let (entries, context) =
            (self.settings.memory_entries, self.decoder.config().max_position_embeddings);
        format!(
            "the oldest of the memory is left out: the model reads at most the last {entries} \
             entries, one for each episode, and of those only as many as fit whole in its {context} tokens"
        )
    }

    #[doc(hidden)]
    #[deprecated = "prompts are now built by `mage_learn`"]
    pub fn encode_chat(&self, question: &Question, room: usize) -> Result<Vec<Token>> {
        self.fit_chat(question, room).map(|fitted| fitted.tokens)
    }

    #[doc(hidden)]
    #[deprecated = "prompts are now built by `mage_learn`"]
    pub fn fit_chat(&self, question: &Question, room: usize) -> Result<Fitted> {
        let generation = self.chat().map(|chat| chat.generation_config.clone()).unwrap_or_default();
        let context = self.decoder.config().max_position_embeddings;
        let mut entries = question.prompt.memory.len().min(self.settings.memory_entries);
        loop {
            let asked = Dialogue::new(question, entries, generation.thought_tokens > 0).message;
            let messages =
                [Message::new("system", &generation.rules), Message::new("user", &asked)];
            let tokens = self.encode_messages(&messages)?;
            let needed = tokens.len() + room;
            if needed <= context {
                return Ok(Fitted::new(tokens, &question.prompt, entries));
            }
            entries = entries.checked_sub(1).ok_or(Error::ContextFull { needed, context })?;
        }
    }

    #[doc(hidden)]
    #[deprecated = "prompts are now built by `mage_learn`"]
    pub fn encode(&self, prompt: &Prompt, room: usize) -> Result<Vec<Token>> {
        self.fit(prompt, room).map(|fitted| fitted.tokens)
    }

    #[doc(hidden)]
    #[deprecated = "prompts are now built by `mage_learn`"]
    pub fn fit(&self, prompt: &Prompt, room: usize) -> Result<Fitted> {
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
        Ok(Fitted::new(tokens.collect(), prompt, entries))
    }
}
