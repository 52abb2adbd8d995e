//! Checks and reads a model that the visitor brings.

use std::borrow::Cow;

use js_sys::{Map, Uint8Array};
use mage_core::InputError;
use mage_learn::Result;
use mage_model::{Config, SavedModel};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Blob, FileReaderSync};

/// The bytes that are allowed for the tokenizer, the KV cache and the activations.
const OVERHEAD: f64 = 250e6;

/// Refuses a model that has an unsupported architecture, or would take more than `memory_limit`
/// bytes. Weights of unknown size are assumed to be bf16.
pub(crate) fn check_size(
    config: &[u8],
    weights_bytes: Option<f64>,
    memory_limit: f64,
) -> Result<()> {
    let parameters = Config::from_json(config)?.parameters() as f64;
    // Loading holds both the file and the weights that are read from it. Float weights also get a
    // float32 copy.
    let in_int8 = |stored: f64| 2.0 * stored + OVERHEAD;
    let stored = weights_bytes.unwrap_or(2.0 * parameters);
    let needed = in_int8(stored) + if stored < 2.0 * parameters { 0.0 } else { 4.0 * parameters };
    if needed <= memory_limit {
        return Ok(());
    }
    let advice = match in_int8(parameters) <= memory_limit {
        true => "It would fit in int8, which `mage export` writes",
        false => "Choose a smaller one, or play it with `mage play`",
    };
    let [needed, memory_limit] = [needed, memory_limit].map(|bytes| bytes / 1e9);
    Err(InputError(format!(
        "it will not fit: it needs at least {needed:.1} GB, and this tab can count on {memory_limit:.1} GB. {advice}"
    ))
    .into())
}

/// Reads a model from a map of file names to blobs, one blob at a time.
pub(crate) fn read(files: &Map) -> Result<SavedModel> {
    SavedModel::read(|name| Ok(bytes_of(files.get(&name.into()), name)?.map(Cow::from)))
}

/// The bytes of a blob, or `None` if the value is not a blob.
pub(crate) fn bytes_of(blob: JsValue, name: &str) -> Result<Option<Vec<u8>>> {
    let Ok(blob) = blob.dyn_into::<Blob>() else { return Ok(None) };
    let bytes = FileReaderSync::new().and_then(|reader| reader.read_as_array_buffer(&blob));
    let bytes = bytes.map_err(|_| InputError(format!("{name} can no longer be read")))?;
    Ok(Some(Uint8Array::new(&bytes).to_vec()))
}
