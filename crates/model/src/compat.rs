//! The names of earlier releases. They keep old programs compiling, and nothing here uses them.

use mage_core::Seed;

use crate::{
    Adapter, Chat, Config, GenerationConfig, Lora, Message, Result, SavedModel, Token, Tokenizer,
    TruncatedPrompt, Weights, sampling::Fork,
};

#[doc(hidden)]
#[deprecated = "renamed to `GenerationConfig`"]
pub type Manner = GenerationConfig;

#[doc(hidden)]
#[deprecated = "renamed to `SavedModel`"]
pub type Folder = SavedModel;

#[doc(hidden)]
#[deprecated = "renamed to `TruncatedPrompt`"]
pub type Fitted = TruncatedPrompt;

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
        self.chat.as_mut().map(|chat| &mut chat.generation_config)
    }

    #[doc(hidden)]
    #[deprecated = "use `Model::apply_chat_template`"]
    pub fn render_chat(&self, messages: &[Message]) -> Result<String> {
        self.apply_template(messages)
    }

    #[doc(hidden)]
    #[deprecated = "use `Model::encode_messages`"]
    pub fn encode_chat(&self, messages: &[Message]) -> Result<Vec<Token>> {
        self.encode_messages(messages)
    }

    #[doc(hidden)]
    #[deprecated = "renamed to `token_text`"]
    pub fn spell(&self, token: Token) -> Result<String> {
        self.token_text(token)
    }
}
