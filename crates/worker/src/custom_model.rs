//! Checks and reads a model that the visitor brings.

use std::{borrow::Cow, collections::HashMap, io, io::Read};

use js_sys::{Map, Uint8Array};
use mage_core::InputError;
use mage_learn::{Error, Result};
use mage_model::{Adapter, Config, Files, SavedModel};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Blob, FileReaderSync};

use crate::{ADAPTER_PREFIX, ARCHIVE};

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
    // Loading holds both the file and the weights that are read from it.
    let to_load = |stored: f64| 2.0 * stored + OVERHEAD;
    let needed = to_load(weights_bytes.unwrap_or(2.0 * parameters));
    if needed <= memory_limit {
        return Ok(());
    }
    let advice = match to_load(parameters) <= memory_limit {
        true => "It would fit in int8, which `mage export` writes",
        false => "Choose a smaller one, or play it with `mage play`",
    };
    let [needed, memory_limit] = [needed, memory_limit].map(|bytes| bytes / 1e9);
    Err(InputError(format!(
        "it will not fit: it needs at least {needed:.1} GB, and this tab can count on {memory_limit:.1} GB. {advice}"
    ))
    .into())
}

/// Reads a model from a map of file names to blobs, one blob at a time. If the map also has an
/// adapter's files, under [`ADAPTER_PREFIX`], the model is the int8 one that `mage export` would write.
pub(crate) fn read(files: &Map) -> Result<SavedModel> {
    let get = |name: &str| bytes_of(files.get(&name.into()), name);
    if let Some(archive) = get(ARCHIVE)? {
        let refusal = |_| InputError("it is not a whole tar file; download it again".into());
        let files = unpack(&archive).map_err(refusal)?;
        return SavedModel::read(|name| Ok(files.get(name).map(Cow::from)));
    }
    let model = SavedModel::read(|name| Ok::<_, Error>(get(name)?.map(Cow::from)))?;
    let [config, weights, manifest] = [Adapter::CONFIG, Adapter::WEIGHTS, Files::MANIFEST]
        .map(|name| get(&format!("{ADAPTER_PREFIX}{name}")));
    let Some((config, weights)) = config?.zip(weights?) else { return Ok(model) };
    Ok(Adapter { config, weights, manifest: manifest? }.merged_in_int8(model)?)
}

/// The files of a tar archive, by their names without their folders.
fn unpack(archive: &[u8]) -> io::Result<HashMap<String, Vec<u8>>> {
    let mut files = HashMap::new();
    for entry in tar::Archive::new(archive).entries()? {
        let (mut entry, mut bytes) = (entry?, Vec::new());
        entry.read_to_end(&mut bytes)?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        files.insert(path.rsplit('/').next().unwrap_or_default().to_owned(), bytes);
    }
    Ok(files)
}

/// The bytes of a blob, or `None` if the value is not a blob.
pub(crate) fn bytes_of(blob: JsValue, name: &str) -> Result<Option<Vec<u8>>> {
    let Ok(blob) = blob.dyn_into::<Blob>() else { return Ok(None) };
    let bytes = FileReaderSync::new().and_then(|reader| reader.read_as_array_buffer(&blob));
    let bytes = bytes.map_err(|_| InputError(format!("{name} can no longer be read")))?;
    Ok(Some(Uint8Array::new(&bytes).to_vec()))
}
