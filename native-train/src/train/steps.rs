//! The loop of a training run: take a step, log it, and now and then save a checkpoint.

use std::time::Instant;

use anyhow::{Error, Result, anyhow};
use futures::executor::block_on;
use mage_core::{Game, Teacher};
use mage_learn::{
    PromptFormat,
    train::{
        CheckpointSummary, DeviceGroup, Initialisation, ModelSettings, Progress, Recipe, Trainer,
        engine::Delegate,
    },
};
use mage_model::Error::ContextFull;

use super::{
    collapse::CollapseDetector,
    log::{LogFile, RunLog},
    options::TrainOptions,
    outcome::{TrainOutcome, write_results},
    run_folder::{RunFolder, is_extension},
};
use crate::{
    checkpoint::{check_initial_model, check_recipe},
    error::{bad_input, cannot},
    event::{Event, Monitor},
    files, games, recipe,
    recipe_diff::describe,
};

/// A trainer, with the folder that it writes to.
pub struct Run {
    game: &'static dyn Game,
    trainer: Trainer,
    /// It takes the trainer's steps, if they are taken on another engine.
    delegate: Option<Delegate>,
    folder: RunFolder,
    log: RunLog,
    model: ModelSettings,
    is_pocket_model: bool,
    /// The steps that were done when the run was opened.
    steps_at_start: usize,
    collapse: CollapseDetector,
    has_warned_of_truncation: bool,
}

/// Adds to the error of a failed write that the run can be resumed.
fn resumable(error: Error) -> Error {
    anyhow!("{error:#}. What was saved before is intact, and the same command resumes from there")
}

/// Refuses a checkpoint that another run saved, and says how the run's settings have changed since.
fn check_checkpoint(
    bytes: &[u8],
    recipe: &Recipe,
    initialisation: &Initialisation<'_>,
    monitor: &Monitor,
) -> Result<()> {
    let checkpoint = CheckpointSummary::read(bytes)?;
    let mut changes = check_recipe(&checkpoint, recipe)?;
    // The trainer itself checks the model that LoRA adapts.
    if let Some(initial) = initialisation.base.as_ref().filter(|_| checkpoint.lora.is_none()) {
        check_initial_model(&checkpoint, &initial.config)?;
    }
    let (stated, context) = (recipe.model.context, checkpoint.config.max_position_embeddings);
    if recipe.base.is_none() && (1..context).contains(&stated) {
        return Err(bad_input(format!(
            "model.context is {stated}, but its model has {context}, and a context cannot shrink"
        )));
    }
    changes.retain(|change| !is_extension(change, recipe));
    if !changes.is_empty() {
        monitor.emit(Event::Warning(&format!(
            "the checkpoint at step {} was saved with other settings than the run now has ({})",
            checkpoint.step,
            describe(&changes)
        )));
    }
    Ok(())
}

impl Run {
    /// Resumes from the folder's checkpoint if it has one, and otherwise starts from `initialisation`.
    pub fn open(
        game: &'static dyn Game,
        recipe: &Recipe,
        initialisation: Initialisation<'_>,
        devices: DeviceGroup,
        (folder, metrics): (RunFolder, LogFile),
        monitor: &Monitor,
    ) -> Result<Self> {
        let tokenizer = initialisation.base.as_ref().map(|model| &model.tokenizer);
        let is_tutored =
            tokenizer.map_or(recipe.warm_start.teacher() == Teacher::Tutor, games::is_tutored);
        let is_pocket_model =
            tokenizer.is_none_or(|tokenizer| !PromptFormat::of(tokenizer).is_chat());
        let (game, opponents) = (games::for_player(game, is_tutored), recipe::opponents(recipe)?);
        let others = recipe::other_games(recipe).inspect_err(|_| folder.abandon())?;
        let open = |initialisation: Initialisation<'_>| {
            Trainer::from_recipe(recipe.clone(), game, &others, &opponents, initialisation, devices)
        };

