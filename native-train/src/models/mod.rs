//! Models: reading and writing them, and the shipped ones, which are part of the binary.

mod hub;
mod source;

use std::path::{Path, PathBuf};

use anyhow::Result;
use mage_core::{Game, choice};
use mage_model::{Adapter, Files, Model, SavedModel};

pub use self::{hub::is_name, source::Source};
use crate::{
    device::{self, DeviceName, Kind, PrecisionArg},
    files,
    memory::Budget,
    refuse,
    run_folder::{INT8, RECIPE, step_ahead_of_export},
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
        include_bytes!(concat!("../../../public/models/", $game, "/", $role, "/", $file)).to_vec()
    };
}

macro_rules! embed_for {
    ($name:expr, $role:literal) => {
        embed_for!($name, $role, "kuhn" "tictactoe" "sokoban" "household" "shop" "treasure" "tools")
    };
    ($name:expr, $role:literal, $($game:literal)*) => {
        match $name {
            $($game => Some(embed!($game, $role)),)*
            _ => None,
        }
    };
}

fn shipped(game: &str, role: Role) -> Option<Files> {
    match role {
        Role::Base => embed_for!(game, "base"),
        Role::Mage => embed_for!(game, "mage"),
    }
}

/// The shipped agent that the game's tutor taught.
fn shipped_tutored(game: &str) -> Option<Files> {
    embed_for!(game, "tutored")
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

pub fn read(path: &Path) -> Result<SavedModel> {
    Source::find(path)?.read(Role::Mage)
}

fn write_all<const N: usize>(folder: &Path, files: [(&str, Option<&Vec<u8>>); N]) -> Result<()> {
    let files =
        files.into_iter().filter_map(|(name, bytes)| Some((folder.join(name), &bytes?[..])));
    files::write_together(&files.collect::<Vec<_>>())
}

pub fn write_adapter(folder: &Path, Adapter { config, weights, manifest }: &Adapter) -> Result<()> {
    write_all(
        folder,
        [
            (Adapter::WEIGHTS, Some(weights)),
            (Adapter::CONFIG, Some(config)),
            (Files::MANIFEST, manifest.as_ref()),
        ],
    )
}

pub fn write(folder: &Path, model: &SavedModel) -> Result<()> {
    let Files { manifest, config, tokenizer, weights } = &model.to_files();
    let for_transformers = (!model.weights.is_int8()).then(|| model.tokenizer_config());
    write_all(
        folder,
        [
            (Files::WEIGHTS, Some(weights)),
            (Files::TOKENIZER, Some(tokenizer)),
            (Files::TOKENIZER_CONFIG, for_transformers.as_ref()),
            (Files::CONFIG, Some(config)),
            (Files::MANIFEST, manifest.as_ref()),
        ],
    )
}

pub fn require_game(folder: &SavedModel, path: &Path, game: &str) -> Result<()> {
    match &folder.settings.game {
        Some(trained) if !trained.eq_ignore_ascii_case(game) => {
            Err(refuse(format!("{} plays {trained}, not {game}", path.display())))
        }
        _ => Ok(()),
    }
}

choice! {
    /// The two forms in which a run leaves each model.
    pub enum WeightType as "weights" { Int8 = "int8", Float = "float" }
}

/// The flags that choose a model and say how it runs.
#[derive(clap::Args)]
pub struct ModelArgs {
    /// A model's folder or its name on Hugging Face, an adapter, or the output folder of `mage train`
    /// [default: the shipped int8 model]
    #[arg(long, value_name = "DIR|NAME")]
    model: Option<PathBuf>,
    /// cpu, wgpu or cuda; or one GPU of several, like cuda:1
    #[arg(long, default_value = "cpu")]
    pub device: DeviceName,
    #[command(flatten)]
    precision: PrecisionArg,
    #[command(flatten)]
    budget: Budget,
    /// 0 always takes the likeliest token [default: the model's own, which the page uses]
    #[arg(long, allow_negative_numbers = true)]
    temperature: Option<f64>,
    /// Lets a chat model think for up to so many tokens before each move [default: the model's own]
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u16).range(..=4096))]
    pub thought_tokens: Option<u16>,
    /// Whether "the shipped model" means the agent that a tutor taught.
    #[arg(skip)]
    pub prefers_tutored: bool,
}

