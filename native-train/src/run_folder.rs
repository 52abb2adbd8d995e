//! The folder of a training run: its recipe, its metrics and its checkpoint.

use std::{
    fs::{File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use mage_learn::train::Recipe;

use crate::{
    files::{self, cannot},
    recipe, refuse,
};

pub const RECIPE: &str = "config.toml";
const METRICS: &str = "metrics.jsonl";
const CHECKPOINT: &str = "checkpoint.safetensors";
pub const FLOAT: &str = "float";
pub const INT8: &str = "int8";

pub struct RunFolder {
    path: PathBuf,
    /// Locked for as long as the run goes on.
    metrics: File,
}

impl RunFolder {
    /// Opens a folder that is new, or that holds a run of the same recipe.
    pub fn open(path: &Path, recipe: &Recipe) -> Result<Self> {
        let (shown, recipe_path) = (path.display(), path.join(RECIPE));
        if recipe_path.exists() {
            if recipe::read(&recipe_path)? != *recipe {
                return Err(refuse(format!(
                    "{shown} holds a run with other settings; resume it with `mage train {} --out {shown}`, \
                     or choose another --out",
                    recipe_path.display()
                )));
            }
        } else if let Some(name) =
            [METRICS, CHECKPOINT, FLOAT, INT8].iter().find(|name| path.join(name).exists())
        {
            return Err(refuse(format!(
                "{shown} has a {name} but no {RECIPE}; choose another --out"
            )));
        } else {
            files::write(&recipe_path, toml::to_string(recipe)?.as_bytes())?;
        }
        let metrics = File::options().create(true).read(true).append(true).open(path.join(METRICS));
        let metrics = metrics.map_err(|error| cannot("write", &path.join(METRICS), error))?;
        // Some file systems have no locks. A run on one goes ahead without.
        if let Err(TryLockError::WouldBlock) = metrics.try_lock() {
            return Err(refuse(format!("another `mage train` is writing to {shown}")));
        }
        Ok(Self { path: path.to_owned(), metrics })
    }

    pub fn checkpoint_path(&self) -> PathBuf {
        self.path.join(CHECKPOINT)
    }

    /// Drops the metrics of the steps after the first `steps`, which are about to be taken again.
    pub fn rewind(&mut self, steps: usize) -> Result<()> {
        let text = std::io::read_to_string(&self.metrics).context(METRICS)?;
        let lines = text.split_inclusive('\n').take_while(|line| {
            let parsed = serde_json::from_str::<serde_json::Value>(line);
            parsed.is_ok_and(|line| line["step"].as_u64().is_some_and(|step| step <= steps as u64))
        });
        self.metrics.set_len(lines.map(str::len).sum::<usize>() as u64).context(METRICS)
    }

    pub fn log(&mut self, line: &impl serde::Serialize) -> Result<()> {
        self.metrics.write_all((serde_json::to_string(line)? + "\n").as_bytes()).context(METRICS)
    }
}
