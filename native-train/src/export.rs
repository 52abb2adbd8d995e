//! `mage export`.

use std::path::PathBuf;

use anyhow::Result;
use burn::tensor::Device;
use mage_model::Files;

use crate::{
    memory::Budget,
    models::{self, Role, Source},
    refuse,
    run_folder::FLOAT,
};

#[derive(clap::Args)]
pub struct Args {
    /// A model's folder or its name on Hugging Face; or an adapter or a run, which is merged
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// The folder to write, which must not hold a model yet
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Keep the floats, so that `transformers` opens it
    #[arg(long)]
    float: bool,
    #[command(flatten)]
    budget: Budget,
}

pub async fn run(args: Args) -> Result<()> {
    let names =
        [Files::MANIFEST, Files::CONFIG, Files::TOKENIZER, Files::TOKENIZER_CONFIG, Files::WEIGHTS];
    if let Some(path) = names.iter().map(|name| args.out.join(name)).find(|path| path.exists()) {
        return Err(refuse(format!("{} exists; choose another --out", path.display())));
    }
    let source = Source::in_run(&args.model, FLOAT, Role::Mage)?;
    // The weights as they are read or merged, and the file, twice over while it is put together.
    let needed = source.config.parameters() as u64 * if args.float { 12 } else { 7 };
    args.budget.check("the export", needed, true, "Use a machine with more")?;
    let model = source.read(Role::Mage)?;
    let model = if args.float { model } else { model.quantized(&Device::flex()).await? };
    models::write(&args.out, &model)?;
    eprintln!("Wrote {}", args.out.display());
    Ok(())
}
