//! Opens and locks the folder of a training run, and writes the run's recipe and metrics there.

use std::{
    fs::{File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use mage_learn::train::{Progress, Recipe};
use serde::Serialize;
use serde_json::Value;

use super::tensorboard;
use crate::{
    error::{bad_input, cannot},
    files,
    layout::{ADAPTER, CHECKPOINT, METRICS, RECIPE, TEACHER, WeightType},
    recipe,
};

/// A line of `metrics.jsonl`.
#[derive(Serialize)]
struct MetricsLine<'a> {
    #[serde(flatten)]
    progress: &'a Progress,
    seconds: f64,
}

pub struct RunFolder {
    pub path: PathBuf,
    /// `metrics.jsonl`, which is locked so that no other run can use the folder.
    metrics: File,
    /// The same metrics, in TensorBoard's format.
    events: File,
    /// Whether the folder held no run before it was opened.
    is_new: bool,
}

impl RunFolder {
    /// Opens a folder that is new, or that holds a run of the same recipe.
    pub fn open(path: &Path, recipe: &Recipe) -> Result<Self> {
        // The folder is checked before it is locked, so that a refused folder is left untouched. It is
        // checked again afterwards, since another run may have begun in between.
        Self::holds_run(path, recipe)?;
        std::fs::create_dir_all(path).map_err(|error| cannot("create", path, error))?;
        let metrics = File::options().create(true).read(true).append(true).open(path.join(METRICS));
        let metrics = metrics.map_err(|error| cannot("write", &path.join(METRICS), error))?;
        // On a file system that has no locks, the run goes ahead unlocked.
        if let Err(TryLockError::WouldBlock) = metrics.try_lock() {
            return Err(bad_input(format!(
                "another `mage train` is writing to {}",
                path.display()
            )));
        }
        let is_new = !Self::holds_run(path, recipe)?;
        if is_new {
            files::write(&path.join(RECIPE), toml::to_string(recipe)?.as_bytes())?;
        }
        files::remove_unfinished(path);
        let events = File::options().create(true).append(true).open(path.join(tensorboard::FILE));
        let events =
            events.map_err(|error| cannot("write", &path.join(tensorboard::FILE), error))?;
        Ok(Self { path: path.to_owned(), metrics, events, is_new })
    }

    /// Removes the files of a new run that was refused before its first step, since the saved recipe
    /// would otherwise block the corrected command. A distillation keeps its files, because its
    /// teacher's transcripts are costly.
    pub fn abandon(&self) {
        if self.is_new && !self.path.join(TEACHER).exists() {
            for name in [RECIPE, METRICS, tensorboard::FILE] {
                let _ = std::fs::remove_file(self.path.join(name));
            }
            let _ = std::fs::remove_dir(&self.path);
        }
    }

    /// Whether the folder already holds a run of this recipe. Fails if the run would overwrite other work.
    fn holds_run(path: &Path, recipe: &Recipe) -> Result<bool> {
        let (shown, recipe_path) = (path.display(), path.join(RECIPE));
        if !recipe_path.exists() {
            // An empty `metrics.jsonl` is only the lock of a run that has not yet written its recipe.
            let is_taken = |name: &&&str| {
                path.join(name).metadata().is_ok_and(|it| it.len() > 0 || **name != METRICS)
            };
            let (float, int8) = (WeightType::Float.name(), WeightType::Int8.name());
            let ours = [METRICS, CHECKPOINT, float, int8, ADAPTER, tensorboard::FILE];
            return match ours.iter().find(is_taken).filter(|_| !recipe_path.exists()) {
                None => Ok(false),
                Some(name) => Err(bad_input(format!(
                    "{shown} has a {name} but no {RECIPE}; choose another --out"
                ))),
            };
        }
        let foreign = |error| {
            bad_input(format!("{shown} holds other work ({error:#}); choose another --out"))
        };
        match recipe::read_saved(&recipe_path).map_err(foreign)? == *recipe {
            true => Ok(true),
            false => Err(bad_input(format!(
                "{shown} holds a run with other settings; resume it with `mage train {} --out {shown}`, \
                 or choose another --out",
                recipe_path.display()
            ))),
        }
    }

    pub fn checkpoint_path(&self) -> PathBuf {
        self.path.join(CHECKPOINT)
    }

    /// Drops the metrics of the steps after the first `steps`, which are about to be taken again.
    pub fn rewind(&mut self, steps: usize) -> Result<()> {
        let text = std::io::read_to_string(&self.metrics).context(METRICS)?;
        let (mut length, mut events) = (0, tensorboard::header());
        for text in text.split_inclusive('\n') {
            let line: Value = serde_json::from_str(text).unwrap_or_default();
            if line["step"].as_u64().is_none_or(|step| step > steps as u64) {
                break;
            }
            length += text.len() as u64;
            events.extend(tensorboard::event(&line));
        }
        self.metrics.set_len(length).context(METRICS)?;
        self.events
            .set_len(0)
            .and_then(|()| self.events.write_all(&events))
            .context(tensorboard::FILE)
    }

    /// Appends a step, and the time that it took, to the metrics.
    pub fn log(&mut self, progress: &Progress, time: Duration) -> Result<()> {
        let line = &MetricsLine { progress, seconds: time.as_secs_f64() };
        let failed = |name| format!("cannot write {}", self.path.join(name).display());
        self.metrics
            .write_all((serde_json::to_string(line)? + "\n").as_bytes())
            .with_context(|| failed(METRICS))?;
        self.events
            .write_all(&tensorboard::event(&serde_json::to_value(line)?))
            .with_context(|| failed(tensorboard::FILE))
    }
}
