//! LoRA: a change of low rank to each of a layer's seven matrices, stored as PEFT stores it.

use burn::tensor::{Device, Tensor};
use mage_core::Seed;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Config, Decoder, Error, Matrix, Parameter, ParameterKind, Precision, Result, SavedModel,
    Weights,
    linear::Linear,
    manifest::{Manifest, json_bytes, parse},
    stored,
    weights::Values,
};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Lora {
    pub rank: usize,
    /// The change is multiplied by alpha / rank.
    pub alpha: f64,
}

impl Lora {
    fn scale(self) -> f64 {
        self.alpha / self.rank as f64
    }

    /// The adapter's parameters, in the order of its tensors: for each layer matrix of the model,
    /// factor A and then factor B.
    pub fn named_parameters(self, config: &Config) -> Vec<Parameter> {
        let factors = |Parameter { name, shape: [outputs, inputs], .. }| {
            let module = format!("base_model.model.{}", name.trim_end_matches(".weight"));
            let factor = |side, kind, shape| Parameter {
                name: format!("{module}.lora_{side}.weight"),
                kind,
                shape,
            };
            [
                factor("A", ParameterKind::LoraA, [self.rank, inputs]),
                factor("B", ParameterKind::LoraB, [outputs, self.rank]),
            ]
        };
        let adapted = config.named_parameters().into_iter().filter(Parameter::is_adapted_by_lora);
        adapted.flat_map(factors).collect()
    }

    pub fn parameters(self, config: &Config) -> usize {
        self.named_parameters(config)
            .iter()
            .map(|parameter| parameter.shape[0] * parameter.shape[1])
            .sum()
    }

    /// Initial factors, whose product is zero. As in PEFT, A is uniform within ±1/√inputs and B is 0.
    pub fn init(self, config: &Config, seed: Seed) -> Weights {
        let factor = |parameter: &Parameter| {
            let bound = match parameter.kind {
                ParameterKind::LoraA => (parameter.shape[1] as f64).sqrt().recip(),
                _ => 0.0,
            };
            Matrix::uniform(parameter, seed, bound)
        };
        Weights(self.named_parameters(config).iter().map(factor).collect())
    }

    pub fn to_bytes(self, config: &Config, factors: &Weights) -> Vec<u8> {
        stored::write(self.named_parameters(config), &factors.0)
    }

    /// A matrix for which the file has neither factor is left as it is.
    pub fn from_bytes(self, config: &Config, bytes: &[u8]) -> Result<Weights> {
        let fail = |cause| Error::file(Adapter::WEIGHTS, cause);
        let (file, parameters) =
            (stored::open(bytes).map_err(fail)?, self.named_parameters(config));
        let mut names = file.names();
        names.sort_unstable();
        if let Some(name) =
            names.iter().find(|name| parameters.iter().all(|parameter| parameter.name != **name))
        {
            return Err(fail(format!(
                "{name} is not a factor of one of this model's attention or MLP matrices; check the \
                 base model, or merge the adapter with PEFT"
            )));
        }
        let mut factors = Vec::new();
        for pair in parameters.chunks(2) {
            let is_absent = pair.iter().all(|parameter| file.tensor(&parameter.name).is_err());
            for parameter in pair {
                factors.push(match is_absent {
                    true => Matrix::uniform(parameter, Seed(0), 0.0),
                    false => stored::read(&file, parameter).map_err(fail)?,
                });
            }
        }
        Ok(Weights(factors))
    }
}

/// A model's frozen weights on a device.
#[derive(Clone)]
pub struct Backbone {
    config: Config,
    parts: Vec<Linear>,
}

impl Backbone {
    pub fn load(config: &Config, weights: &Weights, device: &Device, precision: Precision) -> Self {
        let part = |matrix: &Matrix| Linear::wide(matrix.to_tensor(device), precision);
        Self { config: config.clone(), parts: weights.0.iter().map(part).collect() }
    }

    pub fn decoder(&self) -> Decoder {
        Decoder::assemble(&self.config, self.parts.iter().cloned())
    }

    /// With `factors` in the order of [`Lora::init`]. Gradients flow to those that ask for them.
    pub fn adapted(&self, lora: Lora, factors: &[Tensor<2>]) -> Decoder {
        let mut pairs = factors.as_chunks().0.iter().cloned();
        let part = |(parameter, frozen): (Parameter, &Linear)| {
            let frozen = frozen.clone();
            #[cfg(feature = "autodiff")]
            let frozen = if factors[0].is_autodiff() { frozen.among_tracked() } else { frozen };
            if !parameter.is_adapted_by_lora() {
                return frozen;
            }
            let down_and_up = Box::new(pairs.next().expect("the factors fit the config"));
            Linear::Adapted { frozen: Box::new(frozen), down_and_up, scale: lora.scale() }
        };
        Decoder::assemble(
            &self.config,
            self.config.named_parameters().into_iter().zip(&self.parts).map(part),
        )
    }
}