impl ModelArgs {
    pub fn name(&self) -> String {
        self.model.as_ref().map_or("the shipped model".into(), |path| path.display().to_string())
    }

    pub fn temperature(&self) -> Result<Option<f64>> {
        match self.temperature.filter(|value| !(0.0..=10.0).contains(value)) {
            Some(value) => {
                Err(refuse(format!("--temperature is {value}; it must be from 0 to 10")))
            }
            None => Ok(self.temperature),
        }
    }

    pub async fn load(&self, game: &dyn Game, role: Role) -> Result<Model> {
        self.load_for(Some(game), role).await
    }

    pub async fn load_for(&self, game: Option<&dyn Game>, role: Role) -> Result<Model> {
        Ok(self.open(game, role).await?.0)
    }

    pub async fn open(&self, game: Option<&dyn Game>, role: Role) -> Result<(Model, WeightType)> {
        let (temperature, name) = (self.temperature()?, game.map_or("", Game::name));
        let (path, folder) = match &self.model {
            Some(path) => {
                let source = Source::in_run(path, INT8, role)?;
                self.check_memory(&source)?;
                // A large model's checkpoint takes too long to read.
                let is_quick =
                    role == Role::Mage && (source.is_adapter() || !source.config.is_large());
                if let Some(step) = is_quick.then(|| step_ahead_of_export(path)).flatten() {
                    let (run, config) = (path.display(), path.join(RECIPE));
                    eprintln!(
                        "warning: the models in {run} are older than its checkpoint, which is at step \
                         {step}; `mage train {} --out {run} --stop-after 0` exports that",
                        config.display()
                    );
                }
                (source.path().to_owned(), source.read(role)?)
            }
            None => {
                let none = || refuse(format!("no {name} model is shipped; pass --model"));
                let tutored = self.prefers_tutored.then(|| shipped_tutored(name)).flatten();
                let files = tutored.or_else(|| shipped(name, role)).ok_or_else(none)?;
                (self.name().into(), SavedModel::from_files(&files)?)
            }
        };
        game.map_or(Ok(()), |_| require_game(&folder, &path, name))?;
        if let Some(method) = folder.settings.method.filter(|_| role == Role::Base) {
            return Err(refuse(format!(
                "{} was trained with {method}, so it is no untrained baseline; pass --model with the \
                 folder of its run, or of its base model",
                path.display()
            )));
        }
        let weights = if folder.weights.is_int8() { WeightType::Int8 } else { WeightType::Float };
        let precision = self.precision.on(self.device, Some(&folder.config));
        let device = device::open_in(self.device, precision)?;
        let model = folder.load_checked_in(&device, precision).await;
        let mut model = model.map_err(|error| blame(&path, error))?;
        model.settings.temperature = temperature.unwrap_or(model.settings.temperature);
        game.inspect(|game| model.brief(*game));
        if let Some(tokens) = self.thought_tokens {
            let unmet = || refuse("--thought-tokens needs a model with a chat template");
            model.tokenizer.manner_mut().ok_or_else(unmet)?.thought_tokens = tokens.into();
        }
        Ok((model, weights))
    }

    /// Of the weights alone.
    fn check_memory(&self, source: &Source) -> Result<()> {
        let (parameters, stored) = (source.config.parameters() as u64, source.stored_bytes());
        let (on_cpu, precision) =
            (self.device.kind == Kind::Cpu, self.precision.on(self.device, Some(&source.config)));
        let on_device =
            if stored < 2 * parameters { stored } else { parameters * precision.bytes() };
        let on_host = if source.is_adapter() { 4 * parameters } else { stored };
        let needed = on_device + if on_cpu { on_host } else { 0 };
        let advice = "Choose a smaller model, or one that `mage export` has made int8";
        self.budget.check(&self.name(), needed, on_cpu, advice)
    }
}
