//! Downloads files. A model's files are verified later, by the worker.

use std::{fmt, pin::pin};

use futures::{
    StreamExt,
    future::{Either, select},
};
use gloo_net::http::{Method, RequestBuilder, Response};
use gloo_timers::future::IntervalStream;
use js_sys::{Array, Reflect, Uint8Array};
use mage_worker::ModelFiles;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, Blob, ReadableStreamDefaultReader, RequestCache};

pub const MODEL_FILES: [&str; 4] =
    ["mage.json", "config.json", "tokenizer.json", "model.safetensors"];
/// A download fails if it goes this long without a byte.
const STALL_SECONDS: u32 = 20;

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
    Stalled,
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
            Self::Stalled => write!(f, "nothing arrived for {STALL_SECONDS} seconds"),
            Self::TooLarge(most) => write!(f, "it will not fit, being over {:.0} MB", most / 1e6),
        }
    }
}

/// Cancels a download when it is dropped.
struct Canceller(AbortController);

impl Drop for Canceller {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn unless_stalled<T>(work: impl Future<Output = T>) -> Result<T, FetchError> {
    match select(pin!(work), IntervalStream::new(1000 * STALL_SECONDS).next()).await {
        Either::Left((done, _)) => Ok(done),
        Either::Right(_) => Err(FetchError::Stalled),
    }
}

async fn send(
    method: Method,
    url: &str,
    cache: RequestCache,
) -> Result<(Response, Canceller), FetchError> {
    let canceller = Canceller(AbortController::new().map_err(|_| FetchError::Unreachable)?);
    let request = RequestBuilder::new(url).method(method).cache(cache);
    let sent = unless_stalled(request.abort_signal(Some(&canceller.0.signal())).send()).await?;
    match sent.map_err(|_| FetchError::Unreachable)? {
        response if response.ok() => Ok((response, canceller)),
        response => Err(FetchError::Status(response.status())),
    }
}

/// A text that changes when the file does, or `None` if the server gives no such thing.
pub async fn version_of(url: &str) -> Result<Option<String>, FetchError> {
    let headers = send(Method::HEAD, url, RequestCache::NoStore).await?.0.headers();
    Ok(headers.get("etag").or_else(|| headers.get("last-modified")))
}

/// Downloads a file of at most `max_bytes`. `progress` is called with the bytes that have arrived,
/// and the Content-Length.
pub async fn fetch_blob(
    url: &str,
    cache: RequestCache,
    max_bytes: f64,
    progress: impl Fn(f64, Option<f64>),
) -> Result<Blob, FetchError> {
    let (response, _canceller) = send(Method::GET, url, cache).await?;
    let length = response.headers().get("content-length").and_then(|text| text.parse().ok());
    let body: Option<ReadableStreamDefaultReader> =
        response.body().map(|body| body.get_reader().unchecked_into());
    let (chunks, mut bytes) = (Array::new(), 0f64);
    while let Some(reader) = &body {
        if bytes.max(length.unwrap_or(0.0)) > max_bytes {
            return Err(FetchError::TooLarge(max_bytes));
        }
        let read = unless_stalled(JsFuture::from(reader.read())).await?;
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
