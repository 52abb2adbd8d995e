//! A model that the visitor brings.

use std::borrow::Cow;

use js_sys::{Map, Uint8Array};
use mage_core::InputError;
use mage_learn::Result;
use mage_model::{Config, SavedModel};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Blob, FileReaderSync};

/// The tokenizer, the KV cache and a pass's own matrices.
const OVERHEAD: f64 = 250e6;

/// Refuses a model that is of another architecture, or would take more than `memory_limit` bytes. Weights of
/// unknown size are taken to be bf16.
pub(crate) fn check_size(
    config: &[u8],
    weights_bytes: Option<f64>,
    memory_limit: f64,
) -> Result<()> {
    let parameters = Config::from_json(config)?.parameters() as f64;
    // The file, and the weights that are read from it. Floats then become float32 besides.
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

/// `files` maps names to blobs, which are read one at a time.
pub(crate) fn read(files: &Map) -> Result<SavedModel> {
    SavedModel::read(|name| Ok(bytes_of(files.get(&name.into()), name)?.map(Cow::from)))
}

/// None unless it is a blob.
pub(crate) fn bytes_of(blob: JsValue, name: &str) -> Result<Option<Vec<u8>>> {
    let Ok(blob) = blob.dyn_into::<Blob>() else { return Ok(None) };
    let bytes = FileReaderSync::new().and_then(|reader| reader.read_as_array_buffer(&blob));
    let bytes = bytes.map_err(|_| InputError(format!("{name} can no longer be read")))?;
    Ok(Some(Uint8Array::new(&bytes).to_vec()))
}
