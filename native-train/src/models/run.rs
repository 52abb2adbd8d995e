//! Chooses between a run's saved models and its checkpoint. The checkpoint is the newer of the two
//! while the run trains, and after it is killed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use burn::tensor::Device;
use futures::executor::block_on;
use mage_learn::train::{CheckpointSummary, Recipe, Stage};
use mage_model::{Adapter, Config, Files, SavedModel};

use super::hub::is_hub_name;
use crate::{
    checkpoint::check_recipe,
    error::{bad_input, cannot},
    event::{Event, Monitor},
    layout::{ADAPTER, CHECKPOINT, METRICS, RECIPE, Role, WeightType, model_folder},
    toml_file::read_toml,
};

/// A larger checkpoint takes too much time and memory to be read for its model alone.
const MAX_CHECKPOINT_BYTES: u64 = 1 << 30;

/// A run's checkpoint, as the source of a model.
pub struct RunCheckpoint {
    pub path: PathBuf,
    pub config: Config,
    /// The folder or the name of the model that the run adapts, if it is a LoRA run.
    pub adapted_model: Option<PathBuf>,
    /// The file is read once, since a run that is training replaces it.
    bytes: Vec<u8>,
    recipe: Recipe,
    weights: WeightType,
}

impl RunCheckpoint {
    /// The checkpoint of the run in the folder `run`, if it is to be read in place of the run's saved
    /// models. Warns if the model is not the one that the run will end with.
    pub fn find(
        run: &Path,
        weights: WeightType,
        role: Role,
        monitor: &Monitor,
    ) -> Result<Option<Self>> {
        // A run writes these files last, so its other saved models are at least as new.
        let exports = [
            run.join(ADAPTER).join(Adapter::WEIGHTS),
            model_folder(run, WeightType::Float, Role::Mage).join(Files::WEIGHTS),
        ];
        let export = exports.into_iter().find(|path| path.exists());
        let has_models = export.is_some()
            || [model_folder(run, weights, role), run.join(role.name())]
                .iter()
                .any(|it| it.is_dir());
        match Self::read_if_newer(run, export.as_deref(), weights, role, monitor) {
            Ok(None) if !has_models => Err(bad_input(format!(
                "{} is a run that has not saved its first checkpoint, so it has no model yet",
                run.display()
            ))),
            Err(error) if has_models => {
                let warning = format!("{error}. The saved models are used, and may be older");
                monitor.emit(Event::Warning(&warning));
                Ok(None)
            }
            result => result,
        }
    }

    fn read_if_newer(
        run: &Path,
        export: Option<&Path>,
        weights: WeightType,
        role: Role,
        monitor: &Monitor,
    ) -> Result<Option<Self>> {
        let path = run.join(CHECKPOINT);
        let Ok(metadata) = path.metadata() else { return Ok(None) };
        if metadata.len() > MAX_CHECKPOINT_BYTES {
            let exported = export.and_then(|export| export.metadata().ok()?.modified().ok());
            if exported >= metadata.modified().ok() {
                return Ok(None);
            }
            return Err(bad_input(format!(
                "{} is too large to play from; stop the run, or run `mage train {} --out {} \
                 --stop-after 0`, to save its latest models",
                path.display(),
                run.join(RECIPE).display(),
                run.display()
            )));
        }
        let recipe: Recipe = read_toml(&run.join(RECIPE))?;
        let bytes = std::fs::read(&path).map_err(|error| cannot("read", &path, error))?;
        let summary = CheckpointSummary::read(&bytes).map_err(|it| cannot("read", &path, it))?;
        check_recipe(&summary, &recipe).map_err(|error| cannot("use", &path, error))?;

        let exported = export.and_then(|export| std::fs::read(export).ok());
        let is_newer = exported.as_deref() != Some(summary.weights);
        let is_final = role == Role::Base && summary.step >= recipe.warm_start.steps;
        if !is_final && (is_newer || last_logged_step(run) > Some(summary.step as u64)) {
            let best = summary.best_step.filter(|&best| best < summary.step);
            let best = best.map(|step| format!(", with the best weights so far, of step {step}"));
            monitor.emit(Event::Warning(&format!(
                "the run in {} is still training or was interrupted; its model is that of the \
                 checkpoint at step {}{}",
                run.display(),
                summary.step,
                best.unwrap_or_default()
            )));
        }
        let locate = |base: &str| match is_hub_name(base) && !run.join(base).exists() {
            true => base.into(),
            false => run.join(base),
        };
        let (config, adapted_model) =
            (summary.config, summary.lora.and(recipe.base.as_deref()).map(locate));
        Ok(is_newer.then_some(Self { path, config, adapted_model, bytes, recipe, weights }))
    }

    /// The model that the run would export now. A LoRA run needs the model that it adapts.
    pub fn read(&self, role: Role, adapted_model: Option<SavedModel>) -> Result<SavedModel> {
        let stage = if role == Role::Base { Stage::WarmStart } else { Stage::Mage };
        let (summary, cpu) = (CheckpointSummary::read(&self.bytes)?, Device::flex());
        let model = block_on(summary.saved_model(&self.recipe, stage, adapted_model, &cpu));
        let model = model.map_err(|error| cannot("read", &self.path, error))?;
        // An adapter is never saved in int8.
        Ok(match self.weights == WeightType::Int8 && summary.lora.is_none() {
            true => block_on(model.quantized(&cpu))?,
            false => model,
        })
    }
}

fn last_logged_step(run: &Path) -> Option<u64> {
    let step = |line: &str| serde_json::from_str::<serde_json::Value>(line).ok()?["step"].as_u64();
    std::fs::read_to_string(run.join(METRICS)).ok()?.lines().rev().find_map(step)
}
