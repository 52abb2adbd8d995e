//! Loads a model onto a device, ready to play.

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use anyhow::Result;
use futures::executor::block_on;
use mage_core::Game;
use mage_learn::set_system_prompt;
use mage_model::{Model, Precision, SavedModel};

use super::{folder::model_error, shipped, source::Source};
use crate::{
    device::{self, DeviceName},
    error::bad_input,
    event::{Event, Monitor},
    layout::{Role, WeightType},
    memory::{self, Limit, Requirement},
};

/// Which model to load, and how it runs. The default is the game's shipped model, on the CPU.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ModelOptions {
    /// A saved model's folder or tar file, an adapter's folder, a model's `owner/name[@revision]` on Hugging Face, or
    /// the folder of a run, whose int8 model is then used. The model of a run that is still training,
    /// or was killed, comes from its checkpoint. `None` is the game's shipped model.
    pub path: Option<PathBuf>,
    /// The device that runs the model.
    pub device: DeviceName,
    /// The number format of the computation. The default is bf16 for a large model on CUDA, and
    /// float32 otherwise.
    pub precision: Option<Precision>,
    /// The gigabytes that the weights may take. The default is the free memory on the CPU, and no
    /// limit on a GPU.
    pub max_memory: Option<f64>,
    /// The sampling temperature, from 0 to 10. The default is the one saved with the model.
    pub temperature: Option<f64>,
    /// The most tokens that a chat model may think in before each move. The default is the number
    /// saved with the model.
    pub thought_tokens: Option<usize>,
    /// Whether the shipped model is the agent that the game's tutor taught, if there is one.
    pub(crate) prefers_tutored: bool,
}

impl ModelOptions {
    /// The default options, with this [`path`](Self::path).
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    /// What messages, and a distillation's `teacher.json`, call the model.
    pub(crate) fn name(&self) -> String {
        self.path.as_ref().map_or("the shipped model".into(), |path| path.display().to_string())
    }
}

/// Loads a model onto its device. A model from Hugging Face is downloaded first, unless it is cached.
///
/// `role` chooses between the two models of a run, or of the game's shipped ones. With a `game`, a
/// model that was trained on another game is refused, and a chat model is given the game's rules.
/// Without one, `options` must have a path.
pub fn load_model(
    game: Option<&dyn Game>,
    role: Role,
    options: &ModelOptions,
    on_event: impl FnMut(Event<'_>) -> ControlFlow<()>,
) -> Result<Model> {
    Ok(load(game, role, options, &Monitor::new(on_event))?.0)
}

/// As [`load_model`], and also says how the weights were stored.
pub fn load(
    game: Option<&dyn Game>,
    role: Role,
    options: &ModelOptions,
    monitor: &Monitor,
) -> Result<(Model, WeightType)> {
    options.temperature.map(check_temperature).transpose()?;
    let (path, saved) = match (&options.path, game) {
        (Some(path), _) => {
            let source = Source::find_in_run(path, WeightType::Int8, role, monitor)?;
            check_memory(&source, options)?;
            (source.path().to_owned(), source.read(role, monitor)?)
        }
        (None, Some(game)) => (options.name().into(), read_shipped(game, role, options)?),
        (None, None) => return Err(bad_input("a shipped model belongs to a game; pass --model")),
    };
    if let Some(game) = game {
        require_game(&saved, &path, game)?;
    }
    if let Some(method) = saved.settings.method.filter(|_| role == Role::Base) {
        return Err(bad_input(format!(
            "{} was trained with {method}, so it is no untrained baseline; pass --model with the \
             folder of its run, or of its base model",
            path.display()
        )));
    }
    let weights = if saved.weights.is_int8() { WeightType::Int8 } else { WeightType::Float };
    let precision = device::precision(options.precision, options.device, Some(&saved.config));
    let device = device::open_for_precision(options.device, precision)?;
    let model = block_on(saved.load_checked_in(&device, precision));
    let mut model = model.map_err(|error| model_error(&path, error))?;
    model.decoder.limit_memory(options.max_memory.map(memory::bytes));
    model.settings.temperature = options.temperature.unwrap_or(model.settings.temperature);
    if let Some(game) = game {
        set_system_prompt(&mut model, game);
    }
    if let Some(tokens) = options.thought_tokens {
        let not_chat = || bad_input("--thought-tokens needs a model with a chat template");
        let config = model.generation_config_mut().ok_or_else(not_chat)?;
        if config.plain_prompts && tokens > 0 {
            return Err(bad_input(
                "this model's plain prompts leave no place for --thought-tokens",
            ));
        }
        config.thought_tokens = tokens;
    }
    Ok((model, weights))
}

pub fn check_temperature(temperature: f64) -> Result<f64> {
    if !(0.0..=10.0).contains(&temperature) {
        return Err(bad_input(format!("--temperature is {temperature}; it must be from 0 to 10")));
    }
    Ok(temperature)
}

/// Refuses a model that was trained on another game. `path` is what the message calls the model.
pub fn require_game(model: &SavedModel, path: &Path, game: &dyn Game) -> Result<()> {
    match &model.settings.game {
        Some(trained) if !trained.eq_ignore_ascii_case(game.name()) => {
            Err(bad_input(format!("{} plays {trained}, not {}", path.display(), game.name())))
        }
        _ => Ok(()),
    }
}

fn read_shipped(game: &dyn Game, role: Role, options: &ModelOptions) -> Result<SavedModel> {
    let name = game.name();
    let tutored = options.prefers_tutored.then(|| shipped::read(name, shipped::TUTORED)).flatten();
    tutored.or_else(|| shipped::read(name, role.name())).unwrap_or_else(|| {
        let model = if role == Role::Base { "base model" } else { "model" };
        // Only a built-in game's name is also a preset.
        let recipe = if mage_games::game(name).is_ok() { name } else { "CONFIG.toml" };
        Err(bad_input(format!(
            "no {name} {model} is shipped; train one with `mage train {recipe} --out DIR`, and pass \
             --model DIR"
        )))
    })
}

/// Refuses a model whose weights alone would not fit in memory.
fn check_memory(source: &Source, options: &ModelOptions) -> Result<()> {
    let (parameters, stored) = (source.config.parameters() as u64, source.stored_bytes());
    let precision = device::precision(options.precision, options.device, Some(&source.config));
    // A file of under two bytes a weight is int8, and a large model stays int8 on the device.
    let on_device = if stored < 2 * parameters { stored } else { parameters * precision.bytes() };
    // An adapter is merged in float32.
    let on_host = if source.is_adapter() { 4 * parameters } else { stored };
    let on_cpu = options.device.is_cpu();
    let requirement = Requirement {
        work: &options.name(),
        bytes: on_device + if on_cpu { on_host } else { 0 },
        advice: "Choose a smaller model, or one that `mage export` has made int8",
    };
    requirement.check(Limit::new(options.max_memory, options.device))
}
