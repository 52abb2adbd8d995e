//! A saved model: a Hugging Face folder, with a manifest of our own beside its files.

use std::{borrow::Cow, collections::BTreeMap};

use burn::tensor::Device;
use serde_json::{Value, json};

use crate::{
    Backbone, Chat, Config, Decoder, Error, Files, GenerationConfig, Model, Precision, Probe,
    Result, Settings, Tokenizer, Weights,
    chat_template::TemplateSource,
    files::{json_bytes, parse, without_bom},
    manifest::Manifest,
    tensor_file::{self, Index},
};

/// Gives the bytes of the file with this name, or `None` if the folder has no such file.
type Reader<'a, 'b, E> = dyn FnMut(&str) -> std::result::Result<Option<Cow<'a, [u8]>>, E> + 'b;

/// A model in the host's memory, as it is read from a folder or written to one.
#[derive(Clone)]
pub struct SavedModel {
    pub config: Config,
    pub tokenizer: Tokenizer,
    pub weights: Weights,
    pub settings: Settings,
    /// Known logits that a device has to reproduce when the model is loaded.
    pub probe: Option<Probe>,
}

fn missing(file: &'static str) -> Error {
    Error::file(
        file,
        "it is missing; a model needs config.json, tokenizer.json and safetensors weights",
    )
}

/// Reads weights that are split over several files, with one file in memory at a time.
fn read_shards<E: From<Error>>(
    config: &Config,
    get: &mut Reader<E>,
) -> std::result::Result<Weights, E> {
    let fail = |cause| Error::file(Files::INDEX, cause);
    let index: Index = parse(Files::INDEX, &get(Files::INDEX)?.ok_or(missing(Files::WEIGHTS))?)?;
    let (parameters, mut matrices) = (config.named_parameters(), BTreeMap::new());
    for (shard, held) in index.shards(&parameters).map_err(fail)? {
        let absent = format!("the shard {shard} is missing; download it into the same folder");
        let bytes = get(shard)?.ok_or(fail(absent))?;
        let fail = |cause| fail(format!("the shard {shard}: {cause}"));
        let file = tensor_file::open(&bytes).map_err(fail)?;
        for index in held {
            matrices.insert(index, tensor_file::read(&file, &parameters[index]).map_err(fail)?);
        }
    }
    Ok(Weights(matrices.into_values().collect()))
}

/// Reads a pretrained model's chat template, if it has one.
fn read_chat<E: From<Error>>(get: &mut Reader<E>) -> std::result::Result<Option<Chat>, E> {
    let config = get(Files::TOKENIZER_CONFIG)?.map(|bytes| parse(Files::TOKENIZER_CONFIG, &bytes));
    let config: Value = config.transpose()?.unwrap_or_default();
    let jinja = get(Files::CHAT_TEMPLATE)?;
    let jinja = jinja.as_ref().map(|bytes| String::from_utf8_lossy(without_bom(bytes)));
    let source = TemplateSource::find(&config, jinja.as_deref());
    Ok(source.map(|source| Chat { source, generation_config: GenerationConfig::default() }))
}

impl SavedModel {
    /// Reads a model whose files are already in memory.
    pub fn from_files(files: &Files) -> Result<Self> {
        Self::read(|name| Ok(files.get(name)))
    }

