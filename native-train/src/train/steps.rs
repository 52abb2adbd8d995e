//! The loop of a training run: take a step, log it, and now and then save a checkpoint.

use std::time::Instant;

use anyhow::{Error, Result, anyhow};
use futures::executor::block_on;
use mage_core::{Game, Teacher};
use mage_learn::{
    PromptFormat,
    train::{DeviceGroup, Initialisation, Progress, Recipe, Trainer},
};

use super::{
    collapse::CollapseDetector,
    options::TrainOptions,
    outcome::{TrainOutcome, write_results},
    run_folder::RunFolder,
};
use crate::{
    error::{bad_input, cannot},
    event::{Event, Monitor},
    files, games, recipe,
};

/// A trainer, with the folder that it writes to.
pub struct Run {
    game: &'static dyn Game,
    trainer: Trainer,
    folder: RunFolder,
    trained_parameters: usize,
    collapse: CollapseDetector,
    has_warned_of_truncation: bool,
}

/// Adds to the error of a failed write that the run can be resumed.
fn resumable(error: Error) -> Error {
    anyhow!("{error:#}. What was saved before is intact, and the same command resumes from there")
}

impl Run {
    /// Resumes from the folder's checkpoint if it has one, and otherwise starts from `initialisation`.
    pub fn open(
        game: &'static dyn Game,
        recipe: &Recipe,
        initialisation: Initialisation<'_>,
        devices: DeviceGroup,
        mut folder: RunFolder,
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
        let trainer = if path.exists() {
            let bytes = std::fs::read(&path).map_err(|error| cannot("read", &path, error))?;
            let mut initialisation = initialisation;
            initialisation.checkpoint = Some(&bytes);
            open(initialisation).map_err(|error| cannot("resume from", &path, error))?
        } else {
            open(initialisation).inspect_err(|_| folder.abandon())?
        };
        folder.rewind(trainer.steps_done())?;
        let config = trainer.config();
        let trained_parameters =
            recipe.model.lora().map_or(config.parameters(), |lora| lora.parameters(config));
        Ok(Self {
            game,
            trainer,
            folder,
            trained_parameters,
            collapse: CollapseDetector::new(is_pocket_model),
            has_warned_of_truncation: false,
        })
    }

    /// Takes steps until the run is over or is stopped, and then saves the checkpoint and the models.
    pub fn train(mut self, options: &TrainOptions, monitor: &Monitor) -> Result<TrainOutcome> {
        monitor.emit(Event::TrainingStarted {
            parameters: self.trained_parameters,
            steps_done: self.trainer.steps_done(),
            steps: self.trainer.steps(),
        });
        let mut last_saved = Instant::now();
        for _ in
            (0..options.stop_after.unwrap_or(usize::MAX)).take_while(|_| !monitor.should_stop())
        {
            let started = Instant::now();
            let Some(progress) = self.step(monitor)? else { break };
            self.folder.log(&progress, started.elapsed()).map_err(resumable)?;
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
        match block_on(self.trainer.step()) {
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
            result => Ok(result?),
        }
    }

    fn warn(&mut self, progress: &Progress, monitor: &Monitor) {
        let collapse = self.collapse.check(progress);
        let truncation = self.trainer.truncation_rule().filter(|_| !self.has_warned_of_truncation);
        self.has_warned_of_truncation |= truncation.is_some();
        for warning in [collapse, truncation].into_iter().flatten() {
            monitor.emit(Event::Warning(&format!("at step {}, {warning}", progress.step)));
        }
    }

    fn save_checkpoint(&self) -> Result<()> {
        let bytes = block_on(self.trainer.checkpoint())?;
        files::write(&self.folder.checkpoint_path(), &bytes).map_err(resumable)
    }
}
