//! `mage train`.

use std::{
    io::Write,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use burn::tensor::Device;
use mage_core::Teacher;
use mage_learn::train::{DeviceGroup, Initialisation, Progress, Recipe, Stage, Trainer};
use mage_model::Config;
use serde::Serialize;

use crate::{
    device::{self, DeviceName, PrecisionArg},
    estimate::Estimate,
    files::{self, cannot},
    games,
    interrupt::{self, Deferred},
    memory::Budget,
    models::{self, Role, Source},
    progress_bar, recipe, refuse,
    run_folder::{ADAPTER, FLOAT, INT8, RunFolder, TEACHER},
};

const CHECKPOINT_SECONDS: u64 = 20;

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file, or a preset: quick, the name of a game, kuhn-lora, paper-kuhn…
    #[arg(value_name = "CONFIG.toml|PRESET")]
    recipe: String,
    /// The folder for the metrics, the checkpoint and the models
    #[arg(long, value_name = "DIR", required_unless_present = "estimate")]
    out: Option<PathBuf>,
    /// The model to start MAGE from, in place of a warm start: a folder, or a name on Hugging Face
    #[arg(long, value_name = "DIR|NAME")]
    model: Option<String>,
    /// Train nothing, but print the bytes of memory that the run would need, as JSON
    #[arg(long, conflicts_with = "out")]
    estimate: bool,
    /// Decides the first weights and all the data [default: the config's, else 0]
    #[arg(long, value_parser = clap::value_parser!(i64).range(0..))]
    seed: Option<i64>,
    #[command(flatten)]
    machine: Machine,
    /// Change one setting, like mage.updates=100. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    pace: Pace,
}

#[derive(clap::Args)]
pub struct Machine {
    /// cpu, wgpu or cuda; or several, which share each update's groups, like cuda:0,cuda:1
    #[arg(long, default_value = "cpu", value_delimiter = ',')]
    device: Vec<DeviceName>,
    #[command(flatten)]
    precision: PrecisionArg,
    #[command(flatten)]
    budget: Budget,
}

impl From<DeviceName> for Machine {
    fn from(device: DeviceName) -> Self {
        Self { device: vec![device], precision: PrecisionArg::default(), budget: Budget::default() }
    }
}

impl Machine {
    fn estimate(&self, config: &Config, recipe: &Recipe) -> Estimate {
        let first = self.device[0];
        Estimate::new(config, recipe, first, self.precision.on(first, Some(config)))
    }
}

#[derive(Default, clap::Args)]
pub struct Pace {
    /// Save a checkpoint and stop, after this many more steps
    #[arg(long, value_name = "STEPS")]
    stop_after: Option<usize>,
    /// The time from one checkpoint to the next; 0 saves after every step [default: 20]
    #[arg(long, value_name = "SECONDS")]
    checkpoint_every: Option<u64>,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    progress: &'a Progress,
    seconds: f64,
}

pub async fn run(args: Args) -> Result<()> {
    let mut recipe =
        recipe::load(&args.recipe, &args.set, args.model.as_deref(), args.out.as_deref())?;
    recipe.seed = args.seed.map_or(recipe.seed, i64::cast_unsigned);
    if let Some(out) = &args.out {
        return train(recipe, out, &args.machine, args.pace).await;
    }
    let none = || refuse("--estimate is for a pretrained model; pass --model");
    let config = base_of(&recipe)?.ok_or_else(none)?.config;
    let estimate = serde_json::to_string(&args.machine.estimate(&config, &recipe))?;
    Ok(writeln!(std::io::stdout(), "{estimate}")?)
}

fn base_of(recipe: &Recipe) -> Result<Option<Source>> {
    recipe.base.as_ref().map(|base| Source::in_run(base.as_ref(), FLOAT, Role::Mage)).transpose()
}

