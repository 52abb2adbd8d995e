//! Downloads files. A model's files are verified later, by the worker.

use std::fmt;

use gloo_net::http::Request;
use js_sys::{Array, Reflect, Uint8Array};
use mage_worker::ModelFiles;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, ReadableStreamDefaultReader, RequestCache};

pub const MODEL_FILES: [&str; 4] =
    ["mage.json", "config.json", "tokenizer.json", "model.safetensors"];

/// Downloads a shipped model. `progress` is called with the share of the weights that has arrived.
pub async fn download(
    folder: &str,
    bypass_cache: bool,
    progress: impl Fn(Option<f64>),
) -> Result<ModelFiles, String> {
    // The browser must revalidate its cached copies, or files of two releases could be mixed.
    let cache = if bypass_cache { RequestCache::Reload } else { RequestCache::NoCache };
    let small = async |name| fetch(&format!("{folder}/{name}"), cache, |_| {}).await;
    let [manifest, config, tokenizer, weights] = MODEL_FILES;
    progress(Some(0.0));
    let (manifest, config, tokenizer) =
        futures::try_join!(small(manifest), small(config), small(tokenizer))?;

    // Content-Length counts compressed bytes, so the size comes from the manifest.
    let parsed: serde_json::Value = serde_json::from_slice(&manifest).unwrap_or_default();
    let share = |bytes: f64| progress(parsed["weights_bytes"].as_f64().map(|all| bytes / all));
    let weights = fetch(&format!("{folder}/{weights}"), cache, share).await?;
    let [manifest, config, tokenizer, weights] =
        [manifest, config, tokenizer, weights].map(Into::into);
    Ok(ModelFiles { manifest, config, tokenizer, weights })
}

pub async fn fetch_small(url: &str) -> Result<Vec<u8>, String> {
    fetch(url, RequestCache::NoCache, |_| {}).await
}

async fn fetch(url: &str, cache: RequestCache, progress: impl Fn(f64)) -> Result<Vec<u8>, String> {
    let blob = fetch_blob(url, cache, f64::INFINITY, |bytes, _| progress(bytes)).await;
    bytes_of(&blob.map_err(|error| format!("{url}: {error}"))?).await
}

pub async fn bytes_of(blob: &Blob) -> Result<Vec<u8>, String> {
    let buffer = JsFuture::from(blob.array_buffer()).await;
    Ok(Uint8Array::new(&buffer.map_err(|_| "the file cannot be read")?).to_vec())
}

pub enum FetchError {
    Unreachable,
    Status(u16),
    CutOff,
    TooLarge(f64),
}

impl fmt::Display for FetchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable => {
                write!(f, "the server could not be reached, or does not share it (CORS)")
            }
            Self::Status(status) => write!(f, "the server answered {status}"),
            Self::CutOff => write!(f, "the download was cut off; try again"),
            Self::TooLarge(most) => write!(f, "it will not fit, being over {:.0} MB", most / 1e6),
        }
    }
}

/// Reads a response's body, and cancels the download when it is dropped.
struct BodyReader(ReadableStreamDefaultReader);

impl Drop for BodyReader {
    fn drop(&mut self) {
        let cancelled = JsFuture::from(self.0.cancel());
        leptos::task::spawn_local(async { drop(cancelled.await) });
    }
}

/// Downloads a file of at most `max_bytes`. `progress` is called with the bytes that have arrived,
/// and the Content-Length.
pub async fn fetch_blob(
    url: &str,
    cache: RequestCache,
    max_bytes: f64,
    progress: impl Fn(f64, Option<f64>),
) -> Result<Blob, FetchError> {
    let response =
        Request::get(url).cache(cache).send().await.map_err(|_| FetchError::Unreachable)?;
    if !response.ok() {
        return Err(FetchError::Status(response.status()));
    }
    let length = response.headers().get("content-length").and_then(|text| text.parse().ok());
    let body = response.body().map(|body| BodyReader(body.get_reader().unchecked_into()));
    let (chunks, mut bytes) = (Array::new(), 0f64);
    while let Some(BodyReader(reader)) = &body {
        if bytes.max(length.unwrap_or(0.0)) > max_bytes {
            return Err(FetchError::TooLarge(max_bytes));
        }
        let read = JsFuture::from(reader.read()).await;
        let chunk = read.and_then(|read: JsValue| Reflect::get(&read, &"value".into()));
        let Ok(chunk) = chunk.map_err(|_| FetchError::CutOff)?.dyn_into::<Uint8Array>() else {
            break;
        };
        bytes += f64::from(chunk.length());
        // Each chunk becomes a blob now, since copying all the bytes at the end would block the
        // page.
        chunks.push(
            &Blob::new_with_u8_array_sequence(&Array::of1(&chunk))
                .map_err(|_| FetchError::CutOff)?
                .into(),
        );
        progress(bytes, length);
    }
    Blob::new_with_blob_sequence(&chunks).map_err(|_| FetchError::CutOff)
}
