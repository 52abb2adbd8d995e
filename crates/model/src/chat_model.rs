//! The only code that attaches a [`Chat`] to a model or looks it up.
//!
//! The tokenizer carries the attachment, because [`Model`] and [`SavedModel`](crate::SavedModel) are
//! structs that callers build field by field, so they cannot gain a field.

use crate::{
    Chat, GenerationConfig, Message, Model, Result, Token, Tokenizer,
    chat::ChatAttachment,
    chat_template::{ChatTemplate, unusable},
};

impl Model {
    /// The chat template and generation config, if this is a chat model.
    pub fn chat(&self) -> Option<&Chat> {
        Chat::of(&self.tokenizer)
    }

    /// A chat model's generation config, to be changed.
    pub fn generation_config_mut(&mut self) -> Option<&mut GenerationConfig> {
        generation_config_mut(&mut self.tokenizer)
    }

    /// The text of a conversation, up to where the assistant's reply begins. It fails unless this is
    /// a chat model.
    pub fn apply_chat_template(&self, messages: &[Message]) -> Result<String> {
        apply_template(&self.tokenizer, messages)
    }

    /// The tokens of the text that [`apply_chat_template`](Self::apply_chat_template) gives.
    pub fn encode_messages(&self, messages: &[Message]) -> Result<Vec<Token>> {
        self.tokenizer.encode_unescaped(&self.apply_chat_template(messages)?)
    }
}

impl Chat {
    /// What [`Model::chat`] gives, for a caller that has only the model's tokenizer.
    pub fn of(tokenizer: &Tokenizer) -> Option<&Self> {
        tokenizer.attachment.as_ref().map(|attachment| &attachment.chat)
    }
}

impl Tokenizer {
    /// Attaches `chat`, if there is one, which makes a model with this tokenizer a chat model. It
    /// fails if the template cannot format a simple conversation.
    pub fn with_chat(self, chat: Option<Chat>) -> Result<Self> {
        let Some(chat) = chat else { return Ok(self) };
        // A template writes special tokens as text, which the tokenizer has to recognise.
        let mut tokenizer = self.parsing_special_tokens()?;
        let template = ChatTemplate::compile(&chat.source)?;
        tokenizer.attachment = Some(ChatAttachment { chat, template });
        apply_template(&tokenizer, &[Message::new("user", "Hello.")])?;
        Ok(tokenizer)
    }
}

pub(crate) fn generation_config_mut(tokenizer: &mut Tokenizer) -> Option<&mut GenerationConfig> {
    tokenizer.attachment.as_mut().map(|attachment| &mut attachment.chat.generation_config)
}

/// The messages are escaped first, so that only the template can write a special token.
pub(crate) fn apply_template(tokenizer: &Tokenizer, messages: &[Message]) -> Result<String> {
    let attachment = tokenizer.attachment.as_ref().ok_or_else(|| unusable("there is none"))?;
    let escape = |it: &Message| Message::new(&it.role, &tokenizer.escape(&it.content));
    attachment.template.apply(messages.iter().map(escape).collect())
}
