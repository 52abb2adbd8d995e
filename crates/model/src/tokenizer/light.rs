//! A pocket model's tokenizer, built on the browser's own regular expressions. `tokenizers` and its
//! Unicode tables would double the download. `tests/wasm/parity.rs` checks that the two agree.

use std::{collections::HashMap, sync::Arc};

use js_sys::{JsString, RegExp};
use serde_json::Value;

use super::{Codec, Token, Tokenizer, fail};
use crate::{Error, Files, Result, files::parse};

struct Light {
    file: Vec<u8>,
    /// The regular expression of a phrase. It is a capture group, so that splitting by it keeps the
    /// phrases.
    pattern: String,
    tokens: HashMap<Vec<u8>, Token>,
    /// The bytes of each token.
    spellings: Vec<Vec<u8>>,
    /// For each pair of tokens that BPE merges, the merge's rank and the token that it gives.
    merges: HashMap<[Token; 2], (usize, Token)>,
    /// Whether a phrase that is in the vocabulary becomes that token without any merges.
    ignores_merges: bool,
}

pub(crate) fn not_pocket() -> Error {
    fail("it is not a pocket model's")
}

/// The bytes of a vocabulary entry. Byte-level BPE writes a printable byte as itself, and the other
/// bytes, in order, as the characters from U+0100 on.
fn bytes_of(spelling: &Value) -> Option<Vec<u8>> {
    let byte = |character: char| match u32::from(character).checked_sub(256) {
        None => u8::try_from(character).ok(),
        Some(nth) => (0..=32).chain(127..=160).chain([173]).nth(nth as usize),
    };
    spelling.as_str()?.chars().map(byte).collect()
}

/// Translates a pattern to JavaScript, where a dot excludes more characters than the line feed.
fn in_javascript(pattern: &str) -> String {
    let (mut written, mut is_escaped, mut in_class) = (String::new(), false, false);
    for character in pattern.chars() {
        match character {
            '.' if !is_escaped && !in_class => written.push_str(r"[^\n]"),
            _ => written.push(character),
        }
        in_class =
            if is_escaped { in_class } else { character == '[' || in_class && character != ']' };
        is_escaped = !is_escaped && character == '\\';
    }
    format!("({written})")
}

impl Light {
    fn new(file: &[u8], json: &Value) -> Option<Self> {
        let model = &json["model"];
        let vocabulary = model["vocab"].as_object()?;
        let mut spellings = vec![Vec::new(); vocabulary.len()];
        for (spelling, token) in vocabulary {
            *spellings.get_mut(token.as_u64()? as usize)? = bytes_of(&spelling.as_str().into())?;
        }
        let tokens: HashMap<_, _> = spellings.iter().cloned().zip(0..).collect();
        let merge = |(rank, pair): (usize, &Value)| {
            let (left, right) = (bytes_of(&pair[0])?, bytes_of(&pair[1])?);
            let merged = *tokens.get(&[&left[..], &right].concat())?;
            Some(([*tokens.get(&left)?, *tokens.get(&right)?], (rank, merged)))
        };
        let merges =
            model["merges"].as_array()?.iter().enumerate().map(merge).collect::<Option<_>>()?;
        let pattern = json["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"].as_str()?;
        let (pattern, ignores_merges) = (in_javascript(pattern), model["ignore_merges"] == true);
        let has_every_byte = (0..=255).all(|byte| tokens.contains_key(&[byte][..]));
        has_every_byte.then(|| Self {
            file: file.to_vec(),
            pattern,
            tokens,
            spellings,
            merges,
            ignores_merges,
        })
    }

    /// Encodes one phrase by BPE.
    fn phrase(&self, bytes: &[u8]) -> Vec<Token> {
        if let Some(&whole) = self.tokens.get(bytes).filter(|_| self.ignores_merges) {
            return vec![whole];
        }
        let mut tokens: Vec<Token> = bytes.chunks(1).map(|byte| self.tokens[byte]).collect();
        loop {
            let pairs = tokens.windows(2).enumerate();
            let merges = pairs.filter_map(|(at, it)| Some((self.merges.get(&[it[0], it[1]])?, at)));
            let Some((&(_, merged), at)) = merges.min() else { return tokens };
            tokens.remove(at);
            tokens[at] = merged;
        }
    }
}

impl Codec for Light {
    fn encode(&self, text: &str) -> Result<Vec<Token>> {
        let phrases = JsString::from(text).split_by_pattern(&RegExp::new(&self.pattern, "u"));
        let phrases = phrases.iter().filter_map(|phrase| phrase.as_string());
        Ok(phrases.flat_map(|phrase| self.phrase(phrase.as_bytes())).collect())
    }

    fn decode(&self, tokens: &[Token], skips_special: bool) -> Result<String> {
        let kept = tokens.iter().filter(|&&token| !skips_special || token != Tokenizer::END);
        let bytes = kept.filter_map(|&token| self.spellings.get(token as usize)).flatten();
        Ok(String::from_utf8_lossy(&bytes.copied().collect::<Vec<_>>()).into_owned())
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.file.clone()
    }

    fn parsing_special_tokens(&self) -> Result<Arc<dyn Codec>> {
        Err(not_pocket())
    }
}

impl Tokenizer {
    /// Reads a `tokenizer.json` that [`Tokenizer::train`] or [`Tokenizer::of_phrases`] made.
    pub(crate) fn light(file: &[u8]) -> Result<Self> {
        let light = Light::new(file, &parse(Files::TOKENIZER, file)?).ok_or_else(not_pocket)?;
        let end = [(Self::END, light.decode(&[Self::END], false)?)];
        let size = light.spellings.len();
        Ok(Self::of(Arc::new(light), size, end.into()))
    }
}
