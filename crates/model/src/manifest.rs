//! `mage.json`: what we store beside a Hugging Face folder's own files.

use mage_core::{MemoryMode, Method};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::{Chat, Error, Files, Probe, Result, Tokenizer};

/// The version of `mage.json`, and of the way in which int8 weights are stored.
const FORMAT: u32 = 1;

/// The limit of each JSON file of a model but its tokenizer.
const MOST_BYTES: usize = 16 << 20;

/// How a model is played. They are stored with it, so that the page and `mage eval` sample alike.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The game that it was trained on; none if there were several.
    pub game: Option<String>,
    pub temperature: f64,
    /// The most entries of memory that it reads: as many as it saw in training.
    pub memory_entries: usize,
    /// The memory that it was trained with.
    pub memory: Option<MemoryMode>,
    /// What trained it; none for a base model.
    pub method: Option<Method>,
}

/// Those of a model from elsewhere.
impl Default for Settings {
    fn default() -> Self {
        Self { game: None, temperature: 1.0, memory_entries: 100, memory: None, method: None }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u32,
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat: Option<Chat>,
    weights_bytes: usize,
    weights_sha256: String,
    pub probe: Option<Probe>,
}

/// In hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub(crate) fn parse<T: DeserializeOwned>(file: &'static str, bytes: &[u8]) -> Result<T> {
    if bytes.len() > MOST_BYTES {
        return Err(Error::file(file, "it is over the limit of 16 MiB"));
    }
    serde_json::from_slice(without_bom(bytes)).map_err(|error| Error::file(file, error))
}

pub(crate) fn json_bytes(value: &impl Serialize) -> Vec<u8> {
    (serde_json::to_string_pretty(value).expect("it is plain data") + "\n").into_bytes()
}

impl Manifest {
    pub fn new(
        settings: &Settings,
        tokenizer: &Tokenizer,
        weights: &[u8],
        probe: Option<Probe>,
    ) -> Self {
        Self {
            format: FORMAT,
            settings: settings.clone(),
            chat: Chat::of(tokenizer).cloned(),
            weights_bytes: weights.len(),
            weights_sha256: sha256(weights),
            probe,
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }

        let Version { format } = parse(Files::MANIFEST, bytes)?;
        if format != FORMAT {
            let cause = format!("its format is {format}, but this version reads format {FORMAT}");
            return Err(Error::file(Files::MANIFEST, cause));
        }
        let manifest: Self = parse(Files::MANIFEST, bytes)?;
        if manifest.settings.temperature < 0.0 {
            return Err(Error::file(Files::MANIFEST, "the temperature must be 0 or more"));
        }
        Ok(manifest)
    }

    pub fn verify(&self, file: &'static str, weights: &[u8]) -> Result<()> {
        let (found, expected) = (weights.len(), self.weights_bytes);
        if found != expected {
            let cause = format!(
                "it is damaged: it has {found} bytes, and should have {expected}; download it again"
            );
            return Err(Error::file(file, cause));
        }
        if !sha256(weights).eq_ignore_ascii_case(&self.weights_sha256) {
            let cause = "it is damaged: its SHA-256 is not the one in mage.json; download it again";
            return Err(Error::file(file, cause));
        }
        Ok(())
    }
}
