//! `mage export`.

use std::path::PathBuf;

use anyhow::Result;
use burn::tensor::Device;
use mage_model::Files;

use crate::{models, refuse};

#[derive(clap::Args)]
pub struct Args {
    /// The model folder to read
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// The folder to write, which must not hold a model yet
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub async fn run(args: Args) -> Result<()> {
    let names = [Files::MANIFEST, Files::CONFIG, Files::TOKENIZER, Files::WEIGHTS];
    if let Some(path) = names.iter().map(|name| args.out.join(name)).find(|path| path.exists()) {
        return Err(refuse(format!("{} exists; choose another --out", path.display())));
    }
    models::write(&args.out, &models::read(&args.model)?.quantized(&Device::flex()).await?)?;
    eprintln!("Wrote {}", args.out.display());
    Ok(())
}
