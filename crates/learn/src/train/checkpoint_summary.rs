//! Reads a checkpoint without opening its run, which would need the run's game and opponents.

use burn::tensor::Device;
use mage_model::{Adapter, Config, Lora, Probe, SavedModel, Tokenizer, Weights};
use safetensors::SafeTensors;
use serde::Deserialize;
use serde_json::json;

use super::{
    checkpoint::{Header, State, damaged},
    history::Validation,
    progress::Stage,
    recipe::Recipe,
};
use crate::{Result, writes_generic_notes};

/// The text of the self-check of a model that is taken from a checkpoint.
const PROBE_TEXT: &str = "The quick brown fox.";

/// What can be read from a checkpoint without opening its run.
#[non_exhaustive]
pub struct CheckpointSummary<'a> {
    /// The steps that are done, through both stages.
    pub step: usize,
    /// The step with the best validation so far, if there has been one.
    pub best_step: Option<usize>,
    /// The recipe that the run had when it saved the checkpoint. Older checkpoints lack it.
    pub recipe: Option<Recipe>,
    /// The model's architecture.
    pub config: Config,
    /// The LoRA settings, if the run trains an adapter.
    pub lora: Option<Lora>,
    /// Whether the model writes the generic note, and not a tutor's.
    pub writes_generic_notes: bool,
    /// The weights file of the float model, or of the adapter, that the run would now export.
    pub weights: &'a [u8],
    game: Option<String>,
    bytes: &'a [u8],
}

/// The part of a checkpoint's history that the summary needs.
#[derive(Deserialize)]
struct Best {
    best: Option<Validation>,
}

impl<'a> CheckpointSummary<'a> {
    /// Reads the summary from a checkpoint's bytes, without checking their SHA-256.
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes).map_err(damaged)?;
        let entry = |name: &str| file.tensor(name).map(|view| view.data()).map_err(damaged);
        let Header { step, config, chat, lora, game, recipe, .. } =
            serde_json::from_slice(entry("header")?).map_err(damaged)?;
        let tokenizer = Tokenizer::from_bytes(entry("tokenizer")?);
        let tokenizer = tokenizer.and_then(|it| it.with_chat(chat)).map_err(damaged)?;
        let history = entry("past").ok().and_then(|it| serde_json::from_slice::<Best>(it).ok());
        Ok(Self {
            step,
            best_step: history.and_then(|history| history.best).map(|best| best.step),
            recipe: serde_json::from_value(recipe).ok(),
            config,
            lora: lora.map(|(lora, _)| lora),
            writes_generic_notes: writes_generic_notes(&tokenizer),
            weights: entry("best").or_else(|_| entry("weights"))?,
            game,
            bytes,
        })
    }

    /// The model that the run of `recipe` would now export for `stage`, as
    /// [`Trainer::saved_model`](super::Trainer::saved_model) gives it. A LoRA run needs the model that
    /// it adapts. The logits of the self-check are computed on `trusted`.
    pub async fn saved_model(
        &self,
        recipe: &Recipe,
        stage: Stage,
        adapted_model: Option<SavedModel>,
        trusted: &Device,
    ) -> Result<SavedModel> {
        recipe.rules.validate()?;
        let state = State::from_bytes(self.bytes, trusted)?;
        state.check_adapts(adapted_model.as_ref())?;
        // A bridged game's own name cannot be told from the `bridge:COMMAND` in its recipe.
        let game = self.game.as_deref().or(Some(&*recipe.game).filter(|it| !it.contains(':')));
        let settings = recipe.play_settings(game, if stage == Stage::Mage { self.step } else { 0 });
        let weights = match adapted_model.zip(self.lora) {
            Some((model, _)) if stage == Stage::WarmStart => model.weights,
            Some((model, Lora { rank, alpha })) => {
                let config = json!({ "peft_type": "LORA", "r": rank, "lora_alpha": alpha });
                let (config, weights) = (config.to_string().into_bytes(), self.weights.to_vec());
                Adapter { config, weights, manifest: None }.merged(model)?.weights
            }
            None => Weights::from_tensors(state.exported_parameters(stage)).await?,
        };
        let State { config, tokenizer, .. } = state;
        let mut saved = SavedModel { config, tokenizer, weights, settings, probe: None };
        // An exported adapter has no self-check either.
        if self.lora.is_none() {
            saved.probe = Some(Probe::record(&saved.load(trusted), PROBE_TEXT).await?);
        }
        Ok(saved)
    }
}
