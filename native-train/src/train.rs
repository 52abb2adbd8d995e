//! `mage train`.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::Result;
use burn::tensor::Device;
use mage_learn::train::{Progress, Recipe, Stage, Trainer};
use serde::Serialize;

use crate::{
    device::DeviceName,
    files::{self, cannot},
    games,
    models::{self, Role},
    progress_bar, recipe, refuse,
    run_folder::{FLOAT, INT8, RunFolder},
};

const CHECKPOINT_SECONDS: u64 = 20;

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file, or a preset: quick, the name of a game, or kuhn-polish
    #[arg(value_name = "CONFIG.toml|PRESET")]
    recipe: String,
    /// The folder for the metrics, the checkpoint and the models
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Decides the first weights and all the data [default: the config's, else 0]
    #[arg(long, value_parser = clap::value_parser!(i64).range(0..))]
    seed: Option<i64>,
    /// cpu, wgpu or cuda
    #[arg(long, default_value = "cpu")]
    device: DeviceName,
    /// Change one setting, like mage.updates=100. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    pace: Pace,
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
    let mut recipe = recipe::load(&args.recipe, &args.set)?;
    recipe.seed = args.seed.map_or(recipe.seed, i64::cast_unsigned);
    train(recipe, &args.out, args.device, args.pace).await
}

pub async fn train(recipe: Recipe, out: &Path, device_name: DeviceName, pace: Pace) -> Result<()> {
    let (opponents, device) = (recipe::opponents(&recipe)?, device_name.open()?);
    let game = games::find(&recipe.game)?;
    let read_base = |path: &String| {
        let base = models::read(path.as_ref())?;
        models::require_game(&base, path.as_ref(), game.name()).map(|()| base)
    };
    let base = recipe.base.as_ref().map(read_base).transpose()?;

    let mut folder = RunFolder::open(out, &recipe)?;
    let checkpoint = folder.checkpoint_path();
    let mut trainer = if checkpoint.exists() {
        let bytes =
            std::fs::read(&checkpoint).map_err(|error| cannot("read", &checkpoint, error))?;
        let trainer = Trainer::resume_for_game(game, recipe, &opponents, &bytes, &device);
        trainer.map_err(|error| cannot("resume from", &checkpoint, error))?
    } else {
        Trainer::for_game(game, recipe, &opponents, base, &device)?
    };
    folder.rewind(trainer.steps_done())?;
    let (parameters, done, steps) =
        (trainer.config().parameters(), trainer.steps_done(), trainer.steps());
    eprintln!("Training {parameters} parameters on {device_name}: {done} of {steps} steps done");

    let bar = progress_bar(steps).with_position(done as u64);
    let (mut saved, mut watch) = (Instant::now(), Watch::default());
    for _ in 0..pace.stop_after.unwrap_or(usize::MAX) {
        let (started, stage) = (Instant::now(), trainer.stage());
        let progress = match trainer.step().await {
            Ok(Some(progress)) => progress,
            Ok(None) => break,
            Err(error) if game.fault().is_some() => {
                files::write(&checkpoint, &trainer.checkpoint().await?)?;
                let (done, path) = (trainer.steps_done(), checkpoint.display());
                return Err(refuse(format!(
                    "{error}. The run is saved in {path}, at step {done}; the same command resumes it"
                )));
            }
            Err(error) => return Err(error.into()),
        };
        folder.log(&Line { progress: &progress, seconds: started.elapsed().as_secs_f64() })?;
        bar.inc(1);
        bar.set_message(summary(&progress));
        if let Some(warning) = watch.check(&progress) {
            bar.suspend(|| eprintln!("warning: at step {}, {warning}", progress.step));
        }
        if trainer.stage() != stage {
            bar.reset_eta();
        }
        if saved.elapsed()
            >= Duration::from_secs(pace.checkpoint_every.unwrap_or(CHECKPOINT_SECONDS))
        {
            files::write(&checkpoint, &trainer.checkpoint().await?)?;
            saved = Instant::now();
            if bar.is_hidden() {
                eprintln!("step {}/{steps}, {}", progress.step, summary(&progress));
            }
        }
    }
    drop(bar);
    files::write(&checkpoint, &trainer.checkpoint().await?)?;
    write_models(&trainer, out).await?;
    let state =
        if trainer.stage().is_some() { "Stopped; the same command resumes" } else { "Done" };
    let [float, int8] = [FLOAT, INT8].map(|kind| out.join(kind));
    eprintln!("{state}. The models are in {} and {}", float.display(), int8.display());
    Ok(())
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
#[derive(Default)]
struct Watch {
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
                notes.count > 0 && notes.truthful < 0.8,
                "under 80% of reflections are true; raise warm_start.steps or mage.stray_penalty",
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
