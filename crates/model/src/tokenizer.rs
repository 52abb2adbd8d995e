//! Text to tokens and back: Hugging Face's `tokenizer.json`.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use crate::{Error, Files, Result};

pub type Token = u32;

/// The same few pieces of text come again and again. This many are remembered.
const CACHE_SIZE: usize = 8192;

#[derive(Clone)]
pub struct Tokenizer {
    inner: Arc<tokenizers::Tokenizer>,
    size: usize,
    cache: Arc<Mutex<HashMap<String, Vec<Token>>>>,
}

fn fail(cause: impl ToString) -> Error {
    Error::file(Files::TOKENIZER, cause)
}

impl Tokenizer {
    /// The token that begins a pocket model's prompt and ends its reflections.
    pub const END: Token = 0;

    /// Byte-level BPE, so that any text encodes. No token spans two matches of `phrase_pattern`.
    pub fn train(texts: &[String], phrase_pattern: &str, most_tokens: usize) -> Result<Self> {
        use tokenizers::{
            AddedToken,
            SplitDelimiterBehavior::Isolated,
            models::{
                TrainerWrapper,
                bpe::{BPE, BpeTrainer},
            },
            pre_tokenizers::{
                byte_level::ByteLevel,
                sequence::Sequence,
                split::{Split, SplitPattern},
            },
        };

        let bytes = ByteLevel::new(false, false, false);
        let phrases = Split::new(SplitPattern::Regex(phrase_pattern.into()), Isolated, false);
        let mut inner = tokenizers::Tokenizer::new(BPE::default());
        inner.with_pre_tokenizer(Some(Sequence::new(vec![
            phrases.map_err(fail)?.into(),
            bytes.into(),
        ])));
        inner.with_decoder(Some(bytes));
        let trainer = BpeTrainer::builder()
            .show_progress(false)
            .vocab_size(most_tokens)
            .initial_alphabet(ByteLevel::alphabet().into_iter().collect())
            .special_tokens(vec![AddedToken::from("<|end|>", true)]);
        inner.train(&mut TrainerWrapper::from(trainer.build()), texts.iter()).map_err(fail)?;
        Ok(Self::new(inner))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        // `tokenizers` can panic on JSON that is cut short, so the syntax is checked first.
        serde_json::from_slice::<serde::de::IgnoredAny>(bytes).map_err(fail)?;
        tokenizers::Tokenizer::from_bytes(bytes).map(Self::new).map_err(fail)
    }

    fn new(mut inner: tokenizers::Tokenizer) -> Self {
        // Text that spells a special token stays text.
        inner.set_encode_special_tokens(true);
        let size = inner.get_vocab(true).into_values().max().map_or(0, |last| last as usize + 1);
        Self { inner: Arc::new(inner), size, cache: Arc::default() }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.inner.to_string(false).expect("a tokenizer is valid JSON").into_bytes()
    }

    /// Every token is below this. A decoder may have a few more rows, which mean nothing.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Encodes each piece on its own, so that adding one never changes the tokens before it.
    pub fn encode(&self, pieces: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Token>> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let mut tokens = Vec::new();
        for piece in pieces {
            let piece = piece.as_ref();
            if let Some(known) = cache().get(piece) {
                tokens.extend(known);
                continue;
            }
            let encoded = self.inner.encode_fast(piece, false).map_err(fail)?.get_ids().to_vec();
            tokens.extend(&encoded);
            let mut cache = cache();
            if cache.len() >= CACHE_SIZE {
                cache.clear();
            }
            cache.insert(piece.to_owned(), encoded);
        }
        Ok(tokens)
    }

    pub fn decode(&self, tokens: &[Token]) -> Result<String> {
        self.inner.decode(tokens, true).map_err(fail)
    }
}
