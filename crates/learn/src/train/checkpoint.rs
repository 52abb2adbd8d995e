//! Checkpoints: all that a run needs in order to resume, in one safetensors file whose entries are
//! themselves files.

use std::collections::{BTreeMap, HashMap};

use burn::{
    optim::{AdamWState, AdaptiveMomentumState},
    tensor::{Device, Tensor},
};
use mage_core::InputError;
use mage_model::{Chat, Config, Lora, SavedModel, Tokenizer, Weights, sha256};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};

use super::{history::History, optimizer::Optimizer, progress::Stage, recipe::Recipe};
use crate::{Error, Result};

/// Format 2 adds the best weights and the entropy controller. A run that has neither writes format
/// 1.
const FORMAT: u32 = 2;
const DIGEST: &str = "sha256";

/// The part of a run that a checkpoint holds.
#[derive(Clone)]
pub(super) struct State {
    /// The steps that are done, through both stages.
    pub step: usize,
    pub config: Config,
    pub tokenizer: Tokenizer,
    /// In a LoRA run, its settings and the fingerprint of the adapted model, which is not stored.
    /// The optimizer's parameters are then LoRA's factors.
    pub lora: Option<(Lora, String)>,
    pub optimizer: Optimizer,
    /// The reference model: the weights that MAGE started from. There is none during the warm
    /// start.
    pub reference: Option<Vec<Tensor<2>>>,
    /// The weights that had the best validation so far.
    pub best: Option<Vec<Tensor<2>>>,
    pub history: History,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    format: u32,
    pub step: usize,
    optimizer_steps: usize,
    pub config: Config,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat: Option<Chat>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lora: Option<(Lora, String)>,
    /// The name that the game gives itself. Older checkpoints have neither this nor the recipe.
    #[serde(default)]
    pub game: Option<String>,
    /// The recipe is kept as plain JSON, so that a setting of a later release does no harm.
    #[serde(default)]
    pub recipe: serde_json::Value,
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    InputError(format!("it is damaged ({cause})")).into()
}

/// The SHA-256 of the entries' own hashes, taken in the order of their names.
fn digest<'a>(entries: impl Iterator<Item = (&'a str, &'a [u8])>) -> String {
    let hashes: BTreeMap<_, _> = entries.map(|(name, bytes)| (name, sha256(bytes))).collect();
    sha256(hashes.into_values().collect::<String>().as_bytes())
}

impl State {
    /// The parameters that `stage` leaves. MAGE leaves those with the best validation, if it has any.
    pub fn exported_parameters(&self, stage: Stage) -> &[Tensor<2>] {
        let kept = if stage == Stage::WarmStart { &self.reference } else { &self.best };
        kept.as_ref().unwrap_or(&self.optimizer.parameters)
    }

    /// Fails unless `model` is the one that the run's LoRA adapts, or is none in a run without LoRA.
    pub fn check_adapts(&self, model: Option<&SavedModel>) -> Result<()> {
        let fingerprint = model.map(|model| model.weights.fingerprint());
        if self.lora.as_ref().map(|(_, stored)| stored) != fingerprint.as_ref() {
            let cause = "it adapts another model than the one that `base` now names";
            return Err(InputError(cause.into()).into());
        }
        Ok(())
    }

