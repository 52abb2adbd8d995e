//! A model as it is stored: a Hugging Face folder, with a manifest of our own beside it.

use burn::tensor::Device;
use mage_core::{MemoryMode, Method};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::{Config, Decoder, Error, Model, Probe, Result, Tokenizer, Weights};

/// The version of `mage.json`, and of the way in which int8 weights are stored.
const FORMAT: u32 = 1;

/// The bytes of a folder's files. A model from elsewhere has no manifest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Files {
    pub manifest: Option<Vec<u8>>,
    pub config: Vec<u8>,
    pub tokenizer: Vec<u8>,
    pub weights: Vec<u8>,
}

impl Files {
    pub const MANIFEST: &str = "mage.json";
    pub const CONFIG: &str = "config.json";
    pub const TOKENIZER: &str = "tokenizer.json";
    pub const WEIGHTS: &str = "model.safetensors";
}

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
struct Manifest {
    format: u32,
    #[serde(flatten)]
    settings: Settings,
    weights_bytes: usize,
    weights_sha256: String,
    probe: Option<Probe>,
}

#[derive(Clone)]
pub struct Folder {
    pub config: Config,
    pub tokenizer: Tokenizer,
    pub weights: Weights,
    pub settings: Settings,
    pub probe: Option<Probe>,
}

/// In hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

fn parse<T: DeserializeOwned>(file: &'static str, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(without_bom(bytes)).map_err(|error| Error::file(file, error))
}

impl Manifest {
    fn parse(bytes: &[u8], weights: &[u8]) -> Result<Self> {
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
        let (found, expected) = (weights.len(), manifest.weights_bytes);
        if found != expected {
            let cause = format!("it is damaged: it has {found} bytes, and should have {expected}");
            return Err(Error::file(Files::WEIGHTS, cause));
        }
        if !sha256(weights).eq_ignore_ascii_case(&manifest.weights_sha256) {
            let cause = "it is damaged: its SHA-256 is not the one in mage.json";
            return Err(Error::file(Files::WEIGHTS, cause));
        }
        Ok(manifest)
    }
}

impl Folder {
    pub fn from_files(files: &Files) -> Result<Self> {
        let manifest = files.manifest.as_ref().map(|bytes| Manifest::parse(bytes, &files.weights));
        let (settings, probe) = match manifest.transpose()? {
            Some(manifest) => (manifest.settings, manifest.probe),
            None => (Settings::default(), None),
        };
        let config: Config = parse(Files::CONFIG, &files.config)?;
        config.validate().map_err(|cause| Error::file(Files::CONFIG, cause))?;
        let tokenizer = Tokenizer::from_bytes(without_bom(&files.tokenizer))?;
        if !(1..=config.vocab_size).contains(&tokenizer.size()) {
            let (found, most) = (tokenizer.size(), config.vocab_size);
            let cause = format!("it has {found} tokens, but config.json allows 1 to {most}");
            return Err(Error::file(Files::TOKENIZER, cause));
        }
        let weights = Weights::from_bytes(&config, &files.weights)?;
        Ok(Self { config, tokenizer, weights, settings, probe })
    }

    pub fn to_files(&self) -> Files {
        fn json(value: &impl Serialize) -> Vec<u8> {
            (serde_json::to_string_pretty(value).expect("it is plain data") + "\n").into_bytes()
        }
        let weights = self.weights.to_bytes(&self.config);
        let manifest = Manifest {
            format: FORMAT,
            settings: self.settings.clone(),
            weights_bytes: weights.len(),
            weights_sha256: sha256(&weights),
            probe: self.probe.clone(),
        };
        let (config, tokenizer) = (json(&self.config), self.tokenizer.to_bytes());
        Files { manifest: Some(json(&manifest)), config, tokenizer, weights }
    }

    /// The same model in int8, with its probe recorded anew on `device`.
    pub async fn quantized(&self, device: &Device) -> Result<Self> {
        let mut folder = Self { weights: self.weights.quantized(), ..self.clone() };
        let text = self.probe.as_ref().map_or("The quick brown fox.", |probe| &probe.text);
        folder.probe = Some(Probe::record(&folder.load(device), text).await?);
        Ok(folder)
    }

    /// Puts the model on `device`, without checking the device.
    pub fn load(&self, device: &Device) -> Model {
        Model {
            decoder: Decoder::load(&self.config, &self.weights, device),
            tokenizer: self.tokenizer.clone(),
            settings: self.settings.clone(),
        }
    }

    /// Puts the model on `device`, which has to reproduce the probe if there is one.
    pub async fn load_checked(&self, device: &Device) -> Result<Model> {
        let model = self.load(device);
        if let Some(probe) = &self.probe {
            probe.check(&model).await?;
        }
        Ok(model)
    }
}
