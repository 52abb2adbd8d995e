//! Text to tokens and back: Hugging Face's `tokenizer.json`.

mod full;
#[cfg(target_family = "wasm")]
pub(crate) mod light;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, PoisonError},
};

use crate::{Error, Files, Result, chat::ChatAttachment};

/// A token's index in the vocabulary.
pub type Token = u32;

/// The same few pieces of text are encoded again and again, so the tokens of this many are cached.
/// Every new note takes an entry, and WebAssembly never gives memory back, so the page keeps fewer.
const CACHE_SIZE: usize = if cfg!(target_family = "wasm") { 512 } else { 8192 };

/// An implementation of `tokenizer.json`. It is a trait object, so that a program links only the
/// implementations that it builds.
trait Codec: Send + Sync {
    fn encode(&self, text: &str) -> Result<Vec<Token>>;

    fn decode(&self, tokens: &[Token], skips_special: bool) -> Result<String>;

    fn to_bytes(&self) -> Vec<u8>;

    /// A codec that encodes the text of a special token as that token.
    fn parsing_special_tokens(&self) -> Result<Arc<dyn Codec>>;
}

/// Encodes text as tokens, and decodes them. Clones share the vocabulary.
#[derive(Clone)]
pub struct Tokenizer {
    codec: Arc<dyn Codec>,
    size: usize,
    cache: Arc<Mutex<HashMap<String, Vec<Token>>>>,
    specials: Arc<BTreeMap<Token, String>>,
    /// Whether the codec encodes the text of a special token as that token.
    parses_special_tokens: bool,
    /// Only `chat_model.rs` reads and writes this field.
    pub(crate) attachment: Option<ChatAttachment>,
}

fn fail(cause: impl ToString) -> Error {
    Error::file(Files::TOKENIZER, cause)
}

impl Tokenizer {
    /// The token that begins a pocket model's prompt and ends its reflections.
    pub const END: Token = 0;

    fn of(codec: Arc<dyn Codec>, size: usize, specials: BTreeMap<Token, String>) -> Self {
        Self {
            codec,
            size,
            cache: Arc::default(),
            specials: Arc::new(specials),
            parses_special_tokens: false,
            attachment: None,
        }
    }

    /// The same tokenizer, in which [`encode_unescaped`](Self::encode_unescaped) recognises the text
    /// of special tokens.
    pub(crate) fn parsing_special_tokens(self) -> Result<Self> {
        if self.parses_special_tokens {
            return Ok(self);
        }
        let codec = self.codec.parsing_special_tokens()?;
        Ok(Self { codec, cache: Arc::default(), parses_special_tokens: true, ..self })
    }

    /// Whether `token` is a special token, such as the end of a text.
    pub fn is_special(&self, token: Token) -> bool {
        self.specials.contains_key(&token)
    }

    /// Keeps the text of a special token from being encoded as that token, by putting a zero-width
    /// space after its first character.
    pub(crate) fn escape(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for special in self.specials.values().filter(|_| self.parses_special_tokens) {
            if let Some((second, _)) = special.char_indices().nth(1) {
                let (start, rest) = special.split_at(second);
                text = text.replace(special, &format!("{start}\u{200b}{rest}"));
            }
        }
        text
    }

    /// Encodes `text` as it stands, without [escaping](Self::escape) it.
    pub(crate) fn encode_unescaped(&self, text: &str) -> Result<Vec<Token>> {
        self.codec.encode(text)
    }

    /// The bytes of `tokenizer.json`.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.codec.to_bytes()
    }

    /// The size of the vocabulary. A decoder may have a few more rows, which stand for no token.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Encodes each piece on its own, so that adding a piece never changes the tokens before it.
    /// Text that spells a special token is encoded as ordinary text.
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
            let encoded = self.codec.encode(&self.escape(piece))?;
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

    /// The text of `tokens`, without the special ones.
    pub fn decode(&self, tokens: &[Token]) -> Result<String> {
        self.codec.decode(tokens, true)
    }
}