pub async fn train(recipe: Recipe, out: &Path, machine: &Machine, pace: Pace) -> Result<()> {
    if out.join(TEACHER).exists() {
        let shown = out.display();
        return Err(refuse(format!("{shown} holds a run of `mage distill`; choose another --out")));
    }
    let (source, game) = (base_of(&recipe)?, games::find(&recipe.game)?);
    let config = source.as_ref().map(|source| &source.config);
    let fleet = device::fleet(&machine.device, machine.precision.on(machine.device[0], config))?;
    if recipe.model.lora().is_some() {
        // The adapter will name its base as the recipe does, so that has to be the model itself.
        let is_whole = |(source, base): (&Source, &String)| {
            !source.is_adapter() && (models::is_name(base) || source.path() == Path::new(base))
        };
        if !source.as_ref().zip(recipe.base.as_ref()).is_some_and(is_whole) {
            return Err(refuse(
                "model.lora_rank needs a whole model to adapt: pass --model with its name or its own \
                 folder. `mage export --float` makes one of an adapter or a run",
            ));
        }
    }
    if let Some(config) = config.filter(|config| config.is_large()) {
        machine.estimate(config, &recipe).check(machine.budget)?;
        if recipe.model.lora().is_none() && recipe.mage.learning_rate > 1e-4 {
            eprintln!(
                "warning: mage.learning_rate would wreck a pretrained model; the paper's is 1e-6"
            );
        }
    }
    let read = |source: Source| {
        let base = source.read(Role::Mage)?;
        models::require_game(&base, source.path(), game.name()).map(|()| base)
    };
    let base = source.map(read).transpose()?;
    let mut origin = Initialisation::default();
    origin.base = base;
    carry_on(recipe.clone(), origin, fleet, RunFolder::open(out, &recipe)?, pace).await
}

/// Whether the model to be trained is, or will be, a tutor's pupil.
fn is_tutored(recipe: &Recipe, origin: &Initialisation) -> bool {
    let by_recipe = recipe.warm_start.teacher() == Teacher::Tutor;
    origin.base.as_ref().map_or(by_recipe, |base| games::is_tutored(&base.tokenizer))
}

/// From the folder's checkpoint, if it has one.
pub async fn carry_on(
    recipe: Recipe,
    origin: Initialisation<'_>,
    fleet: DeviceGroup,
    mut folder: RunFolder,
    pace: Pace,
) -> Result<()> {
    let (game, opponents) =
        (games::find_for(&recipe.game, is_tutored(&recipe, &origin))?, recipe::opponents(&recipe)?);
    let (checkpoint, lora) = (folder.checkpoint_path(), recipe.model.lora());
    let checks_facts = origin.base.as_ref().is_none_or(|base| base.tokenizer.manner().is_none());
    let mut trainer = if checkpoint.exists() {
        let bytes =
            std::fs::read(&checkpoint).map_err(|error| cannot("read", &checkpoint, error))?;
        let mut origin = origin;
        origin.checkpoint = Some(&bytes);
        let trainer = Trainer::open(game, recipe, &opponents, origin, fleet);
        trainer.map_err(|error| cannot("resume from", &checkpoint, error))?
    } else {
        Trainer::open(game, recipe, &opponents, origin, fleet).inspect_err(|_| folder.abandon())?
    };
    folder.rewind(trainer.steps_done())?;
    let (config, done, steps) = (trainer.config(), trainer.steps_done(), trainer.steps());
    let parameters = lora.map_or(config.parameters(), |lora| lora.parameters(config));
    eprintln!("Training {parameters} parameters: {done} of {steps} steps done");

    let deferred = Deferred::new();
    let kept = |error: anyhow::Error| {
        anyhow!("{error:#}. What was saved before is whole; the same command goes on from there")
    };
    let save = async |trainer: &Trainer| {
        files::write(&checkpoint, &trainer.checkpoint().await?).map_err(kept)
    };
    let bar = progress_bar(steps).with_position(done as u64);
    let (mut saved, mut watch) = (Instant::now(), Watch { checks_facts, streaks: [0; 3] });
    let mut has_forgotten = false;
    for _ in (0..pace.stop_after.unwrap_or(usize::MAX)).take_while(|_| !deferred.has_come()) {
        let (started, stage) = (Instant::now(), trainer.stage());
        let progress = match trainer.step().await {
            Ok(Some(progress)) => progress,
            Ok(None) => break,
            Err(error) if game.fault().is_some() => {
                // Ctrl-C reaches the game's program too.
                if deferred.has_come() {
                    break;
                }
                save(&trainer).await?;
                let (done, path) = (trainer.steps_done(), checkpoint.display());
                return Err(refuse(format!(
                    "{error}. The run is saved in {path}, at step {done}; the same command resumes it"
                )));
            }
            Err(error) => return Err(error.into()),
        };
        folder
            .log(&Line { progress: &progress, seconds: started.elapsed().as_secs_f64() })
            .map_err(kept)?;
        bar.inc(1);
        bar.set_message(summary(&progress));
        if let Some(warning) = watch.check(&progress) {
            bar.suspend(|| eprintln!("warning: at step {}, {warning}", progress.step));
        }
        if let Some(rule) = trainer.forgetting().filter(|_| !has_forgotten) {
            bar.suspend(|| eprintln!("warning: at step {}, {rule}", progress.step));
            has_forgotten = true;
        }
        if trainer.stage() != stage {
            bar.reset_eta();
        }
        if saved.elapsed()
            >= Duration::from_secs(pace.checkpoint_every.unwrap_or(CHECKPOINT_SECONDS))
        {
            save(&trainer).await?;
            saved = Instant::now();
            if bar.is_hidden() {
                eprintln!("step {}/{steps}, {}", progress.step, summary(&progress));
            }
        }
    }
    drop(bar);
    save(&trainer).await?;
    drop(deferred);
    // The models are written after a signal too, so that they are never older than the checkpoint.
    let written = export(&trainer, &folder.path).await.map_err(kept)?;
    interrupt::resume(&format!(
        "Stopped at step {}; the same command resumes",
        trainer.steps_done()
    ));
    let state =
        if trainer.stage().is_some() { "Stopped; the same command resumes" } else { "Done" };
    if let Some((step, score)) = trainer.best() {
        eprintln!("The weights of step {step} are kept. They had the best validation, {score:.3}");
    }
    eprintln!("{state}. {written}");
    Ok(())
}

