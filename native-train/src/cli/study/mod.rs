//! `mage study`: trains and scores each variant of a recipe with each seed, and tabulates the results. A
//! study's tests are written as flags of `mage eval`, so studies belong to the command.

mod claim;
mod findings;
mod job;
mod plan;
mod report;

use std::{path::PathBuf, str::FromStr};

use crate::{
    DeviceName,
    internal::{bad_input, cannot},
};
use anyhow::Result;

use self::plan::Study;
use crate::cli::console;

#[derive(clap::Args)]
pub struct Args {
    /// The study's file. It names a recipe, variants of it, seeds, and the `mage eval` flags of each test
    #[arg(value_name = "STUDY.toml")]
    study: PathBuf,
    /// The folder for the runs and their scores [default: runs/NAME, after the study's file]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The folder for the tables and plots [default: report, in the folder of the runs]
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Do only the ith of n parts of the study, so that several machines can share it. For the report,
    /// merge their --out folders, and run the study once more
    #[arg(long, value_name = "i/n", default_value = "1/1")]
    shard: Shard,
    /// Where the models train and play: cpu, wgpu or cuda
    #[arg(long, default_value = "cpu")]
    device: DeviceName,
    /// Run nothing, but check the claims in the study's file again, against the figures in its report
    #[arg(long, conflicts_with_all = ["shard", "device"])]
    rejudge: bool,
}

#[derive(Clone, Copy)]
struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(i, n)| Some((i.trim().parse().ok()?, n.trim().parse().ok()?)));
        match numbers {
            Some((number, count)) if (1..=count).contains(&number) => {
                Ok(Self { index: number - 1, count })
            }
            _ => Err("write i/n, with i from 1 to n, like 2/4"),
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let study = Study::read(&args.study)?;
    let name = args.study.file_stem().unwrap_or_default();
    let absolute =
        |path: PathBuf| std::path::absolute(&path).map_err(|error| cannot("find", &path, error));
    let out = absolute(args.out.unwrap_or_else(|| PathBuf::from("runs").join(name)))?;
    let report = absolute(args.report.unwrap_or_else(|| out.join("report")))?;
    if args.rejudge {
        return report::write(&findings::rejudged(&study, &args.study, &report)?, &report);
    }
    // Every path in a study, including those in its tests' flags, is relative to the study's file.
    let folder = absolute(args.study.clone())?.with_file_name("");
    std::env::set_current_dir(&folder).map_err(|error| cannot("enter", &folder, error))?;

    let jobs = job::all(&study, &out)
        .map_err(|error| bad_input(format!("{}: {error:#}", args.study.display())))?;
    report::check_folder(&report)?;
    let mine: Vec<_> =
        jobs.iter().filter(|job| job.chain % args.shard.count == args.shard.index).collect();
    for (number, job) in (1..).zip(&mine).filter(|(_, job)| job.outcome().is_none()) {
        console::say(format_args!(
            "Run {number} of {}: {}, seed {}",
            mine.len(),
            job.variant,
            job.seed
        ));
        job.run(args.device)?;
    }

    let outcomes: Vec<_> = jobs.iter().filter_map(|job| Some((job, job.outcome()?))).collect();
    if outcomes.len() < jobs.len() {
        console::say(format_args!(
            "This shard is done. The report needs {} more runs, from the other shards",
            jobs.len() - outcomes.len()
        ));
        return Ok(());
    }
    report::write(&findings::tabulate(&study, &args.study, &outcomes), &report)?;
    console::say(format_args!("The report is in {}", report.display()));
    Ok(())
}
