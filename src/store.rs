//! The browser's storage, and files that the visitor saves or picks. A browser may refuse to store
//! anything, and the page then works without storage.

use js_sys::Array;
use leptos::{
    ev,
    prelude::{document, event_target, on_cleanup, window, window_event_listener},
};
use serde::{Serialize, de::DeserializeOwned};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    Blob, Cache, Event, File, HtmlAnchorElement, HtmlInputElement, Response, Storage, Url,
};

/// Prefixes a storage key with the site's path, since several sites may share an origin, as on
/// GitHub Pages.
pub fn scoped(name: &str) -> String {
    let path = window().location().pathname().unwrap_or_default();
    format!("mage:{}{name}", path.trim_end_matches("index.html"))
}

fn storage() -> Option<Storage> {
    window().local_storage().ok()?
}

pub fn load_text(key: &str) -> Option<String> {
    storage()?.get_item(&scoped(key)).ok()?
}

pub fn load_json<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_slice(load_text(key)?.as_bytes()).ok()
}

pub fn store_json(key: &str, value: &impl Serialize) {
    let text = serde_json::to_string(value).expect("it is plain data");
    storage().and_then(|storage| storage.set_item(&scoped(key), &text).ok());
}

/// The storage that belongs to this tab of the browser alone, and outlasts a reload.
fn tab_storage() -> Option<Storage> {
    window().session_storage().ok()?
}

fn load_tab_text(key: &str) -> Option<String> {
    tab_storage()?.get_item(&scoped(key)).ok()?
}

/// What this tab had open under `key`, or in a new tab, what any tab changed last.
pub fn load_open<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_slice(load_tab_text(key).or_else(|| load_text(key))?.as_bytes()).ok()
}

/// Stores what this tab has open. A value that has not changed is not stored again, so reloading an
/// idle tab does not put its old game in place of another tab's newer one.
pub fn store_open(key: &str, value: &impl Serialize) {
    let text = serde_json::to_string(value).expect("it is plain data");
    if load_tab_text(key).as_ref() != Some(&text) {
        for storage in [tab_storage(), storage()].into_iter().flatten() {
            let _ = storage.set_item(&scoped(key), &text);
        }
    }
}

/// Moves a stored value to a key that has none. Returns whether there was one to move.
pub fn rename(from: &str, to: &str) -> bool {
    let moved = || {
        let text = load_text(from).filter(|_| load_text(to).is_none())?;
        storage()?.set_item(&scoped(to), &text).ok()?;
        storage()?.remove_item(&scoped(from)).ok()
    };
    moved().is_some()
}

/// Calls `then` whenever another tab of the browser changes what is stored under `key`.
pub fn on_change(key: &str, then: impl Fn() + 'static) {
    let key = Some(scoped(key));
    let listener = window_event_listener(ev::storage, move |event| {
        if event.key() == key {
            then();
        }
    });
    on_cleanup(move || listener.remove());
}

/// A named cache of blobs, keyed by URL. If the browser has no Cache API, it stores nothing.
pub struct BlobCache(Option<Cache>, String);

impl BlobCache {
    pub async fn open(name: &str) -> Self {
        let (caches, name) = (window().caches().ok().filter(|it| it.is_truthy()), scoped(name));
        let Some(caches) = caches else { return Self(None, name) };
        Self(JsFuture::from(caches.open(&name)).await.ok().map(JsCast::unchecked_into), name)
    }

    pub async fn get(&self, key: &str) -> Option<Blob> {
        let found = JsFuture::from(self.0.as_ref()?.match_with_str(key)).await.ok()?;
        JsFuture::from(found.dyn_into::<Response>().ok()?.blob().ok()?).await.ok()?.dyn_into().ok()
    }

    /// Stores a blob, and returns whether the browser accepted it.
    pub async fn put(&self, key: &str, blob: &Blob) -> bool {
        let Some((cache, response)) =
            self.0.as_ref().zip(Response::new_with_opt_blob(Some(blob)).ok())
        else {
            return false;
        };
        JsFuture::from(cache.put_with_str(key, &response)).await.is_ok()
    }

    pub async fn remove(&self, key: &str) {
        if let Some(cache) = &self.0 {
            let _ = JsFuture::from(cache.delete_with_str(key)).await;
        }
    }

    pub async fn clear(self) {
        if let Some(caches) = self.0.and_then(|_| window().caches().ok()) {
            let _ = JsFuture::from(caches.delete(&self.1)).await;
        }
    }
}

/// Offers a blob to the visitor as a download.
pub fn save(name: &str, blob: &Blob) {
    let (Ok(url), Ok(link)) =
        (Url::create_object_url_with_blob(blob), document().create_element("a"))
    else {
        return;
    };
    let link: HtmlAnchorElement = link.unchecked_into();
    link.set_href(&url);
    link.set_download(name);
    link.click();
    gloo_timers::callback::Timeout::new(60_000, move || drop(Url::revoke_object_url(&url)))
        .forget();
}

pub fn text_blob(text: &str) -> Blob {
    Blob::new_with_str_sequence(&Array::of1(&text.into())).expect("a text makes a blob")
}

pub fn save_text(name: &str, text: &str) {
    save(name, &text_blob(text));
}

/// The files that were picked in a file input. The input is then emptied, so that the same files
/// can be picked again.
pub fn picked(event: &Event) -> Vec<File> {
    let input = event_target::<HtmlInputElement>(event);
    let files = input
        .files()
        .iter()
        .flat_map(|list| (0..list.length()).flat_map(|at| list.get(at)))
        .collect();
    input.set_value("");
    files
}

/// Reads a text file as `mage_core::decode_text` does. The browser decodes it, because that function
/// would add the tables of every legacy encoding to the page's download.
pub async fn read_text(blob: Blob) -> Result<String, String> {
    let text = gloo_file::futures::read_as_text(&blob.into()).await;
    Ok(text.map_err(|_| "the file cannot be read")?.replace("\r\n", "\n").replace('\r', "\n"))
}
