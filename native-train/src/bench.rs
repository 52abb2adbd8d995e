//! `mage bench`.

use std::{io::Write, path::PathBuf, time::Instant};

use anyhow::Result;
use mage_learn::train::Workload;

use crate::{device::DeviceName, models};

#[derive(clap::Args)]
pub struct Args {
    /// The model folder to time
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// cpu, wgpu or cuda
    #[arg(long, default_value = "cpu")]
    device: DeviceName,
    /// Timings of each kind of work, of which the best counts
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeats: u32,
}

pub async fn run(args: Args) -> Result<()> {
    let folder = models::read(&args.model)?;
    let mut workload = Workload::new(&folder, &args.device.open()?);
    let speed = |[sequences, length]: [usize; 2], started: Instant| {
        (sequences * length) as f64 / started.elapsed().as_secs_f64()
    };
    let (mut losses, mut training, mut rollout) = (Vec::new(), 0f64, 0f64);
    for _ in 0..args.repeats {
        let started = Instant::now();
        losses.push(workload.train().await?);
        training = training.max(speed(Workload::TRAINING, started));
        let started = Instant::now();
        workload.roll_out().await?;
        rollout = rollout.max(speed(Workload::ROLLOUT, started));
    }
    let report = serde_json::json!({
        "parameters": folder.config.parameters(),
        "training_tokens_per_second": training,
        "rollout_tokens_per_second": rollout,
        "losses": losses,
    });
    Ok(writeln!(std::io::stdout(), "{report}")?)
}
