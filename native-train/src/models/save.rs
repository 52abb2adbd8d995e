//! Writes a model or an adapter to a folder, either whole or not at all.

use std::path::Path;

use anyhow::Result;
use mage_model::{Adapter, Files, SavedModel};

use crate::files;

/// Writes the files that have contents.
fn write_all<const N: usize>(folder: &Path, files: [(&str, Option<&Vec<u8>>); N]) -> Result<()> {
    let files =
        files.into_iter().filter_map(|(name, bytes)| Some((folder.join(name), &bytes?[..])));
    files::write_together(&files.collect::<Vec<_>>())
}

pub fn write_adapter(folder: &Path, Adapter { config, weights, manifest }: &Adapter) -> Result<()> {
    write_all(
        folder,
        [
            (Adapter::WEIGHTS, Some(weights)),
            (Adapter::CONFIG, Some(config)),
            (Files::MANIFEST, manifest.as_ref()),
        ],
    )
}

pub fn write_model(folder: &Path, model: &SavedModel) -> Result<()> {
    let Files { manifest, config, tokenizer, weights } = &model.to_files();
    // Only `transformers` needs the tokenizer's config, and it cannot open our int8 weights.
    let tokenizer_config = (!model.weights.is_int8()).then(|| model.tokenizer_config());
    write_all(
        folder,
        [
            (Files::WEIGHTS, Some(weights)),
            (Files::TOKENIZER, Some(tokenizer)),
            (Files::TOKENIZER_CONFIG, tokenizer_config.as_ref()),
            (Files::CONFIG, Some(config)),
            (Files::MANIFEST, manifest.as_ref()),
        ],
    )
}