/// The files of an adapter's folder. Only one of ours has a manifest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Adapter {
    pub config: Vec<u8>,
    pub weights: Vec<u8>,
    pub manifest: Option<Vec<u8>>,
}

impl Adapter {
    pub const CONFIG: &str = "adapter_config.json";
    pub const WEIGHTS: &str = "adapter_model.safetensors";

    /// For `model`, which is called `base`, with that model's settings and manner.
    pub fn new(base: &str, model: &crate::Model, lora: Lora, factors: &Weights) -> Self {
        let modules = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"];
        let config = json!({
            "peft_type": "LORA",
            "task_type": "CAUSAL_LM",
            "base_model_name_or_path": base,
            "r": lora.rank,
            "lora_alpha": lora.alpha,
            "lora_dropout": 0.0,
            "bias": "none",
            "target_modules": modules,
        });
        let weights = lora.to_bytes(model.decoder.config(), factors);
        let manifest = Manifest::new(&model.settings, &model.tokenizer, &weights, None);
        Self { config: json_bytes(&config), weights, manifest: Some(json_bytes(&manifest)) }
    }

    /// The name or the folder of the model that it adapts.
    pub fn base(&self) -> Result<String> {
        let config: Value = parse(Self::CONFIG, &self.config)?;
        let missing = || Error::file(Self::CONFIG, "it has no base_model_name_or_path");
        config["base_model_name_or_path"].as_str().map(str::to_owned).ok_or_else(missing)
    }

    fn lora(&self) -> Result<Lora> {
        let config: Value = parse(Self::CONFIG, &self.config)?;
        let refuse = |cause: &str| {
            Error::file(Self::CONFIG, format!("{cause}; merge it with PEFT, and pass that folder"))
        };
        let is_set = |key: &&str| match &config[key] {
            Value::Object(entries) => !entries.is_empty(),
            value => !value.is_null() && *value != false,
        };
        let variants = ["use_dora", "rank_pattern", "alpha_pattern", "layer_replication"];
        if let Some(key) = variants.into_iter().chain(["alora_invocation_tokens"]).find(is_set) {
            return Err(refuse(&format!("{key} is not supported")));
        }
        let rank = config["r"].as_u64().filter(|rank| (1..=1024).contains(rank));
        let (true, Some(rank), Some(alpha)) =
            (config["peft_type"] == "LORA", rank, config["lora_alpha"].as_f64())
        else {
            return Err(refuse("it must be LORA, with a lora_alpha and an r from 1 to 1024"));
        };
        // Rank-stabilised LoRA divides by the root of the rank.
        let alpha = if is_set(&"use_rslora") { alpha * (rank as f64).sqrt() } else { alpha };
        Ok(Lora { rank: rank as usize, alpha })
    }

    /// `base`, unchanged but for being asked as the adapter is.
    pub fn apply_settings(&self, mut base: SavedModel) -> Result<SavedModel> {
        if let Some(bytes) = &self.manifest {
            let manifest = Manifest::parse(bytes)?;
            manifest.verify(Self::WEIGHTS, &self.weights)?;
            base.tokenizer = base.tokenizer.with_chat(manifest.chat)?;
            base.settings = manifest.settings;
        }
        base.settings.method = None;
        Ok(base)
    }

    /// `base` with the change added into its matrices, which become float32.
    pub fn merged(&self, base: SavedModel) -> Result<SavedModel> {
        let (lora, mut model) = (self.lora()?, self.apply_settings(base)?);
        let factors = lora.from_bytes(&model.config, &self.weights)?;
        let all = model.config.named_parameters().into_iter().zip(&mut model.weights.0);
        for ((_, matrix), pair) in
            all.filter(|(parameter, _)| parameter.is_adapted_by_lora()).zip(factors.0.chunks(2))
        {
            let (mut values, down, up) = (matrix.floats(), pair[0].floats(), pair[1].floats());
            for (row, up) in values.chunks_mut(matrix.shape[1]).zip(up.chunks(lora.rank)) {
                for (up, down) in up.iter().zip(down.chunks(row.len())) {
                    let weight = up * lora.scale() as f32;
                    row.iter_mut().zip(down).for_each(|(value, down)| *value += weight * down);
                }
            }
            *matrix = Matrix::new(matrix.shape, Values::Float(values));
        }
        if let Some(bytes) = &self.manifest {
            model.settings = Manifest::parse(bytes)?.settings;
        }
        Ok(SavedModel { probe: None, ..model })
    }
}
