//! Collects the files of the visitor's own model, from a folder or a URL. The files stay blobs, so
//! they take none of the page's memory.

use js_sys::{Map, Reflect};
use leptos::prelude::{Set, window};
use mage_worker::{ARCHIVE, Request};
use serde_json::Value;
use wasm_bindgen::JsCast;
use web_sys::{Blob, File, RequestCache, Url};

use super::{
    client::Engine,
    download::{FetchError, bytes_of, fetch_blob, version_of},
    status::Activity,
};
use crate::store::{BlobCache, read_text, text_blob};

/// The name of the blob cache that holds the last downloaded model.
const CACHE: &str = "own-model";
const CONFIG: &str = "config.json";
const MANIFEST: &str = "mage.json";
const WEIGHTS: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";
/// Where a picked folder may hold its model, best first: in itself, or as a run's folder does.
const MODEL_FOLDERS: [&str; 6] = ["", "/int8/mage", "/mage", "/float/mage", "/int8/base", "/base"];
/// The size limit of every file other than the weights.
const MAX_SMALL_FILE_BYTES: f64 = 32e6;

/// The bytes that a model may take: half the device's memory, and well within wasm32's 4 GB.
fn memory_limit() -> f64 {
    let stated = Reflect::get(&window().navigator(), &"deviceMemory".into()).ok();
    stated.and_then(|gigabytes| gigabytes.as_f64()).map_or(2e9, |it| (it * 0.5e9).min(2.5e9))
}

fn blob(files: &Map, name: &str) -> Option<Blob> {
    files.get(&name.into()).dyn_into().ok()
}

pub(super) async fn json(files: &Map, name: &str) -> Value {
    let Some(blob) = blob(files, name) else { return Value::Null };
    let bytes = bytes_of(&blob).await.unwrap_or_default();
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .unwrap_or_default()
}

/// The URL of the model's folder, without a final slash. `text` may also be the model's name or
/// page on Hugging Face.
pub(super) fn folder_url(text: &str) -> Result<String, String> {
    let text = text.trim();
    let is_name = text.split('/').count() == 2
        && !text.contains([':', ' '])
        && !text.starts_with(['.', '/'])
        && !text.ends_with('/');
    let text = if is_name { &format!("https://huggingface.co/{text}") } else { text };
    let url = Url::new_with_base(text, &window().location().href().unwrap_or_default()).ok();
    let url = url.filter(|url| !text.is_empty() && matches!(&*url.protocol(), "http:" | "https:"));
    let url = url.ok_or("give the http or https address of the model’s folder")?;
    let path = url.pathname();
    let path = path.trim_end_matches(CONFIG).trim_end_matches('/');
    Ok(match url.host() == "huggingface.co" && !path.contains("/resolve/") {
        true => format!("{}{}/resolve/main", url.origin(), path.trim_end_matches("/tree/main")),
        false => format!("{}{path}", url.origin()),
    })
}

/// The folder of a picked file, from the picked folder down.
fn folder_of(file: &File) -> String {
    let path = Reflect::get(file, &"webkitRelativePath".into()).unwrap_or_default().as_string();
    path.and_then(|path| Some(path.rsplit_once('/')?.0.to_owned())).unwrap_or_default()
}

/// What to tell the visitor of a file that could not be fetched.
fn explain(url: &str, error: FetchError) -> String {
    let advice = match error {
        FetchError::Status(401 | 403 | 404) => {
            ". Check the name or address; the page cannot load a private or gated model"
        }
        FetchError::Unreachable | FetchError::Stalled => {
            ". Check the address and your connection, or download the model and choose its folder"
        }
        _ => "",
    };
    format!("{url}: {error}{advice}")
}

impl Engine {
    /// Opens a model from a folder that the visitor picked: the model's own, or that of its run.
    pub async fn open_folder(self, picked: Vec<File>) -> Result<(), String> {
        let first = picked.first().map(folder_of).unwrap_or_default();
        let root = first.split('/').next().unwrap_or_default();
        let has_model = |folder: &String| {
            picked.iter().any(|file| file.name() == CONFIG && folder_of(file) == *folder)
        };
        let mut places = MODEL_FOLDERS.iter().map(|place| format!("{root}{place}"));
        let folder = places.find(has_model).unwrap_or(root.to_owned());
        let (files, mut weights) = (Map::new(), 0.0);
        for file in picked.iter().filter(|file| folder_of(file) == folder) {
            let is_weights = file.name().ends_with(".safetensors");
            if is_weights || file.size() <= MAX_SMALL_FILE_BYTES {
                weights += if is_weights { file.size() } else { 0.0 };
                files.set(&file.name().into(), file);
            }
        }
        self.check_size(&files, Some(weights)).await?;
        self.use_custom_model(folder, files).await
    }

    /// Opens a model from the tar file that the Train tab saved.
    pub async fn open_archive(self, archive: File) -> Result<(), String> {
        if archive.size() > MAX_SMALL_FILE_BYTES {
            return Err("it is over 32 MB, so unpack it and choose its folder".into());
        }
        let files = Map::new();
        files.set(&ARCHIVE.into(), &archive);
        self.use_custom_model(archive.name(), files).await
    }

    pub async fn open_url(self, text: &str) -> Result<(), String> {
        let folder = folder_url(text)?;
        let name = folder.trim_end_matches("/resolve/main").rsplit('/').next().unwrap_or(&folder);
        self.download_and_open(&folder, name, Map::new()).await
    }

