//! Where a model comes from: a folder, a tar file, an adapter's folder, or Hugging Face.

use std::{
    borrow::Cow,
    ffi::OsStr,
    fs::File,
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};

use anyhow::Result;
use mage_model::{Adapter, Config, Files, SavedModel};

use super::{
    Role, blame,
    hub::{self, Repository},
};
use crate::{
    files::cannot,
    refuse,
    run_folder::{ADAPTER, RECIPE},
};

/// Its config is known. Its weights have not been read, nor downloaded.
pub struct Source {
    pub config: Config,
    /// Of the model that is not an adapter.
    folder: PathBuf,
    repository: Option<Repository>,
    adapter: Option<(PathBuf, Adapter)>,
}

/// The folder of `path` may be a tar file, as the page saves one.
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
    /// `path` may also be the folder of a run, of which this is the model in `role` and of `kind`:
    /// float or int8.
    pub fn in_run(path: &Path, kind: &str, role: Role) -> Result<Self> {
        let inside =
            [path.join(kind).join(role.name()), path.join(role.name()), path.join(ADAPTER)];
        let path = inside.into_iter().find(|path| path.is_dir()).unwrap_or(path.to_owned());
        if path.join(RECIPE).exists() {
            let shown = path.display();
            return Err(refuse(format!(
                "{shown} is a run that has not ended, so it has no model yet"
            )));
        }
        Self::find(&path)
    }

    pub fn find(path: &Path) -> Result<Self> {
        let Some(config) = read_if_there(&path.join(Adapter::CONFIG))? else {
            return Self::whole(path);
        };
        let (weights, manifest) =
            (read(&path.join(Adapter::WEIGHTS))?, read_if_there(&path.join(Files::MANIFEST))?);
        let adapter = Adapter { config, weights, manifest };
        let base = adapter.base().map_err(|error| blame(path, error))?;
        // A base model that is beside the adapter goes with it when both are moved.
        let beside = Some(path.join(&base)).filter(|beside| beside.is_dir());
        let source = Self::whole(&beside.unwrap_or(base.into())).map_err(|error| {
            let config = path.join(Adapter::CONFIG);
            refuse(format!(
                "{} names a base model that cannot be opened: {error}",
                config.display()
            ))
        })?;
        Ok(Self { adapter: Some((path.to_owned(), adapter)), ..source })
    }

    fn whole(path: &Path) -> Result<Self> {
        let name = path.to_str().filter(|name| hub::is_name(name));
        let repository = name.map(Repository::open).transpose()?;
        repository.iter().try_for_each(|repository| repository.fetch(Files::CONFIG))?;
        let folder = repository.as_ref().map_or(path.to_owned(), Repository::snapshot);
        let config = Config::from_json(&read(&folder.join(Files::CONFIG))?);
        Ok(Self {
            config: config.map_err(|error| blame(path, error))?,
            folder,
            repository,
            adapter: None,
        })
    }

    /// What to call it in a message.
    pub fn path(&self) -> &Path {
        self.adapter.as_ref().map_or(&self.folder, |(path, _)| path)
    }

    pub fn is_adapter(&self) -> bool {
        self.adapter.is_some()
    }

    /// The bytes of the weights that are on disk; as many as bf16 would take, if there are none yet.
    pub fn stored_bytes(&self) -> u64 {
        let one_file = std::fs::metadata(self.folder.join(Files::WEIGHTS));
        one_file.map_or(2 * self.config.parameters() as u64, |file| file.len())
    }

    /// An adapter is merged into its base model, unless it is the base model that is wanted.
    pub fn read(&self, role: Role) -> Result<SavedModel> {
        let get = |file: &str| -> Result<_> {
            self.repository.iter().try_for_each(|repository| repository.fetch(file))?;
            Ok(read_if_there(&self.folder.join(file))?.map(Cow::from))
        };
        let model = SavedModel::read(get).map_err(|error| match error.downcast() {
            Ok(error) => blame(&self.folder, error),
            Err(error) => error,
        })?;
        let Some((path, adapter)) = &self.adapter else { return Ok(model) };
        let model = if role == Role::Mage { adapter.merged(model) } else { adapter.beneath(model) };
        model.map_err(|error| blame(path, error))
    }
}
