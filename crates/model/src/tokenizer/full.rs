//! Any `tokenizer.json`, through Hugging Face's `tokenizers`, and the training of a pocket model's
//! tokenizer.

use std::{collections::BTreeSet, sync::Arc};

use tokenizers::{
    AddedToken, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer,
    SplitDelimiterBehavior::Isolated,
    models::{
        TrainerWrapper,
        bpe::{BPE, BpeTrainer, Vocab},
    },
    pre_tokenizers::{
        byte_level::ByteLevel,
        sequence::Sequence,
        split::{Split, SplitPattern},
    },
};

use super::{Codec, Token, Tokenizer, fail};
use crate::Result;

const END_TEXT: &str = "<|end|>";

struct Full {
    inner: tokenizers::Tokenizer,
}

impl Codec for Full {
    fn encode(&self, text: &str) -> Result<Vec<Token>> {
        Ok(self.inner.encode_fast(text, false).map_err(fail)?.get_ids().to_vec())
    }

    fn decode(&self, tokens: &[Token], skips_special: bool) -> Result<String> {
        self.inner.decode(tokens, skips_special).map_err(fail)
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.inner.to_string(false).expect("a tokenizer is valid JSON").into_bytes()
    }

    fn parsing_special_tokens(&self) -> Result<Arc<dyn Codec>> {
        let mut inner = self.inner.clone();
        inner.set_encode_special_tokens(false);
        inner.with_padding(None).with_truncation(None).map_err(fail)?;
        Ok(Arc::new(Self { inner }))
    }
}

fn byte_level(model: BPE, phrase_pattern: &str) -> Result<tokenizers::Tokenizer> {
    let bytes = ByteLevel::new(false, false, false);
    let phrases = Split::new(SplitPattern::Regex(phrase_pattern.into()), Isolated, false);
    let mut inner = tokenizers::Tokenizer::new(model);
    inner
        .with_pre_tokenizer(Some(Sequence::new(vec![phrases.map_err(fail)?.into(), bytes.into()])));
    inner.with_decoder(Some(bytes));
    Ok(inner)
}

impl Tokenizer {
    /// Trains a byte-level BPE tokenizer, which can encode any text. No token spans two matches of
    /// `phrase_pattern`.
    pub fn train(texts: &[String], phrase_pattern: &str, max_tokens: usize) -> Result<Self> {
        let mut inner = byte_level(BPE::default(), phrase_pattern)?;
        let trainer = BpeTrainer::builder()
            .show_progress(false)
            .vocab_size(max_tokens)
            .initial_alphabet(ByteLevel::alphabet().into_iter().collect())
            .special_tokens(vec![AddedToken::from(END_TEXT, true)]);
        inner.train(&mut TrainerWrapper::from(trainer.build()), texts.iter()).map_err(fail)?;
        Ok(Self::new(inner))
    }

    /// A tokenizer with a token for each phrase, and one for each byte so that it can encode any
    /// text. BPE would spend two thirds of the vocabulary on the intermediate merges of those
    /// phrases.
    pub fn of_phrases(phrases: &[String]) -> Result<Self> {
        let mut phrases: Vec<&str> = phrases.iter().map(String::as_str).collect();
        // A regular expression takes the first alternative that matches, so the longest go first.
        phrases.sort_by_key(|phrase| (std::cmp::Reverse(phrase.len()), *phrase));
        phrases.dedup();
        let escape = |phrase: &&str| -> String {
            let slash = |character| r"\.+*?()|[]{}^$".contains(character).then_some('\\');
            phrase
                .chars()
                .flat_map(|character| slash(character).into_iter().chain([character]))
                .collect()
        };
        let pattern = phrases.iter().map(escape).collect::<Vec<_>>().join("|");

        let alphabet = BTreeSet::from_iter(ByteLevel::alphabet()).into_iter().map(String::from);
        let mut tokens: Vec<String> = [END_TEXT.to_owned()].into_iter().chain(alphabet).collect();
        for phrase in phrases.into_iter().filter(|phrase| phrase.len() > 1) {
            let mut text = PreTokenizedString::from(phrase);
            ByteLevel::new(false, false, false).pre_tokenize(&mut text).map_err(fail)?;
            let splits = text.get_splits(OffsetReferential::Normalized, OffsetType::None);
            tokens.push(splits.into_iter().map(|(spelling, ..)| spelling).collect());
        }
        let vocabulary: Vocab = tokens.into_iter().zip(0..).collect();
        let model = BPE::builder().vocab_and_merges(vocabulary, Vec::new()).ignore_merges(true);
        let mut inner = byte_level(model.build().map_err(fail)?, &pattern)?;
        inner.add_special_tokens([AddedToken::from(END_TEXT, true)]).map_err(fail)?;
        Ok(Self::new(inner))
    }

    /// Reads `tokenizer.json`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        // `tokenizers` can panic on JSON that is cut short, so the syntax is checked first.
        serde_json::from_slice::<serde::de::IgnoredAny>(bytes).map_err(fail)?;
        tokenizers::Tokenizer::from_bytes(bytes).map(Self::new).map_err(fail)
    }

    fn new(mut inner: tokenizers::Tokenizer) -> Self {
        // Text that spells a special token is encoded as ordinary text.
        inner.set_encode_special_tokens(true);
        let size = inner.get_vocab(true).into_values().max().map_or(0, |last| last as usize + 1);
        let added = inner.get_added_tokens_decoder().into_iter();
        let specials =
            added.filter(|(_, it)| it.special).map(|(id, it)| (id, it.content)).collect();
        Self::of(Arc::new(Full { inner }), size, specials)
    }
}
