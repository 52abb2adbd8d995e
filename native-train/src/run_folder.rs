//! The folder of a training run: its recipe, its metrics and its checkpoint.

use std::{
    fs::{File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use mage_learn::train::{CheckpointSummary, Recipe};
use mage_model::{Adapter, Files};
use serde_json::Value;

use crate::{
    files::{self, cannot},
    models::Role,
    recipe, refuse, tensorboard,
};

pub const RECIPE: &str = "config.toml";
pub const METRICS: &str = "metrics.jsonl";
const CHECKPOINT: &str = "checkpoint.safetensors";
pub const FLOAT: &str = "float";
pub const INT8: &str = "int8";
pub const ADAPTER: &str = "adapter";
/// Who taught a distilled model, and what that teacher played.
pub const TEACHER: &str = "teacher.json";
pub const LESSONS: &str = "teacher.jsonl";

/// The step of a run's checkpoint, if the models that the run has exported are of an earlier one, as
/// they are while it trains and after it is killed.
pub fn step_ahead_of_export(run: &Path) -> Option<usize> {
    let exports = [
        run.join(ADAPTER).join(Adapter::WEIGHTS),
        run.join(FLOAT).join(Role::Mage.name()).join(Files::WEIGHTS),
    ];
    let checkpoint = std::fs::read(run.join(CHECKPOINT)).ok()?;
    let summary = CheckpointSummary::read(&checkpoint).ok()?;
    let exported = exports.iter().find_map(|path| std::fs::read(path).ok())?;
    (exported != summary.weights).then_some(summary.step)
}

pub struct RunFolder {
    pub path: PathBuf,
    /// Locked for as long as the run goes on.
    metrics: File,
    /// The same numbers, for TensorBoard.
    events: File,
    /// Whether the run began with this opening.
    is_new: bool,
}

impl RunFolder {
    /// Opens a folder that is new, or that holds a run of the same recipe.
    pub fn open(path: &Path, recipe: &Recipe) -> Result<Self> {
        // Before the lock, so that a folder which is refused is left as it was; and after it, since
        // another run may have begun in between.
        Self::holds(path, recipe)?;
        std::fs::create_dir_all(path).map_err(|error| cannot("create", path, error))?;
        let metrics = File::options().create(true).read(true).append(true).open(path.join(METRICS));
        let metrics = metrics.map_err(|error| cannot("write", &path.join(METRICS), error))?;
        // Some file systems have no locks. A run on one goes ahead without.
        if let Err(TryLockError::WouldBlock) = metrics.try_lock() {
            return Err(refuse(format!("another `mage train` is writing to {}", path.display())));
        }
        let is_new = !Self::holds(path, recipe)?;
        if is_new {
            files::write(&path.join(RECIPE), toml::to_string(recipe)?.as_bytes())?;
        }
        files::remove_drafts(path);
        let events = File::options().create(true).append(true).open(path.join(tensorboard::FILE));
        let events =
            events.map_err(|error| cannot("write", &path.join(tensorboard::FILE), error))?;
        Ok(Self { path: path.to_owned(), metrics, events, is_new })
    }

    /// Removes what opening it wrote, for a run that was refused before its first step. Its recipe would
    /// otherwise refuse the corrected command. A teacher's lessons are kept, with their recipe.
    pub fn abandon(&self) {
        if self.is_new && !self.path.join(TEACHER).exists() {
            for name in [RECIPE, METRICS, tensorboard::FILE] {
                let _ = std::fs::remove_file(self.path.join(name));
            }
            let _ = std::fs::remove_dir(&self.path);
        }
    }

    /// Whether it holds this run already. It is refused if the run would overwrite anything else.
    fn holds(path: &Path, recipe: &Recipe) -> Result<bool> {
        let (shown, recipe_path) = (path.display(), path.join(RECIPE));
        if !recipe_path.exists() {
            // An empty file is the lock of a run that is only just beginning.
            let is_taken = |name: &&&str| {
                path.join(name).metadata().is_ok_and(|it| it.len() > 0 || **name != METRICS)
            };
            let ours = [METRICS, CHECKPOINT, FLOAT, INT8, ADAPTER, tensorboard::FILE];
            return match ours.iter().find(is_taken).filter(|_| !recipe_path.exists()) {
                None => Ok(false),
                Some(name) => Err(refuse(format!(
                    "{shown} has a {name} but no {RECIPE}; choose another --out"
                ))),
            };
        }
        let foreign =
            |error| refuse(format!("{shown} holds other work ({error:#}); choose another --out"));
        match recipe::read(&recipe_path).map_err(foreign)? == *recipe {
            true => Ok(true),
            false => Err(refuse(format!(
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

    pub fn log(&mut self, line: &impl serde::Serialize) -> Result<()> {
        let failed = |name| format!("cannot write {}", self.path.join(name).display());
        self.metrics
            .write_all((serde_json::to_string(line)? + "\n").as_bytes())
            .with_context(|| failed(METRICS))?;
        self.events
            .write_all(&tensorboard::event(&serde_json::to_value(line)?))
            .with_context(|| failed(tensorboard::FILE))
    }
}
