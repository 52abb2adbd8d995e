//! `mage distill`.

use std::path::PathBuf;

use crate::{DistillOptions, distill, find_game};
use anyhow::Result;

use crate::cli::{
    console,
    flags::{CheckpointFlags, EndpointFlags, ModelFlags},
    train::read_recipe,
};

#[derive(clap::Args)]
#[command(mut_arg("model", |arg| arg.long("teacher").alias("model")))]
pub struct Args {
    /// The recipe of the student: a TOML file, or a preset such as kuhn-student or kuhn-english. Its
    /// warm start is run with --teacher in place of the script. A pretrained student goes on with MAGE
    #[arg(value_name = "CONFIG.toml|PRESET")]
    recipe: String,
    /// The folder for the teacher's transcripts, the metrics, the checkpoint and the student
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many meta-episodes the teacher plays
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    transcripts: u32,
    /// Put the teacher's notes in the English wordings of this file, for a pretrained student
    #[arg(long, value_name = "FILE.toml")]
    wordings: Option<PathBuf>,
    #[command(flatten)]
    teacher: ModelFlags,
    #[command(flatten)]
    endpoint: EndpointFlags,
    /// The seed of the teacher's games and of the student's initial weights [default: the recipe's, or
    /// else 0]
    #[arg(long, value_parser = clap::value_parser!(i64).range(0..))]
    seed: Option<i64>,
    /// Change one setting of the recipe, like warm_start.steps=500. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    checkpoints: CheckpointFlags,
}

pub fn run(args: Args) -> Result<()> {
    let recipe = read_recipe(&args.recipe, args.set, args.seed, None, Some(args.out.clone()))?;
    let mut options = DistillOptions::default();
    options.teacher = args.endpoint.player(&args.teacher);
    options.transcripts = args.transcripts as usize;
    options.wordings = args.wordings;
    options.training = args.checkpoints.options(vec![args.teacher.device]);
    options.training.max_memory = args.teacher.options().max_memory;
    let game = find_game(&recipe.game)?;
    console::report_outcome(&distill(game, &recipe, &args.out, &options, console::reporter())?);
    Ok(())
}
