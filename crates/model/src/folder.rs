//! A model as it is stored: a Hugging Face folder, with a manifest of our own beside it.

use std::borrow::Cow;

use burn::tensor::Device;
use serde_json::{Value, json};

use crate::{
    Backbone, Chat, Config, Decoder, Error, GenerationConfig, Model, Precision, Probe, Result,
    Settings, Tokenizer, Weights,
    chat::Source,
    manifest::{Manifest, json_bytes, parse, without_bom},
    stored::{self, Index},
};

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
    /// It lists the shards, in a folder that has several in place of the one file of weights.
    pub const INDEX: &str = "model.safetensors.index.json";
    pub const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
    pub const CHAT_TEMPLATE: &str = "chat_template.jinja";

    fn get(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        let bytes = match name {
            Self::MANIFEST => self.manifest.as_ref(),
            Self::CONFIG => Some(&self.config),
            Self::TOKENIZER => Some(&self.tokenizer),
            Self::WEIGHTS => Some(&self.weights),
            _ => None,
        };
        bytes.map(Cow::from)
    }

    /// A pocket model on the browser's CPU, after its self-check. It is the same model as
    /// [`SavedModel::load_checked`] gives, but a program that loads no other holds none of the code of burn
    /// or of `tokenizers`. It plays through a [`Session`](crate::Session) alone: [`Decoder::logits`] panics.
    #[cfg(target_family = "wasm")]
    pub async fn load_light(&self) -> Result<Model> {
        let folder =
            SavedModel::read_with(&mut |name| Ok::<_, Error>(self.get(name)), Tokenizer::light)?;
        folder.checked(folder.with(Decoder::on_host(&folder.config, &folder.weights))).await
    }
}

/// Gives the file of this name; none if the folder has none.
type Reader<'a, 'b, E> = dyn FnMut(&str) -> std::result::Result<Option<Cow<'a, [u8]>>, E> + 'b;

#[derive(Clone)]
pub struct SavedModel {
    pub config: Config,
    pub tokenizer: Tokenizer,
    pub weights: Weights,
    pub settings: Settings,
    pub probe: Option<Probe>,
}

fn missing(file: &'static str) -> Error {
    Error::file(
        file,
        "it is missing; a model needs config.json, tokenizer.json and safetensors weights",
    )
}

/// One shard is in memory at a time.
fn read_shards<E: From<Error>>(
    config: &Config,
    get: &mut Reader<E>,
) -> std::result::Result<Weights, E> {
    let fail = |cause| Error::file(Files::INDEX, cause);
    let index: Index = parse(Files::INDEX, &get(Files::INDEX)?.ok_or(missing(Files::WEIGHTS))?)?;
    let (parameters, mut matrices) = (config.named_parameters(), std::collections::BTreeMap::new());
    for (shard, held) in index.shards(&parameters).map_err(fail)? {
        let absent = format!("the shard {shard} is missing; download it into the same folder");
        let bytes = get(shard)?.ok_or(fail(absent))?;
        let fail = |cause| fail(format!("the shard {shard}: {cause}"));
        let file = stored::open(&bytes).map_err(fail)?;
        for index in held {
            matrices.insert(index, stored::read(&file, &parameters[index]).map_err(fail)?);
        }
    }
    Ok(Weights(matrices.into_values().collect()))
}

/// That of a model from elsewhere, if it has a chat template.
fn read_chat<E: From<Error>>(get: &mut Reader<E>) -> std::result::Result<Option<Chat>, E> {
    let config = get(Files::TOKENIZER_CONFIG)?.map(|bytes| parse(Files::TOKENIZER_CONFIG, &bytes));
    let config: Value = config.transpose()?.unwrap_or_default();
    let jinja = get(Files::CHAT_TEMPLATE)?;
    let jinja = jinja.as_ref().map(|bytes| String::from_utf8_lossy(without_bom(bytes)));
    let source = Source::find(&config, jinja.as_deref());
    Ok(source.map(|source| Chat { source, generation_config: GenerationConfig::default() }))
}

impl SavedModel {
    pub fn from_files(files: &Files) -> Result<Self> {
        Self::read(|name| Ok(files.get(name)))
    }