        let path = folder.checkpoint_path();
        let mut trainer = if path.exists() {
            let bytes = std::fs::read(&path).map_err(|error| cannot("read", &path, error))?;
            check_checkpoint(&bytes, recipe, &initialisation, monitor)
                .map_err(|error| cannot("resume from", &path, error))?;
            let mut initialisation = initialisation;
            initialisation.checkpoint = Some(&bytes);
            open(initialisation).map_err(|error| cannot("resume from", &path, error))?
        } else {
            open(initialisation).inspect_err(|_| folder.abandon())?
        };
        if recipe.base.is_none() {
            trainer.widen_context(recipe.model.context);
        }
        // The recipe is replaced only now, so that a run that cannot resume is left as it was.
        if let Some(old) = folder.old_recipe.as_ref().filter(|&old| old != recipe) {
            folder.write_recipe(recipe)?;
            let (old, new) = (old.mage.updates, recipe.mage.updates);
            if old != new {
                monitor.emit(Event::Info(&format!(
                    "The run is extended from {old} to {new} updates. Its schedules now span all \
                     {new}, so the learning rate and exploration may rise again"
                )));
            }
        }
        Ok(Self {
            game,
            log: RunLog::open(&folder.path, metrics, recipe, trainer.steps_done())?,
            steps_at_start: trainer.steps_done(),
            trainer,
            delegate: None,
            folder,
            model: recipe.model,
            is_pocket_model,
            collapse: CollapseDetector::new(is_pocket_model),
            has_warned_of_truncation: false,
        })
    }

    /// Takes steps until the run is over or is stopped, and then saves the checkpoint and the models.
    pub fn train(mut self, options: &TrainOptions, monitor: &Monitor) -> Result<TrainOutcome> {
        let delegate = options.engine.clone().map(|engine| Delegate::new(engine, &self.trainer));
        self.delegate = delegate.transpose().inspect_err(|_| self.folder.abandon())?;
        let config = self.trainer.config();
        monitor.emit(Event::TrainingStarted {
            parameters: self.model.lora().map_or(config.parameters(), |it| it.parameters(config)),
            steps_done: self.trainer.steps_done(),
            steps: self.trainer.steps(),
        });
        let mut last_saved = Instant::now();
        for _ in
            (0..options.stop_after.unwrap_or(usize::MAX)).take_while(|_| !monitor.should_stop())
        {
            let started = Instant::now();
            let Some(progress) = self.step(monitor)? else { break };
            self.log.add(&progress, started.elapsed()).map_err(resumable)?;
            monitor.emit(Event::Step(&progress));
            self.warn(&progress, monitor);
            if last_saved.elapsed() >= options.checkpoint_every {
                self.save_checkpoint()?;
                last_saved = Instant::now();
                monitor.emit(Event::CheckpointSaved);
            }
        }
        self.save_checkpoint()?;
        monitor.emit(Event::TrainingEnded);
        // A stopped run writes its models too, so that they are never older than its checkpoint.
        write_results(&self.trainer, &self.folder.path).map_err(resumable)
    }

    /// Takes one step. Gives `None` if the run is over, or if the game failed and the caller then
    /// asked to stop.
    fn step(&mut self, monitor: &Monitor) -> Result<Option<Progress>> {
        let result = match &mut self.delegate {
            Some(delegate) => block_on(delegate.step(&mut self.trainer)),
            None => block_on(self.trainer.step()),
        };
        match result {
            Err(error) if self.game.fault().is_some() => {
                monitor.emit(Event::GameFailed);
                if monitor.should_stop() {
                    return Ok(None);
                }
                self.save_checkpoint()?;
                Err(bad_input(format!(
                    "{error}. The run is saved in {}, at step {}; the same command resumes it",
                    self.folder.checkpoint_path().display(),
                    self.trainer.steps_done()
                )))
            }
            Err(mage_learn::Error::Model(ContextFull { needed, context })) => {
                self.widen_context(needed, context, monitor)?;
                self.step(monitor)
            }
            result => Ok(result?),
        }
    }

    /// Widens the context after an episode did not fit in it, or fails if the recipe allows no more.
    fn widen_context(&mut self, needed: usize, context: usize, monitor: &Monitor) -> Result<()> {
        let steps_done = self.trainer.steps_done();
        let fault = format!(
            "at step {}, an episode needs {needed} tokens, but the model's context holds {context}",
            steps_done + 1
        );
        let can_widen = self.is_pocket_model && self.model.lora().is_none();
        let wider = match self.model.context {
            0 => (2 * needed).next_multiple_of(64).min(ModelSettings::MAX_CONTEXT),
            stated => stated,
        };
        if can_widen && wider > context {
            self.trainer.widen_context(wider);
            monitor.emit(Event::Warning(&format!("{fault}; it is widened to {wider}")));
            return Ok(());
        }
        let advice = match can_widen {
            true if needed <= ModelSettings::MAX_CONTEXT => {
                "repeat the command with --set model.context=0, which widens it as episodes need"
            }
            true => "model.context cannot be so long; shorten the game's text, or pass --model",
            false => {
                "shorten the game's text, or pass --model with a model whose context is longer"
            }
        };
        if steps_done == self.steps_at_start {
            self.folder.abandon();
            return Err(bad_input(format!("{fault}; {advice}")));
        }
        self.save_checkpoint()?;
        Err(bad_input(format!("{fault}; {advice}. The run is saved at step {steps_done}")))
    }

    fn warn(&mut self, progress: &Progress, monitor: &Monitor) {
        let collapse = self.collapse.check(progress);
        let truncation = self.trainer.truncation_rule().filter(|_| !self.has_warned_of_truncation);
        self.has_warned_of_truncation |= truncation.is_some();
        for warning in [collapse, truncation].into_iter().flatten() {
            monitor.emit(Event::Warning(&format!("at step {}, {warning}", progress.step)));
        }
    }

    /// Saves the checkpoint, and draws the learning curves up to it.
    fn save_checkpoint(&mut self) -> Result<()> {
        self.delegate.iter_mut().try_for_each(|delegate| delegate.sync(&mut self.trainer))?;
        let bytes = block_on(self.trainer.checkpoint())?;
        files::write(&self.folder.checkpoint_path(), &bytes).map_err(resumable)?;
        self.log.draw().map_err(resumable)
    }
}
