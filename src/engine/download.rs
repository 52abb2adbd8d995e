//! Fetches the site's own files. The worker checks a model's.

use gloo_net::http::Request;
use js_sys::{Reflect, Uint8Array};
use mage_worker::ModelFiles;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{ReadableStreamDefaultReader, RequestCache};

/// `progress` is told the share of the weights that has come.
pub async fn download(
    folder: &str,
    bypass_cache: bool,
    progress: impl Fn(Option<f64>),
) -> Result<ModelFiles, String> {
    // The browser must at least ask whether its copy is current, or two releases could mix.
    let cache = if bypass_cache { RequestCache::Reload } else { RequestCache::NoCache };
    let small = async |name| fetch(&format!("{folder}/{name}"), cache, |_| {}).await;
    progress(Some(0.0));
    let (manifest, config, tokenizer) =
        futures::try_join!(small("mage.json"), small("config.json"), small("tokenizer.json"))?;

    // Content-Length counts compressed bytes, so the size comes from the manifest.
    let parsed: serde_json::Value = serde_json::from_slice(&manifest).unwrap_or_default();
    let share =
        |bytes: usize| progress(parsed["weights_bytes"].as_f64().map(|all| bytes as f64 / all));
    let weights = fetch(&format!("{folder}/model.safetensors"), cache, share).await?;
    let [manifest, config, tokenizer, weights] =
        [manifest, config, tokenizer, weights].map(Into::into);
    Ok(ModelFiles { manifest, config, tokenizer, weights })
}

pub async fn fetch_small(url: &str) -> Result<Vec<u8>, String> {
    fetch(url, RequestCache::NoCache, |_| {}).await
}

async fn fetch(
    url: &str,
    cache: RequestCache,
    progress: impl Fn(usize),
) -> Result<Vec<u8>, String> {
    let fail = |cause: &str| format!("{url}: {cause}");
    let response = Request::get(url).cache(cache).send().await;
    let response = response.map_err(|_| fail("the server could not be reached"))?;
    if !response.ok() {
        return Err(fail(&format!("the server answered {}", response.status())));
    }
    let mut bytes = Vec::new();
    let Some(body) = response.body() else { return Ok(bytes) };
    let reader: ReadableStreamDefaultReader = body.get_reader().unchecked_into();
    loop {
        let read = JsFuture::from(reader.read()).await;
        let chunk = read.and_then(|read: JsValue| Reflect::get(&read, &"value".into()));
        match chunk.map_err(|_| fail("the download was cut off"))?.dyn_into::<Uint8Array>() {
            Ok(chunk) => bytes.extend(chunk.to_vec()),
            Err(_) => return Ok(bytes),
        }
        progress(bytes.len());
    }
}
