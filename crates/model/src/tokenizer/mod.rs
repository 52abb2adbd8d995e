//! Text to tokens and back: Hugging Face's `tokenizer.json`.

mod full;
#[cfg(target_family = "wasm")]
mod light;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, PoisonError},
};

use crate::{Chat, Error, Files, Message, Result};

pub type Token = u32;

/// The same few pieces of text come again and again. This many are remembered.
const CACHE_SIZE: usize = 8192;

/// A program holds the code of only those that it makes.
trait Codec: Send + Sync {
    fn encode(&self, text: &str) -> Result<Vec<Token>>;

    fn decode(&self, tokens: &[Token], skips_special: bool) -> Result<String>;

    fn to_bytes(&self) -> Vec<u8>;

    fn for_chat(&self, chat: &Chat) -> Result<Arc<dyn Codec>>;

    /// None if it has no chat template.
    fn render(&self, messages: &[Message]) -> Option<Result<String>>;
}

#[derive(Clone)]
pub struct Tokenizer {
    codec: Arc<dyn Codec>,
    size: usize,
    cache: Arc<Mutex<HashMap<String, Vec<Token>>>>,
    /// A pretrained model's.
    pub(crate) chat: Option<Chat>,
    specials: Arc<BTreeMap<Token, String>>,
}

fn fail(cause: impl ToString) -> Error {
    Error::file(Files::TOKENIZER, cause)
}

fn bad_template(cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string().replace("error: ", "error, ");
    Error::file(
        Files::TOKENIZER_CONFIG,
        format!("the chat template, here or in chat_template.jinja, cannot be used: {cause}"),
    )
}

impl Tokenizer {
    /// The token that begins a pocket model's prompt and ends its reflections.
    pub const END: Token = 0;

    fn of(codec: Arc<dyn Codec>, size: usize, specials: BTreeMap<Token, String>) -> Self {
        Self { codec, size, cache: Arc::default(), chat: None, specials: Arc::new(specials) }
    }

    /// With this chat template and manner, if there is one.
    pub fn with_chat(self, chat: Option<Chat>) -> Result<Self> {
        let Some(found) = &chat else { return Ok(self) };
        let with = Self { codec: self.codec.for_chat(found)?, cache: Arc::default(), chat, ..self };
        with.apply_template(&[Message::new("user", "Hello.")]).map(|_| with)
    }

    pub fn is_special(&self, token: Token) -> bool {
        self.specials.contains_key(&token)
    }

    /// Text that spells a special token stays text: a space of no width parts its letters.
    fn defuse(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for special in self.specials.values().filter(|_| self.chat.is_some()) {
            if let Some((second, _)) = special.char_indices().nth(1) {
                let (start, rest) = special.split_at(second);
                text = text.replace(special, &format!("{start}\u{200b}{rest}"));
            }
        }
        text
    }

    /// The text of a conversation, up to where the assistant's reply begins.
    pub(crate) fn apply_template(&self, messages: &[Message]) -> Result<String> {
        let render = |messages: &[Message]| {
            self.codec.render(messages).unwrap_or_else(|| Err(bad_template("there is none")))
        };
        let defused = |it: &Message| Message::new(&it.role, &self.defuse(&it.content));
        let mut messages: Vec<_> = messages.iter().map(defused).collect();
        render(&messages).or_else(|error| match &mut messages[..] {
            // Some templates refuse a system's message.
            [system, user, ..] if system.role == "system" => {
                user.content = format!("{}\n\n{}", system.content, user.content);
                render(&messages[1..])
            }
            _ => Err(error),
        })
    }

    pub(crate) fn encode_messages(&self, messages: &[Message]) -> Result<Vec<Token>> {
        self.codec.encode(&self.apply_template(messages)?)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.codec.to_bytes()
    }

    /// Every token is below this. A decoder may have a few more rows, which mean nothing.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Encodes each piece on its own, so that adding one never changes the tokens before it.
    pub fn encode(&self, pieces: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Token>> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut tokens, mut known) = (Vec::new(), cache());
        for piece in pieces {
            let piece = piece.as_ref();
            if let Some(known) = known.get(piece) {
                tokens.extend(known);
                continue;
            }
            drop(known);
            let encoded = self.codec.encode(&self.defuse(piece))?;
            tokens.extend(&encoded);
            known = cache();
            if known.len() >= CACHE_SIZE {
                known.clear();
            }
            known.insert(piece.to_owned(), encoded);
        }
        Ok(tokens)
    }

    /// One token's text, even if it is special.
    pub fn token_text(&self, token: Token) -> Result<String> {
        self.codec.decode(&[token], false)
    }

    pub fn decode(&self, tokens: &[Token]) -> Result<String> {
        self.codec.decode(tokens, true)
    }
}

impl Chat {
    /// The chat template and generation config that are attached to `tokenizer`.
    pub fn of(tokenizer: &Tokenizer) -> Option<&Self> {
        tokenizer.chat.as_ref()
    }
}
