//! `mage train`.

use std::{io::Write, path::PathBuf};

use crate::{DeviceName, Recipe, RecipeOptions, estimate_memory, find_game, load_recipe, train};
use anyhow::Result;

use crate::cli::{
    console,
    flags::{CheckpointFlags, MemoryFlag, PrecisionFlag},
    help,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "CONFIG.toml|PRESET", help = help::recipes())]
    recipe: String,
    /// The folder for the run's metrics, its checkpoint, its base model and its trained agent
    #[arg(long, value_name = "DIR", required_unless_present = "estimate")]
    out: Option<PathBuf>,
    /// Skip the warm start, and start MAGE from this model: a folder, or a name on Hugging Face
    /// [default: a new pocket model]
    #[arg(long, value_name = "DIR|NAME")]
    model: Option<String>,
    /// Train nothing, but print the bytes of memory that the run would need, as JSON
    #[arg(long, conflicts_with = "out")]
    estimate: bool,
    /// The seed of the initial weights and of all the data [default: the recipe's, or else 0]
    #[arg(long, value_parser = clap::value_parser!(i64).range(0..))]
    seed: Option<i64>,
    /// Where to train: cpu, wgpu or cuda; or several GPUs, which share each update, like cuda:0,cuda:1
    #[arg(long, default_value = "cpu", value_delimiter = ',')]
    device: Vec<DeviceName>,
    #[command(flatten)]
    precision: PrecisionFlag,
    #[command(flatten)]
    memory_limit: MemoryFlag,
    /// Change one setting of the recipe, like mage.updates=100. May be repeated. Raising mage.updates
    /// extends the run in --out
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    checkpoints: CheckpointFlags,
}

/// Loads the recipe of `mage train` or `mage distill`, with the changes that their flags make.
pub fn read_recipe(
    source: &str,
    overrides: Vec<String>,
    seed: Option<i64>,
    initial_model: Option<String>,
    out: Option<PathBuf>,
) -> Result<Recipe> {
    let options = RecipeOptions { overrides, initial_model, out, game: None };
    let recipe = load_recipe(source, &options)?;
    Ok(Recipe { seed: seed.map_or(recipe.seed, i64::cast_unsigned), ..recipe })
}

pub fn run(args: Args) -> Result<()> {
    let recipe = read_recipe(&args.recipe, args.set, args.seed, args.model, args.out.clone())?;
    let mut options = args.checkpoints.options(args.device);
    options.precision = args.precision.get();
    options.max_memory = args.memory_limit.max_memory;
    let Some(out) = args.out else {
        let estimate = estimate_memory(&recipe, &options, console::reporter())?;
        return Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(&estimate)?)?);
    };
    let outcome = train(find_game(&recipe.game)?, &recipe, &out, &options, console::reporter())?;
    console::report_outcome(&outcome);
    Ok(())
}
