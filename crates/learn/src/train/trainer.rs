//! The public face of a training run.

use burn::tensor::Device;
use mage_core::{Game, Opponent};
use mage_model::{Adapter, Config, Model, Probe, SavedModel, Weights};

use super::{
    device_group::DeviceGroup,
    parameterisation::Parameterisation,
    progress::{Progress, Stage},
    recipe::Recipe,
    run::Run,
    start::{Initialisation, start_run},
    update::update,
    validation::{keep_if_best, validate, validation_model},
    warm_start::{data::probe_text, step::warm_start_step},
};
use crate::{Result, remote_policy::Player};

/// Takes the steps of a training run, one at a time. A step depends only on the recipe and on the
/// steps before it, so a resumed run ends with the same weights as an unbroken one.
pub struct Trainer {
    pub(super) run: Run,
}

impl Trainer {
    /// Starts a run, or resumes one if `initialisation` has a checkpoint.
    ///
    /// The caller turns the recipe's names into games and opponents, so any game can be trained.
    /// `other_games` has a game for each name in [`Recipe::other_games`].
    pub fn from_recipe(
        recipe: Recipe,
        game: &'static dyn Game,
        other_games: &[&'static dyn Game],
        opponents: &[(Opponent, f64)],
        initialisation: Initialisation,
        devices: DeviceGroup,
    ) -> Result<Self> {
        Ok(Self { run: start_run(recipe, game, other_games, opponents, initialisation, devices)? })
    }

    /// Takes the next step, or returns none if the run is over. If the game fails, or an episode
    /// does not fit the model's context, the run is left as it was before the step.
    pub async fn step(&mut self) -> Result<Option<Progress>> {
        let progress = match self.stage() {
            None => return Ok(None),
            Some(Stage::WarmStart) => warm_start_step(&mut self.run).await?,
            Some(Stage::Mage) => self.update_and_validate().await?,
        };
        self.run.state.step += 1;
        Ok(Some(progress))
    }

    /// Takes a MAGE update. If a validation is due after it, keeps the new weights as the best ones
    /// unless earlier ones scored higher.
    async fn update_and_validate(&mut self) -> Result<Progress> {
        let run = &mut self.run;
        if !run.mage_recipe.mage.validates_after(run.update_index()) {
            return update(run).await;
        }
        // A game's program can fail during the validation too, and the update must then be undone.
        let before = run.state.clone();
        let mut progress = update(run).await?;
        let report = validate(run, Player::Local(&validation_model(run))).await;
        let report = report.inspect_err(|_| run.state = before)?;
        keep_if_best(run, report, &mut progress);
        Ok(progress)
    }

    /// The stage of the next step, or none once the run is over.
    pub fn stage(&self) -> Option<Stage> {
        match self.run.state.step.checked_sub(self.run.recipe.warm_start.steps) {
            None => Some(Stage::WarmStart),
            Some(update) => (update < self.run.mage_recipe.mage.updates).then_some(Stage::Mage),
        }
    }

    /// The number of steps in the whole run, through both stages.
    pub fn steps(&self) -> usize {
        self.run.recipe.warm_start.steps + self.run.mage_recipe.mage.updates
    }

    /// The number of steps that have been taken.
    pub fn steps_done(&self) -> usize {
        self.run.state.step
    }

    /// The architecture of the model that is being trained.
    pub fn config(&self) -> &Config {
        &self.run.state.config
    }

    /// Gives the model a context of at least this many tokens from now on. No weight depends on the
    /// length of the context, so the model loses nothing. A model under LoRA keeps its own context.
    pub fn widen_context(&mut self, tokens: usize) {
        for parameterisation in &mut self.run.parameterisations {
            if let Parameterisation::Full(config, _) = parameterisation {
                config.max_position_embeddings = config.max_position_embeddings.max(tokens);
                self.run.state.config = config.clone();
            }
        }
    }

    /// Says how memory was [truncated](crate::truncation_rule) in the last update, if it was.
    pub fn truncation_rule(&self) -> Option<&str> {
        self.run.truncation_rule.as_deref()
    }

    /// The step with the best validation so far, and its score. A run without validation has none.
    pub fn best(&self) -> Option<(usize, f64)> {
        self.run.state.history.best.map(|best| (best.step, best.score))
    }

    /// The bytes of a checkpoint, from which the run can be [resumed](Initialisation::checkpoint).
    pub async fn checkpoint(&self) -> Result<Vec<u8>> {
        self.run.state.to_bytes(self.run.tasks.game.name(), &self.run.recipe).await
    }

    /// The model as `stage` left it, or as it stands if that stage is not over. With validation,
    /// MAGE leaves its best model. The logits of the model's self-check are computed on `trusted`.
    pub async fn saved_model(&self, stage: Stage, trusted: &Device) -> Result<SavedModel> {
        let run = &self.run;
        let tensors = run.state.exported_parameters(stage);
        let mut saved = match run.adapted_model.clone().zip(self.adapter().await?) {
            Some((model, adapter)) if stage == Stage::Mage => adapter.merged(model)?,
            Some((model, adapter)) => adapter.apply_settings(model)?,
            None => SavedModel {
                config: run.state.config.clone(),
                tokenizer: run.state.tokenizer.clone(),
                weights: Weights::from_tensors(tensors).await?,
                settings: run.play_settings(stage),
                probe: None,
            },
        };
        let text = probe_text(&run.tasks, &run.recipe)?;
        saved.probe = Some(Probe::record(&saved.load(trusted), &text).await?);
        Ok(saved)
    }

    /// The LoRA adapter as it stands, or none in a run that trains every weight.
    pub async fn adapter(&self) -> Result<Option<Adapter>> {
        let run = &self.run;
        let Some((lora, _)) = run.state.lora else { return Ok(None) };
        let factors = Weights::from_tensors(run.state.exported_parameters(Stage::Mage)).await?;
        let (tokenizer, settings) = (run.state.tokenizer.clone(), run.play_settings(Stage::Mage));
        let model = Model { tokenizer, settings, ..run.policy(0) };
        Ok(Some(Adapter::new(run.recipe.base.as_deref().unwrap_or(""), &model, lora, &factors)))
    }
}
