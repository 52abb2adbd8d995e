//! Opens and locks the folder of a training run, and keeps the run's recipe there.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mage_learn::train::Recipe;

use super::{log::LogFile, tensorboard};
use crate::{
    error::{bad_input, cannot},
    files,
    layout::{ADAPTER, CHECKPOINT, METRICS, RECIPE, ROLLOUTS, TEACHER, WeightType},
    recipe,
    recipe_diff::{Difference, describe, differences},
};

pub struct RunFolder {
    pub path: PathBuf,
    /// The recipe of the run that the folder held before it was opened, if it held one.
    pub old_recipe: Option<Recipe>,
}

/// Whether a run may go on with this change to its recipe: more updates, or a longer context.
pub fn is_extension(difference: &Difference, recipe: &Recipe) -> bool {
    match (&*difference.key, difference.old.as_u64(), difference.new.as_u64()) {
        ("mage.updates", old, new) => new > old && recipe.method.is_trained(),
        // A context of 0 is as long as it must be, which only the checkpoint can tell.
        ("model.context", old, new) => new > old || new == Some(0),
        _ => false,
    }
}

impl RunFolder {
    /// Opens a folder that is new, or that holds a run which `recipe` repeats or extends. The folder is
    /// locked for as long as the metrics file, which is given with it, is open.
    pub fn open(path: &Path, recipe: &Recipe) -> Result<(Self, LogFile)> {
        // The folder is checked before it is locked, so that a refused folder is left untouched. It is
        // checked again afterwards, since another run may have begun in between.
        Self::find_run(path, recipe)?;
        std::fs::create_dir_all(path).map_err(|error| cannot("create", path, error))?;
        let metrics = LogFile::lock_metrics(path)?;
        let folder = Self { path: path.to_owned(), old_recipe: Self::find_run(path, recipe)? };
        if folder.old_recipe.is_none() {
            folder.write_recipe(recipe)?;
        }
        files::remove_unfinished(path);
        Ok((folder, metrics))
    }

    pub fn write_recipe(&self, recipe: &Recipe) -> Result<()> {
        files::write(&self.path.join(RECIPE), toml::to_string(recipe)?.as_bytes())
    }

    /// Removes the files of a new run that was refused before its first step, since the saved recipe
    /// would otherwise block the corrected command. A distillation keeps its files, because its
    /// teacher's transcripts are costly.
    pub fn abandon(&self) {
        if self.old_recipe.is_none() && !self.path.join(TEACHER).exists() {
            for name in [RECIPE, METRICS, ROLLOUTS, tensorboard::FILE] {
                let _ = std::fs::remove_file(self.path.join(name));
            }
            let _ = std::fs::remove_dir(&self.path);
        }
    }

    /// The recipe of the run that the folder holds, if it holds one. Fails if a run of `recipe` would
    /// overwrite other work.
    fn find_run(path: &Path, recipe: &Recipe) -> Result<Option<Recipe>> {
        let (shown, recipe_path) = (path.display(), path.join(RECIPE));
        if !recipe_path.exists() {
            // An empty `metrics.jsonl` is only the lock of a run that has not yet written its recipe.
            let is_taken = |name: &&&str| {
                path.join(name).metadata().is_ok_and(|it| it.len() > 0 || **name != METRICS)
            };
            let (float, int8) = (WeightType::Float.name(), WeightType::Int8.name());
            let ours = [METRICS, CHECKPOINT, float, int8, ADAPTER, ROLLOUTS, tensorboard::FILE];
            return match ours.iter().find(is_taken).filter(|_| !recipe_path.exists()) {
                None => Ok(None),
                Some(name) => Err(bad_input(format!(
                    "{shown} has a {name} but no {RECIPE}; choose another --out"
                ))),
            };
        }
        let foreign = |error| {
            bad_input(format!("{shown} holds other work ({error:#}); choose another --out"))
        };
        let old = recipe::read_saved(&recipe_path).map_err(foreign)?;
        let mut changes = differences(&old, recipe);
        changes.retain(|change| !is_extension(change, recipe));
        if changes.is_empty() {
            return Ok(Some(old));
        }
        Err(bad_input(format!(
            "{shown} holds a run with other settings ({}), and only mage.updates and model.context \
             may be raised; resume it with `mage train {} --out {shown}`, or choose another --out",
            describe(&changes),
            recipe_path.display()
        )))
    }

    pub fn checkpoint_path(&self) -> PathBuf {
        self.path.join(CHECKPOINT)
    }
}