/// Writes the adapter or the models, and says where.
async fn export(trainer: &Trainer, out: &Path) -> Result<String> {
    if let Some(adapter) = trainer.adapter().await? {
        models::write_adapter(&out.join(ADAPTER), &adapter)?;
        return Ok(format!("The adapter is in {}", out.join(ADAPTER).display()));
    }
    write_models(trainer, out).await?;
    let [float, int8] = [FLOAT, INT8].map(|kind| out.join(kind));
    Ok(format!("The models are in {} and {}", float.display(), int8.display()))
}

async fn write_models(trainer: &Trainer, out: &Path) -> Result<()> {
    let cpu = Device::flex();
    for (stage, role) in [(Stage::WarmStart, Role::Base), (Stage::Mage, Role::Mage)] {
        let model = trainer.folder(stage, &cpu).await?;
        models::write(&out.join(FLOAT).join(role.name()), &model)?;
        models::write(&out.join(INT8).join(role.name()), &model.quantized(&cpu).await?)?;
    }
    Ok(())
}

fn summary(progress: &Progress) -> String {
    let Some(mage) = &progress.mage else {
        return format!("warm start: loss {:.3}", progress.loss);
    };
    let rewards: Vec<_> = mage.batch.episodes.iter().map(|e| format!("{:+.2}", e.mean)).collect();
    let won = 100.0 * mage.batch.pass_at_k;
    format!("MAGE: rewards by episode {}, Pass@k {won:.0}%", rewards.join(" "))
}

/// A collapse does not show in the loss. This warns once for each of its signs that lasts.
struct Watch {
    /// A pretrained model writes in its own words, which the fact checker cannot read.
    checks_facts: bool,
    streaks: [usize; 3],
}

impl Watch {
    const PATIENCE: usize = 20;

    fn check(&mut self, progress: &Progress) -> Option<&'static str> {
        let mage = progress.mage.as_ref()?;
        let notes = mage.batch.reflections;
        let signs = [
            (
                mage.reward_spread == 0.0,
                "rewards are equal within every group, so nothing is learned",
            ),
            (
                mage.batch.episodes.iter().all(|episode| episode.entropy < 0.01),
                "play has stopped exploring; raise mage.entropy",
            ),
            (
                self.checks_facts && notes.count > 0 && notes.truthful < 0.8,
                "under 80% of reflections are true; raise warm_start.steps, or mage.truth_penalty (with a tutor, mage.stray_penalty)",
            ),
        ];
        let mut warning = None;
        for (streak, (seen, text)) in self.streaks.iter_mut().zip(signs) {
            *streak = if seen || *streak >= Self::PATIENCE { *streak + 1 } else { 0 };
            warning = warning.or((*streak == Self::PATIENCE).then_some(text));
        }
        warning
    }
}
