//! Model folders: on disk, and the shipped ones, which are part of the binary.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mage_core::{Game, choice};
use mage_model::{Files, Folder, Model};

use crate::{
    device::DeviceName,
    files::{self, cannot},
    refuse,
    run_folder::{INT8, RECIPE},
};

choice! {
    /// The two models that a run leaves, by the names of their folders.
    pub enum Role as "model" { Base = "base", Mage = "mage" }
}

macro_rules! embed {
    ($game:literal, $role:literal) => {
        Files {
            manifest: Some(embed!($game, $role, "mage.json")),
            config: embed!($game, $role, "config.json"),
            tokenizer: embed!($game, $role, "tokenizer.json"),
            weights: embed!($game, $role, "model.safetensors"),
        }
    };
    ($game:literal, $role:literal, $file:literal) => {
        include_bytes!(concat!("../../public/models/", $game, "/", $role, "/", $file)).to_vec()
    };
}

fn shipped(game: &str, role: Role) -> Option<Files> {
    macro_rules! one_of {
        ($($game:literal),*) => {
            match (game, role) {
                $(($game, Role::Base) => embed!($game, "base"), ($game, Role::Mage) => embed!($game, "mage"),)*
                _ => return None,
            }
        };
    }
    Some(one_of!("kuhn", "tictactoe", "sokoban", "household", "shop", "treasure", "tools"))
}

fn blame(folder: &Path, error: mage_model::Error) -> anyhow::Error {
    match error {
        mage_model::Error::File { file, cause } => {
            refuse(format!("{}: {cause}", folder.join(file).display()))
        }
        mage_model::Error::Device(_) => error.into(),
        _ => refuse(format!("{}: {error}", folder.display())),
    }
}

pub fn read(folder: &Path) -> Result<Folder> {
    let read = |file: &str| {
        let path = folder.join(file);
        std::fs::read(&path).map_err(|error| cannot("read", &path, error))
    };
    let files = Files {
        manifest: folder
            .join(Files::MANIFEST)
            .exists()
            .then(|| read(Files::MANIFEST))
            .transpose()?,
        config: read(Files::CONFIG)?,
        tokenizer: read(Files::TOKENIZER)?,
        weights: read(Files::WEIGHTS)?,
    };
    Folder::from_files(&files).map_err(|error| blame(folder, error))
}

pub fn write(folder: &Path, model: &Folder) -> Result<()> {
    let Files { manifest, config, tokenizer, weights } = model.to_files();
    files::write(&folder.join(Files::WEIGHTS), &weights)?;
    files::write(&folder.join(Files::TOKENIZER), &tokenizer)?;
    files::write(&folder.join(Files::CONFIG), &config)?;
    manifest.map_or(Ok(()), |manifest| files::write(&folder.join(Files::MANIFEST), &manifest))
}

pub fn require_game(folder: &Folder, path: &Path, game: &str) -> Result<()> {
    match &folder.settings.game {
        Some(trained) if !trained.eq_ignore_ascii_case(game) => {
            Err(refuse(format!("{} plays {trained}, not {game}", path.display())))
        }
        _ => Ok(()),
    }
}

/// The flags that choose a model and say how it runs.
#[derive(clap::Args)]
pub struct ModelArgs {
    /// A model folder, or the output folder of `mage train` [default: the shipped int8 model]
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// cpu, wgpu or cuda
    #[arg(long, default_value = "cpu")]
    device: DeviceName,
    /// 0 always takes the likeliest token [default: the model's own, which the page uses]
    #[arg(long, allow_negative_numbers = true)]
    temperature: Option<f64>,
}

impl ModelArgs {
    pub async fn load(&self, game: &dyn Game, role: Role) -> Result<Model> {
        if let Some(value) = self.temperature.filter(|value| !(0.0..=10.0).contains(value)) {
            return Err(refuse(format!("--temperature is {value}; it must be from 0 to 10")));
        }
        let (path, folder) = match &self.model {
            Some(path) => {
                let inside = [path.join(INT8).join(role.name()), path.join(role.name())];
                let path = inside.into_iter().find(|path| path.is_dir()).unwrap_or(path.clone());
                if path.join(RECIPE).exists() {
                    let shown = path.display();
                    return Err(refuse(format!(
                        "{shown} is a run that has not ended, so it has no model yet"
                    )));
                }
                (path.clone(), read(&path)?)
            }
            None => {
                let files = shipped(game.name(), role);
                let none = || refuse(format!("no {} model is shipped; pass --model", game.name()));
                ("the shipped model".into(), Folder::from_files(&files.ok_or_else(none)?)?)
            }
        };
        require_game(&folder, &path, game.name())?;
        let device = self.device.open()?;
        let mut model = folder.load_checked(&device).await.map_err(|error| blame(&path, error))?;
        model.settings.temperature = self.temperature.unwrap_or(model.settings.temperature);
        Ok(model)
    }
}
