//! Finds and reads a model: in a folder, a tar file, an adapter's folder or a run's checkpoint, or on
//! Hugging Face.

use std::{
    borrow::Cow,
    ffi::OsStr,
    fs::File,
    io::{ErrorKind, Read},
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use anyhow::Result;
use mage_model::{Adapter, Config, Files, SavedModel};

use super::{
    hub::{self, Repository},
    run::RunCheckpoint,
};
use crate::{
    error::{bad_input, cannot},
    event::{Event, Monitor},
    layout::{ADAPTER, RECIPE, Role, WeightType, model_folder},
};

/// A model that has been found. Its config is known, but its weights have not yet been read or
/// downloaded, so it can still be refused cheaply.
pub struct Source {
    pub config: Config,
    /// The model's folder. For an adapter, it is the folder of the model that is adapted.
    folder: PathBuf,
    repository: Option<Repository>,
    adapter: Option<(PathBuf, Adapter)>,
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

/// Turns an error in the model at `folder` into one that names the folder, and the file if it is known.
pub fn model_error(folder: &Path, error: mage_model::Error) -> anyhow::Error {
    match error {
        mage_model::Error::File { file, cause } => {
            bad_input(format!("{}: {cause}", folder.join(file).display()))
        }
        mage_model::Error::Device(_) => error.into(),
        _ => bad_input(format!("{}: {error}", folder.display())),
    }
}

/// Reads a file, or gives `None` if there is none. The parent of `path` may be a tar file, which is how
/// the page saves a model.
fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    let is_tar = |folder: &&Path| {
        folder.is_file() && folder.extension().is_some_and(|it| it.eq_ignore_ascii_case("tar"))
    };
    if let Some(archive) = path.parent().filter(is_tar) {
        let damaged =
            |_| cannot("read", archive, "it is damaged or not a tar file; download it again");
        return unpack(archive, path.file_name().unwrap_or_default()).map_err(damaged);
    }
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|error| cannot("read", path, error)),
    }
}

fn unpack(archive: &Path, name: &OsStr) -> std::io::Result<Option<Vec<u8>>> {
    for entry in tar::Archive::new(File::open(archive)?).entries()? {
        let (mut entry, mut bytes) = (entry?, Vec::new());
        if entry.header().entry_type().is_file() && entry.path()?.file_name() == Some(name) {
            return entry.read_to_end(&mut bytes).map(|_| Some(bytes));
        }
    }
    Ok(None)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    read_if_there(path)?.ok_or_else(|| cannot("read", path, "there is no such file"))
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
        let (folder, repository) = match &checkpoint.adapted_model {
            Some(path) => Self::find_whole(path, monitor).map(|it| (it.folder, it.repository))?,
            None => (checkpoint.path.clone(), None),
        };
        let config = checkpoint.config.clone();
        Ok(Self { config, folder, repository, adapter: None, checkpoint: Some(checkpoint) })
    }

    /// Finds a whole model, or an adapter and the model that it adapts.
    fn find(path: &Path, monitor: &Monitor) -> Result<Self> {
        let Some(config) = read_if_there(&path.join(Adapter::CONFIG))? else {
            return Self::find_whole(path, monitor);
        };
        let (weights, manifest) =
            (read(&path.join(Adapter::WEIGHTS))?, read_if_there(&path.join(Files::MANIFEST))?);
        let adapter = Adapter { config, weights, manifest };
        let base = adapter.base().map_err(|error| model_error(path, error))?;
        // A path relative to the adapter is tried first, so that the two folders can be moved together.
        let beside = Some(path.join(&base)).filter(|beside| beside.is_dir());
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
        Ok(Self { adapter: Some((path.to_owned(), adapter)), ..source })
    }

    fn find_whole(path: &Path, monitor: &Monitor) -> Result<Self> {
        let name = path.to_str().filter(|name| hub::is_hub_name(name));
        let repository = name.map(Repository::open).transpose()?;
        repository.iter().try_for_each(|repository| repository.fetch(Files::CONFIG, monitor))?;
        let folder = repository.as_ref().map_or(path.to_owned(), Repository::snapshot);
        let config = Config::from_json(&read(&folder.join(Files::CONFIG))?);
        Ok(Self {
            config: config.map_err(|error| model_error(path, error))?,
            folder,
            repository,
            adapter: None,
            checkpoint: None,
        })
    }

    /// The path by which messages name the model.
    pub fn path(&self) -> &Path {
        let checkpoint = self.checkpoint.as_ref().map(|checkpoint| &checkpoint.path);
        checkpoint.or(self.adapter.as_ref().map(|(path, _)| path)).unwrap_or(&self.folder)
    }

    pub fn is_adapter(&self) -> bool {
        self.adapter.is_some()
            || self.checkpoint.as_ref().is_some_and(|it| it.adapted_model.is_some())
    }

    /// The size of the weights' file. If it is sharded or not yet downloaded, bf16 is assumed.
    pub fn stored_bytes(&self) -> u64 {
        let one_file = std::fs::metadata(self.folder.join(Files::WEIGHTS));
        one_file.map_or(2 * self.config.parameters() as u64, |file| file.len())
    }

    /// Reads the model, downloading it if need be. An adapter is merged in for [`Role::Mage`], and left
    /// out for [`Role::Base`].
    pub fn read(&self, role: Role, monitor: &Monitor) -> Result<SavedModel> {
        if let Some(checkpoint) = &self.checkpoint {
            let adapted_model = self.is_adapter().then(|| self.read_folder(monitor)).transpose()?;
            return checkpoint.read(role, adapted_model);
        }
        let model = self.read_folder(monitor)?;
        let Some((path, adapter)) = &self.adapter else { return Ok(model) };
        let model =
            if role == Role::Mage { adapter.merged(model) } else { adapter.apply_settings(model) };
        model.map_err(|error| model_error(path, error))
    }

    fn read_folder(&self, monitor: &Monitor) -> Result<SavedModel> {
        let get = |file: &str| -> Result<_> {
            self.repository.iter().try_for_each(|repository| repository.fetch(file, monitor))?;
            Ok(read_if_there(&self.folder.join(file))?.map(Cow::from))
        };
        SavedModel::read(get).map_err(|error| match error.downcast() {
            Ok(error) => model_error(&self.folder, error),
            Err(error) => error,
        })
    }
}
