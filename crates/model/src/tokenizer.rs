//! Text to tokens and back: Hugging Face's `tokenizer.json`.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex, PoisonError},
};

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

use crate::{Chat, Error, Files, Manner, Message, Result, chat::Template};

pub type Token = u32;

/// The same few pieces of text come again and again. This many are remembered.
const CACHE_SIZE: usize = 8192;
const END_TEXT: &str = "<|end|>";

#[derive(Clone)]
pub struct Tokenizer {
    inner: Arc<tokenizers::Tokenizer>,
    size: usize,
    cache: Arc<Mutex<HashMap<String, Vec<Token>>>>,
    /// A pretrained model's.
    chat: Option<(Template, Manner)>,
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
    /// The token that begins a pocket model's prompt and ends its reflections.
    pub const END: Token = 0;

    /// Byte-level BPE, so that any text encodes. No token spans two matches of `phrase_pattern`.
    pub fn train(texts: &[String], phrase_pattern: &str, most_tokens: usize) -> Result<Self> {
        let mut inner = byte_level(BPE::default(), phrase_pattern)?;
        let trainer = BpeTrainer::builder()
            .show_progress(false)
            .vocab_size(most_tokens)
            .initial_alphabet(ByteLevel::alphabet().into_iter().collect())
            .special_tokens(vec![AddedToken::from(END_TEXT, true)]);
        inner.train(&mut TrainerWrapper::from(trainer.build()), texts.iter()).map_err(fail)?;
        Ok(Self::new(inner))
    }

    /// A token for each phrase, and for each byte, so that any text encodes. BPE would spend two
    /// thirds of the vocabulary on the halves of phrases that it merges on the way.
    pub fn of_phrases(phrases: &[String]) -> Result<Self> {
        let mut phrases: Vec<&str> = phrases.iter().map(String::as_str).collect();
        // Of the alternatives that match, a regular expression takes the first.
        phrases.sort_by_key(|phrase| (std::cmp::Reverse(phrase.len()), *phrase));
        phrases.dedup();
        let escape = |phrase: &&str| -> String {
            let slash = |sign| r"\.+*?()|[]{}^$".contains(sign).then_some('\\');
            phrase.chars().flat_map(|sign| slash(sign).into_iter().chain([sign])).collect()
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

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        // `tokenizers` can panic on JSON that is cut short, so the syntax is checked first.
        serde_json::from_slice::<serde::de::IgnoredAny>(bytes).map_err(fail)?;
        tokenizers::Tokenizer::from_bytes(bytes).map(Self::new).map_err(fail)
    }

    fn new(mut inner: tokenizers::Tokenizer) -> Self {
        // Text that spells a special token stays text.
        inner.set_encode_special_tokens(true);
        let size = inner.get_vocab(true).into_values().max().map_or(0, |last| last as usize + 1);
        let added = inner.get_added_tokens_decoder().into_iter();
        let specials = added.filter(|(_, it)| it.special).map(|(id, it)| (id, it.content));
        let specials = Arc::new(specials.collect());
        Self { inner: Arc::new(inner), size, cache: Arc::default(), chat: None, specials }
    }

    /// With this chat template and manner, if there is one.
    pub fn with_chat(mut self, chat: Option<Chat>) -> Result<Self> {
        let Some(Chat { source, manner }) = chat else { return Ok(self) };
        let inner = Arc::make_mut(&mut self.inner);
        // The template writes special tokens as text. All other text is defused first.
        inner.set_encode_special_tokens(false);
        inner.with_padding(None).with_truncation(None).map_err(fail)?;
        self.cache = Arc::default();
        self.chat = Some((Template::new(source).map_err(bad_template)?, manner));
        self.render_chat(&[Message::new("user", "Hello.")])?;
        Ok(self)
    }

    pub fn chat(&self) -> Option<Chat> {
        let (template, manner) = self.chat.as_ref()?;
        Some(Chat { source: template.source.clone(), manner: manner.clone() })
    }

    /// None unless it has a chat template.
    pub fn manner(&self) -> Option<&Manner> {
        self.chat.as_ref().map(|(_, manner)| manner)
    }

    pub fn manner_mut(&mut self) -> Option<&mut Manner> {
        self.chat.as_mut().map(|(_, manner)| manner)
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
    pub fn render_chat(&self, messages: &[Message]) -> Result<String> {
        let (template, _) = self.chat.as_ref().ok_or_else(|| bad_template("there is none"))?;
        let defused = |it: &Message| Message::new(&it.role, &self.defuse(&it.content));
        let mut messages: Vec<_> = messages.iter().map(defused).collect();
        template.render(&messages).or_else(|error| match &mut messages[..] {
            // Some templates refuse a system's message.
            [system, user, ..] if system.role == "system" => {
                user.content = format!("{}\n\n{}", system.content, user.content);
                template.render(&messages[1..]).map_err(bad_template)
            }
            _ => Err(bad_template(error)),
        })
    }

    pub fn encode_chat(&self, messages: &[Message]) -> Result<Vec<Token>> {
        self.ids(&self.render_chat(messages)?)
    }

    fn ids(&self, text: &str) -> Result<Vec<Token>> {
        Ok(self.inner.encode_fast(text, false).map_err(fail)?.get_ids().to_vec())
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
        let (mut tokens, mut known) = (Vec::new(), cache());
        for piece in pieces {
            let piece = piece.as_ref();
            if let Some(known) = known.get(piece) {
                tokens.extend(known);
                continue;
            }
            drop(known);
            let encoded = self.ids(&self.defuse(piece))?;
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
    pub fn spell(&self, token: Token) -> Result<String> {
        self.inner.decode(&[token], false).map_err(fail)
    }

    pub fn decode(&self, tokens: &[Token]) -> Result<String> {
        self.inner.decode(tokens, true).map_err(fail)
    }
}