    /// Reads one of our folders or one of Hugging Face's. `get` gives the bytes of the file with a
    /// name, or `None` if the folder has no such file. The weights are asked for last.
    pub fn read<'a, E: From<Error>>(
        mut get: impl FnMut(&str) -> std::result::Result<Option<Cow<'a, [u8]>>, E>,
    ) -> std::result::Result<Self, E> {
        Self::read_with(&mut get, |bytes, chat| Tokenizer::from_bytes(bytes)?.with_chat(chat))
    }

    /// `open_tokenizer` is a parameter so that a program links only the tokenizer that it uses.
    fn read_with<E: From<Error>>(
        get: &mut Reader<E>,
        open_tokenizer: fn(&[u8], Option<Chat>) -> Result<Tokenizer>,
    ) -> std::result::Result<Self, E> {
        let config = Config::from_json(&get(Files::CONFIG)?.ok_or(missing(Files::CONFIG))?)?;
        let manifest = get(Files::MANIFEST)?.map(|bytes| Manifest::parse(&bytes)).transpose()?;
        let chat = match &manifest {
            Some(manifest) => manifest.chat.clone(),
            None => read_chat(get)?,
        };
        let tokenizer = get(Files::TOKENIZER)?.ok_or(missing(Files::TOKENIZER))?;
        let tokenizer = open_tokenizer(without_bom(&tokenizer), chat)?;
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

    /// The files that [`from_files`](Self::from_files) reads back.
    pub fn to_files(&self) -> Files {
        let weights = self.weights.to_bytes(&self.config);
        let manifest = Manifest::new(&self.settings, self.chat(), &weights, self.probe.clone());
        let (config, tokenizer) = (json_bytes(&self.config), self.tokenizer.to_bytes());
        Files { manifest: Some(json_bytes(&manifest)), config, tokenizer, weights }
    }

    /// The bytes of [`Files::TOKENIZER_CONFIG`]. Only `transformers` needs that file, without which
    /// it would guess the tokenizer from the architecture.
    pub fn tokenizer_config(&self) -> Vec<u8> {
        let mut config = self.chat().map_or(json!({}), |chat| json!(chat.source));
        config["tokenizer_class"] = "PreTrainedTokenizerFast".into();
        json_bytes(&config)
    }

    /// The same model in int8, with its probe recorded anew on `device`.
    pub async fn quantized(&self, device: &Device) -> Result<Self> {
        let mut int8 = Self { weights: self.weights.to_int8(&self.config), ..self.clone() };
        let text = self.probe.as_ref().map_or("The quick brown fox.", |probe| &probe.text);
        int8.probe = Some(Probe::record(&int8.load(device), text).await?);
        Ok(int8)
    }

    /// Puts the model on `device`, without checking the device.
    pub fn load(&self, device: &Device) -> Model {
        self.with_decoder(Decoder::load(&self.config, &self.weights, device))
    }

    /// Puts the model on `device`, and checks that the device reproduces the probe if there is one.
    pub async fn load_checked(&self, device: &Device) -> Result<Model> {
        self.load_checked_in(device, Precision::F32).await
    }

    /// Like [`load_checked`](Self::load_checked), with float weights held in `precision`. Int8
    /// weights stay int8.
    pub async fn load_checked_in(&self, device: &Device, precision: Precision) -> Result<Model> {
        let model = match precision == Precision::F32 || self.weights.is_int8() {
            true => self.load(device),
            false => self.with_decoder(
                Backbone::load(&self.config, &self.weights, device, precision).decoder(),
            ),
        };
        self.checked(model).await
    }

    async fn checked(&self, model: Model) -> Result<Model> {
        if let Some(probe) = &self.probe {
            probe.check(&model).await?;
        }
        Ok(model)
    }

    fn with_decoder(&self, decoder: Decoder) -> Model {
        Model { decoder, tokenizer: self.tokenizer.clone(), settings: self.settings.clone() }
    }
}

#[cfg(target_family = "wasm")]
impl Files {
    /// Loads a pocket model on the browser's CPU, and runs its self-check.
    ///
    /// The model is the same as [`SavedModel::load_checked`] gives, but a program that loads models
    /// only in this way links neither burn nor `tokenizers`. The model works only through a
    /// [`Session`](crate::Session): [`Decoder::logits`] panics.
    pub async fn load_light(&self) -> Result<Model> {
        let open_tokenizer = |bytes: &[u8], chat: Option<Chat>| match chat {
            None => Tokenizer::light(bytes),
            Some(_) => Err(crate::tokenizer::light::not_pocket()),
        };
        let saved =
            SavedModel::read_with(&mut |name| Ok::<_, Error>(self.get(name)), open_tokenizer)?;
        saved.checked(saved.with_decoder(Decoder::on_host(&saved.config, &saved.weights))).await
    }
}
