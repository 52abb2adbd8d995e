//! Converts a model to int8, or merges an adapter into the model that it adapts.

use std::{ops::ControlFlow, path::Path};

use anyhow::Result;
use burn::tensor::Device;
use futures::executor::block_on;
use mage_model::Files;

use super::{save::write_model, source::Source};
use crate::{
    DeviceName,
    error::bad_input,
    event::{Event, Monitor},
    layout::{Role, WeightType},
    memory::{Limit, Requirement},
};

/// The options of [`export`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// Whether to leave the weights unquantized, so that `transformers` can open the result.
    pub float: bool,
    /// The gigabytes that the export may take. The default is the machine's free memory.
    pub max_memory: Option<f64>,
}

/// Writes `model` to the folder `out`, in int8 by default. `out` must not hold a model yet.
///
/// `model` is anything that [`ModelOptions::path`](crate::ModelOptions::path) accepts. An adapter is
/// merged into the model that it adapts.
pub fn export(
    model: &Path,
    out: &Path,
    options: &ExportOptions,
    on_event: impl FnMut(Event<'_>) -> ControlFlow<()>,
) -> Result<()> {
    let names =
        [Files::MANIFEST, Files::CONFIG, Files::TOKENIZER, Files::TOKENIZER_CONFIG, Files::WEIGHTS];
    if let Some(path) = names.iter().map(|name| out.join(name)).find(|path| path.exists()) {
        return Err(bad_input(format!("{} exists; choose another --out", path.display())));
    }
    let monitor = Monitor::new(on_event);
    let source = Source::find_in_run(model, WeightType::Float, Role::Mage, &monitor)?;
    // Memory holds the weights in float32, and two copies of the file while it is put together.
    let bytes = source.config.parameters() as u64 * if options.float { 12 } else { 7 };
    Requirement { work: "the export", bytes, advice: "Use a machine with more" }
        .check(Limit::new(options.max_memory, DeviceName::CPU))?;
    let model = source.read(Role::Mage, &monitor)?;
    let model = if options.float { model } else { block_on(model.quantized(&Device::flex()))? };
    write_model(out, &model)
}
