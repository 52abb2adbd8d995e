//! Tells one of the visitor's models from another by its files, and not by its name.

use js_sys::{Array, Map};
use mage_core::Seed;
use wasm_bindgen::JsCast;
use web_sys::Blob;

use super::download::bytes_of;

/// A large file is read in this many places. Training changes weights all through it.
const SAMPLES: f64 = 256.0;
const SAMPLE_BYTES: f64 = 1024.0;

/// A hash of the model's weights and settings, which does not depend on the order of its files.
pub async fn fingerprint(files: &Map) -> Result<u64, String> {
    let (mut total, unreadable) = (0u64, |_| "a file cannot be read");
    for name in files.keys().into_iter().flatten() {
        let counts = [".safetensors", ".tar", "mage.json"];
        if !name.as_string().is_some_and(|name| counts.iter().any(|end| name.ends_with(end))) {
            continue;
        }
        let (blob, parts) = (files.get(&name).unchecked_into::<Blob>(), Array::new());
        let (stride, mut start) = ((blob.size() / SAMPLES).floor().max(SAMPLE_BYTES), 0.0);
        while start < blob.size() {
            parts.push(
                &blob
                    .slice_with_f64_and_f64(start, start + SAMPLE_BYTES)
                    .map_err(unreadable)?
                    .into(),
            );
            start += stride;
        }
        let bytes = bytes_of(&Blob::new_with_blob_sequence(&parts).map_err(unreadable)?).await?;
        let hash = bytes.iter().fold(Seed(0), |hash, &byte| hash.nth(byte.into()));
        total = total.wrapping_add(hash.0);
    }
    Ok(total)
}
