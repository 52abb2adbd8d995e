//! Prepares a training run: finds its initial model, and refuses a run that cannot work.

use std::{ops::ControlFlow, path::Path};

use anyhow::Result;
use mage_core::Game;
use mage_learn::train::{Initialisation, Recipe};
use mage_model::Config;

use super::{
    estimate::MemoryEstimate, options::TrainOptions, outcome::TrainOutcome, run_folder::RunFolder,
    steps::Run,
};
use crate::{
    error::bad_input,
    event::{Event, Monitor},
    layout::{Role, TEACHER, WeightType},
    models::{self, Source},
};

/// A higher learning rate than this destroys a pretrained model whose every weight is trained.
const MAX_PRETRAINED_LEARNING_RATE: f64 = 1e-4;

/// Trains an agent for `game`, as `mage train` does: a warm start, unless the recipe names an initial
/// model, and then reinforcement learning. The recipe, the metrics, the checkpoint and the models go
/// in the folder `out`.
///
/// If `out` already holds a run of the same recipe, that run resumes from its checkpoint. It also goes
/// on if the recipe raises `mage.updates` or `model.context`. A folder that holds a different run is
/// refused. `game` is the game that is played, whatever the recipe calls it.
pub fn train(
    game: &'static dyn Game,
    recipe: &Recipe,
    out: &Path,
    options: &TrainOptions,
    on_event: impl FnMut(Event<'_>) -> ControlFlow<()>,
) -> Result<TrainOutcome> {
    let monitor = Monitor::new(on_event);
    if out.join(TEACHER).exists() {
        let out = out.display();
        return Err(bad_input(format!(
            "{out} holds a run of `mage distill`; choose another --out"
        )));
    }
    for (opponent, _) in &crate::recipe::opponents(recipe)? {
        crate::skipped_tasks::warn(game, opponent, &monitor);
    }
    let source = find_initial_model(recipe, &monitor)?;
    let config = source.as_ref().map(|source| &source.config);
    let limit = options.memory_limit()?;
    let devices = options.open_devices(config, limit)?;
    check_lora(recipe, source.as_ref())?;
    MemoryEstimate::new(config, recipe, options, limit)?.check(limit, &monitor)?;
    options.check_devices(&devices, config, recipe)?;
    if config.is_some_and(Config::is_large)
        && recipe.model.lora().is_none()
        && recipe.mage.learning_rate > MAX_PRETRAINED_LEARNING_RATE
    {
        monitor.emit(Event::Warning(
            "mage.learning_rate is high enough to destroy a pretrained model; the paper's is 1e-6",
        ));
    }
    let mut initialisation = Initialisation::default();
    if let Some(source) = source {
        let model = source.read(Role::Mage, &monitor)?;
        models::require_game(&model, source.path(), game)?;
        initialisation.base = Some(model);
    }
    let folder = RunFolder::open(out, recipe)?;
    Run::open(game, recipe, initialisation, devices, folder, &monitor)?.train(options, &monitor)
}

/// Estimates the memory that [`train`] would need. Of an initial model, only `config.json` is read
/// or downloaded. A new pocket model is taken to have the whole of `model.vocabulary`.
pub fn estimate_memory(
    recipe: &Recipe,
    options: &TrainOptions,
    on_event: impl FnMut(Event<'_>) -> ControlFlow<()>,
) -> Result<MemoryEstimate> {
    let source = find_initial_model(recipe, &Monitor::new(on_event))?;
    if source.is_none() {
        check_lora(recipe, None)?;
    }
    let config = source.as_ref().map(|source| &source.config);
    MemoryEstimate::new(config, recipe, options, options.memory_limit()?)
}

/// The model that the recipe's key `base` names, if it names one.
pub(super) fn find_initial_model(recipe: &Recipe, monitor: &Monitor) -> Result<Option<Source>> {
    let find =
        |path: &str| Source::find_in_run(path.as_ref(), WeightType::Float, Role::Mage, monitor);
    recipe.base.as_deref().map(find).transpose()
}

/// An adapter records the recipe's `base` as the model that it adapts. So `base` must name that very
/// model, and not a run that holds it, nor another adapter.
pub(super) fn check_lora(recipe: &Recipe, source: Option<&Source>) -> Result<()> {
    let names_whole_model = source.zip(recipe.base.as_deref()).is_some_and(|(source, base)| {
        !source.is_adapter() && (models::is_hub_name(base) || source.path() == Path::new(base))
    });
    if recipe.model.lora().is_some() && !names_whole_model {
        return Err(bad_input(
            "model.lora_rank needs a whole model to adapt: pass --model with the model's name or its \
             own folder. `mage export --float` turns an adapter or a run into a whole model",
        ));
    }
    Ok(())
}