    pub async fn to_bytes(&self, game: &str, recipe: &Recipe) -> Result<Vec<u8>> {
        let moments = || self.optimizer.states.iter().map(|state| &state.momentum);
        let header = Header {
            format: if self.best.is_some() || self.history.entropy.is_some() { FORMAT } else { 1 },
            step: self.step,
            optimizer_steps: moments().next().map_or(0, |moments| moments.time),
            config: self.config.clone(),
            chat: Chat::of(&self.tokenizer).cloned(),
            lora: self.lora.clone(),
            game: Some(game.to_owned()),
            recipe: serde_json::to_value(recipe).expect("plain data can be serialised"),
        };
        let mut entries = vec![
            ("header", serde_json::to_vec(&header).expect("plain data can be serialised")),
            ("past", serde_json::to_vec(&self.history).expect("plain data can be serialised")),
            ("tokenizer", self.tokenizer.to_bytes()),
        ];
        let sets = [
            ("weights", self.optimizer.parameters.clone()),
            ("base", self.reference.clone().unwrap_or_default()),
            ("best", self.best.clone().unwrap_or_default()),
            ("moment_1", moments().map(|moments| moments.moment_1.clone()).collect()),
            ("moment_2", moments().map(|moments| moments.moment_2.clone()).collect()),
        ];
        for (name, tensors) in sets.into_iter().filter(|(_, tensors)| !tensors.is_empty()) {
            let weights = Weights::from_tensors(&tensors).await?;
            let bytes = match &self.lora {
                Some((lora, _)) => lora.to_bytes(&self.config, &weights),
                None => weights.to_bytes(&self.config),
            };
            entries.push((name, bytes));
        }
        let views = entries.iter().map(|(name, bytes)| {
            (
                name,
                TensorView::new(Dtype::U8, vec![bytes.len()], bytes).expect("bytes fit any length"),
            )
        });
        let digest = digest(entries.iter().map(|(name, bytes)| (*name, &bytes[..])));
        let metadata = HashMap::from([(DIGEST.to_owned(), digest)]);
        Ok(safetensors::serialize(views, Some(metadata)).expect("the header is small"))
    }

    pub fn from_bytes(bytes: &[u8], device: &Device) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes).map_err(damaged)?;
        let entry = |name: &str| file.tensor(name).map(|view| view.data()).map_err(damaged);
        let header: serde_json::Value =
            serde_json::from_slice(entry("header")?).map_err(damaged)?;
        if !(1..=FORMAT).any(|known| header["format"] == known) {
            let found = &header["format"];
            let cause =
                format!("its format is {found}, but this version reads formats 1 to {FORMAT}");
            return Err(InputError(cause).into());
        }
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let stored = metadata.metadata().as_ref().and_then(|metadata| metadata.get(DIGEST));
        if stored != Some(&digest(file.iter().map(|(name, view)| (name, view.data())))) {
            return Err(damaged("its SHA-256 is not the one that was saved with it"));
        }
        let Header { step, optimizer_steps: time, config, chat, lora, .. } =
            serde_json::from_value(header).map_err(damaged)?;
        config.validate().map_err(damaged)?;
        let tensors = |name: &str| -> Result<Vec<Tensor<2>>> {
            let weights = match &lora {
                Some((lora, _)) => lora.from_bytes(&config, entry(name)?),
                None => Weights::from_bytes(&config, entry(name)?),
            };
            Ok(weights.map_err(damaged)?.to_tensors(device))
        };

        let settings = lora.as_ref().map(|(lora, _)| *lora);
        let mut optimizer = Optimizer::new(&config, settings, tensors("weights")?);
        if time > 0 {
            let state = |(moment_1, moment_2)| AdamWState {
                momentum: AdaptiveMomentumState { time, moment_1, moment_2, max_moment_2: None },
            };
            optimizer.states =
                tensors("moment_1")?.into_iter().zip(tensors("moment_2")?).map(state).collect();
        }
        let optional = |name| entry(name).is_ok().then(|| tensors(name)).transpose();
        let (reference, best) = (optional("base")?, optional("best")?);
        let tokenizer = Tokenizer::from_bytes(entry("tokenizer")?);
        let tokenizer = tokenizer.and_then(|it| it.with_chat(chat)).map_err(damaged)?;
        let history = entry("past")
            .map_or(Ok(History::default()), serde_json::from_slice)
            .map_err(damaged)?;
        Ok(Self { step, config, tokenizer, lora, optimizer, reference, best, history })
    }
}