    /// Adds the files at the URL `folder` to `files`, and opens them all under this `name`.
    pub(super) async fn download_and_open(
        self,
        folder: &str,
        name: &str,
        files: Map,
    ) -> Result<(), String> {
        match self.download(folder, name, files.clone()).await {
            // The cached weights may be damaged, so they are dropped and downloaded again.
            Err((_, true)) => {
                BlobCache::open(CACHE).await.clear().await;
                self.download(folder, name, files).await
            }
            outcome => outcome,
        }
        .map_err(|(cause, _)| cause)
    }

    /// Downloads and opens a model. The flag in the error is true if the worker refused weights
    /// that came from the cache.
    async fn download(self, folder: &str, title: &str, files: Map) -> Result<(), (String, bool)> {
        let (cache, mut keys) = (BlobCache::open(CACHE).await, Vec::new());
        let fail =
            |name: &str, error: FetchError| (explain(&format!("{folder}/{name}"), error), false);
        let loading =
            |share| self.status.activity.set(Activity::Loading("Downloading your model", share));
        loading(None);
        let mut small =
            async |name: &str| {
                let url = format!("{folder}/{name}");
                let blob =
                    match fetch_blob(&url, RequestCache::NoCache, MAX_SMALL_FILE_BYTES, |_, _| {})
                        .await
                    {
                        Err(FetchError::Status(403 | 404)) if name != CONFIG => return Ok(false),
                        Err(FetchError::Unreachable) => match cache.get(&url).await {
                            None if name != CONFIG => return Ok(false),
                            cached => cached.ok_or(fail(name, FetchError::Unreachable))?,
                        },
                        fetched => fetched.map_err(|error| fail(name, error))?,
                    };
                files.set(&name.into(), &blob);
                keys.push((url, blob));
                Ok(true)
            };
        small(CONFIG).await?;
        if !small(MANIFEST).await? {
            for name in ["tokenizer_config.json", "chat_template.jinja", INDEX] {
                small(name).await?;
            }
        }
        let (manifest, index) = (json(&files, MANIFEST).await, json(&files, INDEX).await);
        let size = manifest["weights_bytes"].as_f64().or(index["metadata"]["total_size"].as_f64());
        self.check_size(&files, size).await.map_err(|cause| (cause, false))?;
        small("tokenizer.json").await?;

        let shards =
            index["weight_map"].as_object().into_iter().flatten().filter_map(|it| it.1.as_str());
        let mut names: std::collections::BTreeSet<&str> =
            shards.filter(|it| !it.contains(['/', '\\'])).collect();
        names.extend(names.is_empty().then_some(WEIGHTS));
        let (mut done, mut was_cached, mut is_new) = (0.0, false, false);
        for name in names {
            let url = format!("{folder}/{name}");
            // The key includes the hash, so that new weights at the same URL miss the cache.
            let key = format!("{url}?sha256={}", manifest["weights_sha256"].as_str().unwrap_or(""));
            let mut cached = cache.get(&key).await;
            // Weights with no manifest have no hash, so the server is asked whether they have changed.
            // If it cannot be reached, the cached ones are used.
            if manifest["weights_sha256"].is_null() {
                let key = format!("{url}?version");
                let known = async { read_text(cache.get(&key).await?).await.ok() }.await;
                match version_of(&url).await {
                    Err(FetchError::Unreachable | FetchError::Stalled) => {}
                    answer => {
                        let version = answer.ok().flatten();
                        cached.take_if(|_| version.is_none() || version != known);
                        keys.extend(version.map(|version| (key, text_blob(&version))));
                    }
                }
            }
            is_new |= cached.is_none();
            was_cached |= cached.is_some();
            let progress = |bytes, length: Option<f64>| {
                loading(size.or(length).map(|all| (done + bytes) / all))
            };
            let blob = match cached {
                Some(blob) => blob,
                None => {
                    fetch_blob(&url, RequestCache::NoStore, memory_limit() / 2.0 - done, progress)
                        .await
                        .map_err(|error| fail(name, error))?
                }
            };
            done += blob.size();
            files.set(&name.into(), &blob);
            keys.push((key, blob));
        }
        self.check_size(&files, Some(done)).await.map_err(|cause| (cause, was_cached))?;
        self.use_custom_model(title.to_owned(), files)
            .await
            .map_err(|cause| (cause, was_cached))?;
        // The files are cached only now that the worker has accepted them.
        if is_new {
            cache.clear().await;
            let cache = BlobCache::open(CACHE).await;
            for (key, blob) in keys {
                cache.put(&key, &blob).await;
            }
        }
        Ok(())
    }

    async fn check_size(self, files: &Map, weights_bytes: Option<f64>) -> Result<(), String> {
        let advice = match blob(files, "adapter_config.json") {
            Some(_) => "it is an adapter; `mage export` merges it into a model",
            None => "it has no config.json; choose the folder of a model or of a training run",
        };
        let config = bytes_of(&blob(files, CONFIG).ok_or(advice)?).await?.into();
        if !json(files, CONFIG).await.is_object() {
            let cause = "its config.json is not a model’s. It may be damaged, or the address may be \
                         that of a web page and not of the model’s files";
            return Err(cause.into());
        }
        self.submit(
            None,
            Some(Request::CheckSize { config, weights_bytes, memory_limit: memory_limit() }),
            async |_| {},
        )
        .await
        .map(drop)
    }
}
