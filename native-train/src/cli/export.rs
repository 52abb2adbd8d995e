//! `mage export`.

use std::path::PathBuf;

use crate::{ExportOptions, export};
use anyhow::Result;

use crate::cli::{console, flags::MemoryFlag};

#[derive(clap::Args)]
pub struct Args {
    /// A model's folder or its name on Hugging Face, an adapter's folder, or the --out folder of `mage
    /// train`
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// The folder to write, which must not hold a model yet
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Keep the weights as floats, so that the `transformers` library can open the result
    #[arg(long)]
    float: bool,
    #[command(flatten)]
    memory_limit: MemoryFlag,
}

pub fn run(args: Args) -> Result<()> {
    let options = ExportOptions { float: args.float, max_memory: args.memory_limit.max_memory };
    export(&args.model, &args.out, &options, console::reporter())?;
    console::say(format_args!("Wrote {}", args.out.display()));
    Ok(())
}
