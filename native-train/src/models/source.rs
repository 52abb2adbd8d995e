//! Finds and reads a model: in a folder, a tar file, an adapter's folder or a run's checkpoint, or on
//! Hugging Face.

use std::{ops::ControlFlow, path::Path};

use anyhow::Result;
use mage_model::{Adapter, Config, Files, SavedModel};

use super::{
    folder::{Folder, model_error},
    run::RunCheckpoint,
};
use crate::{
    error::bad_input,
    event::{Event, Monitor},
    layout::{ADAPTER, RECIPE, Role, WeightType, model_folder},
};

/// A model that has been found. Its config is known, but its weights have not yet been read or
/// downloaded, so it can still be refused cheaply.
pub struct Source {
    pub config: Config,
    /// The model's folder. For an adapter, it is the folder of the model that is adapted.
    folder: Folder,
    adapter: Option<(Folder, Adapter)>,
    /// The checkpoint that holds the model, or the adapter, in place of a folder.
    checkpoint: Option<RunCheckpoint>,
}

/// Reads the saved model at `path`, which is a folder, a tar file or a name on Hugging Face.
pub fn read_model(
    path: &Path,
    on_event: impl FnMut(Event<'_>) -> ControlFlow<()>,
) -> Result<SavedModel> {
    let monitor = Monitor::new(on_event);
    Source::find(path, &monitor)?.read(Role::Mage, &monitor)
}

impl Source {
    /// As [`find`](Self::find), but `path` may also be the folder of a run. `weights` and `role` then
    /// choose among the run's models.
    pub fn find_in_run(
        path: &Path,
        weights: WeightType,
        role: Role,
        monitor: &Monitor,
    ) -> Result<Self> {
        if path.join(RECIPE).exists()
            && let Some(checkpoint) = RunCheckpoint::find(path, weights, role, monitor)?
        {
            return Self::of_checkpoint(checkpoint, monitor);
        }
        let inside =
            [model_folder(path, weights, role), path.join(role.name()), path.join(ADAPTER)];
        let path = inside.into_iter().find(|path| path.is_dir()).unwrap_or(path.to_owned());
        Self::find(&path, monitor)
    }

    fn of_checkpoint(checkpoint: RunCheckpoint, monitor: &Monitor) -> Result<Self> {
        let folder = match &checkpoint.adapted_model {
            Some(path) => Self::find_whole(path, monitor)?.folder,
            None => Folder::local(&checkpoint.path),
        };
        let config = checkpoint.config.clone();
        Ok(Self { config, folder, adapter: None, checkpoint: Some(checkpoint) })
    }

    /// Finds a whole model, or an adapter and the model that it adapts.
    fn find(path: &Path, monitor: &Monitor) -> Result<Self> {
        let folder = Folder::open(path)?;
        let Some(adapter) = folder.read_adapter(monitor)? else {
            return Self::of_whole(folder, path, monitor);
        };
        let base = adapter.lora().and_then(|_| adapter.base());
        let base = base.map_err(|error| model_error(path, error))?;
        // A path relative to the adapter is tried first, so that the two folders can be moved together.
        let beside = Some(folder.path.join(&base)).filter(|beside| beside.is_dir());
        let source =
            Self::find_whole(&beside.unwrap_or(base.into()), monitor).map_err(|error| {
                if monitor.should_stop() {
                    return error;
                }
                let config = path.join(Adapter::CONFIG);
                bad_input(format!(
                    "{} names a model to adapt that cannot be opened: {error}",
                    config.display()
                ))
            })?;
        Ok(Self { adapter: Some((folder, adapter)), ..source })
    }

    fn find_whole(path: &Path, monitor: &Monitor) -> Result<Self> {
        Self::of_whole(Folder::open(path)?, path, monitor)
    }

    /// `path` is what messages call the folder.
    fn of_whole(folder: Folder, path: &Path, monitor: &Monitor) -> Result<Self> {
        let config = Config::from_json(&folder.read(Files::CONFIG, monitor)?);
        let config = config.map_err(|error| model_error(path, error))?;
        Ok(Self { config, folder, adapter: None, checkpoint: None })
    }

    /// The path by which messages name the model.
    pub fn path(&self) -> &Path {
        let checkpoint = self.checkpoint.as_ref().map(|checkpoint| &checkpoint.path);
        checkpoint.or(self.adapter.as_ref().map(|(it, _)| &it.path)).unwrap_or(&self.folder.path)
    }

    pub fn is_adapter(&self) -> bool {
        self.adapter.is_some()
            || self.checkpoint.as_ref().is_some_and(|it| it.adapted_model.is_some())
    }

    /// The size of the weights' file. If it is sharded or not yet downloaded, bf16 is assumed.
    pub fn stored_bytes(&self) -> u64 {
        let one_file = std::fs::metadata(self.folder.path.join(Files::WEIGHTS));
        one_file.map_or(2 * self.config.parameters() as u64, |file| file.len())
    }

    /// Reads the model, downloading it if need be. An adapter is merged in for [`Role::Mage`], and left
    /// out for [`Role::Base`].
    pub fn read(&self, role: Role, monitor: &Monitor) -> Result<SavedModel> {
        if let Some(checkpoint) = &self.checkpoint {
            let adapted_model =
                self.is_adapter().then(|| self.folder.read_model(monitor)).transpose()?;
            return checkpoint.read(role, adapted_model);
        }
        let model = self.folder.read_model(monitor)?;
        let Some((folder, adapter)) = &self.adapter else { return Ok(model) };
        // An adapter that we trained has its chat template in its manifest.
        let model = match adapter.manifest {
            Some(_) => model,
            None => folder.apply_tokenizer(model, monitor)?,
        };
        let model =
            if role == Role::Mage { adapter.merged(model) } else { adapter.apply_settings(model) };
        model.map_err(|error| model_error(&folder.path, error))
    }
}