    /// From any folder of ours or of Hugging Face's. `get` gives the file of a name, or none if the
    /// folder has none. The weights are asked for last.
    pub fn read<'a, E: From<Error>>(
        mut get: impl FnMut(&str) -> std::result::Result<Option<Cow<'a, [u8]>>, E>,
    ) -> std::result::Result<Self, E> {
        Self::read_with(&mut get, Tokenizer::from_bytes)
    }

    fn read_with<E: From<Error>>(
        get: &mut Reader<E>,
        open_tokenizer: fn(&[u8]) -> Result<Tokenizer>,
    ) -> std::result::Result<Self, E> {
        let config = Config::from_json(&get(Files::CONFIG)?.ok_or(missing(Files::CONFIG))?)?;
        let manifest = get(Files::MANIFEST)?.map(|bytes| Manifest::parse(&bytes)).transpose()?;
        let chat = match &manifest {
            Some(manifest) => manifest.chat.clone(),
            None => read_chat(get)?,
        };
        let tokenizer = get(Files::TOKENIZER)?.ok_or(missing(Files::TOKENIZER))?;
        let tokenizer = open_tokenizer(without_bom(&tokenizer))?.with_chat(chat)?;
        if !(1..=config.vocab_size).contains(&tokenizer.size()) {
            let (found, most) = (tokenizer.size(), config.vocab_size);
            let cause = format!("it has {found} tokens, but config.json allows 1 to {most}");
            return Err(Error::file(Files::TOKENIZER, cause).into());
        }
        let weights = match (get(Files::WEIGHTS)?, &manifest) {
            (None, None) => read_shards(&config, get)?,
            (None, Some(_)) => return Err(missing(Files::WEIGHTS).into()),
            (Some(bytes), _) => {
                manifest.iter().try_for_each(|manifest| manifest.verify(Files::WEIGHTS, &bytes))?;
                Weights::from_bytes(&config, &bytes)?
            }
        };
        let (settings, probe) = manifest.map(|it| (it.settings, it.probe)).unwrap_or_default();
        Ok(Self { config, tokenizer, weights, settings, probe })
    }

    /// The chat template and generation config, if this is a chat model.
    pub fn chat(&self) -> Option<&Chat> {
        Chat::of(&self.tokenizer)
    }

    pub fn to_files(&self) -> Files {
        let weights = self.weights.to_bytes(&self.config);
        let manifest = Manifest::new(&self.settings, &self.tokenizer, &weights, self.probe.clone());
        let (config, tokenizer) = (json_bytes(&self.config), self.tokenizer.to_bytes());
        Files { manifest: Some(json_bytes(&manifest)), config, tokenizer, weights }
    }

    /// [`Files::TOKENIZER_CONFIG`], which only `transformers` needs. Without it, it would guess the
    /// tokenizer from the architecture.
    pub fn tokenizer_config(&self) -> Vec<u8> {
        let mut config = self.chat().map_or(json!({}), |chat| json!(chat.source));
        config["tokenizer_class"] = "PreTrainedTokenizerFast".into();
        json_bytes(&config)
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
        self.with(Decoder::load(&self.config, &self.weights, device))
    }

    /// Puts the model on `device`, which has to reproduce the probe if there is one.
    pub async fn load_checked(&self, device: &Device) -> Result<Model> {
        self.load_checked_in(device, Precision::F32).await
    }

    /// The same with float weights in `precision`. Int8 weights stay int8.
    pub async fn load_checked_in(&self, device: &Device, precision: Precision) -> Result<Model> {
        let model = match precision == Precision::F32 || self.weights.is_int8() {
            true => self.load(device),
            false => {
                self.with(Backbone::load(&self.config, &self.weights, device, precision).decoder())
            }
        };
        self.checked(model).await
    }

    async fn checked(&self, model: Model) -> Result<Model> {
        if let Some(probe) = &self.probe {
            probe.check(&model).await?;
        }
        Ok(model)
    }

    fn with(&self, decoder: Decoder) -> Model {
        Model { decoder, tokenizer: self.tokenizer.clone(), settings: self.settings.clone() }
    }
}
