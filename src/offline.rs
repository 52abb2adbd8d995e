//! Has the service worker, `public/offline.js`, keep a copy of the site.

use js_sys::{Array, Reflect};
use leptos::prelude::{document, window};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Element, ServiceWorkerRegistration};

use crate::{
    boards::game_views,
    engine::{MODEL_FILES, ModelId, Role},
};

/// The files to cache, in groups that only work together. The page itself comes first. The WebGPU
/// worker is left out, because it is large and the CPU worker can replace it.
fn groups() -> Vec<Vec<String>> {
    let worker = |kind| Vec::from([".js", "_bg.wasm"].map(|end| format!("worker-{kind}{end}")));
    let mut page = ["./", "start.js", "crash.js", "worker.js"].map(String::from).to_vec();
    page.extend(worker("cpu"));
    // The page's own code and styles, whose names change with each build.
    for links in document().query_selector_all("link[href]").iter() {
        let links = (0..links.length()).filter_map(|at| links.get(at)?.dyn_into::<Element>().ok());
        page.extend(links.filter_map(|link| link.get_attribute("href")));
    }
    let mut groups = vec![page, worker("games"), worker("train")];
    let mut documents = vec!["lesson.html".to_owned(), "results/claims.json".to_owned()];
    for game_view in game_views() {
        let models = Role::ALL.iter().map(|&role| ModelId { game: game_view.game.name(), role });
        for model in models.filter(|model| model.is_shipped()) {
            groups.push(MODEL_FILES.map(|file| format!("{}/{file}", model.path())).into());
        }
        documents.extend(game_view.studies.iter().map(|it| format!("results/{it}/results.json")));
    }
    groups.extend(documents.into_iter().map(|file| vec![file]));
    groups
}

/// Asks the service worker to cache the site, unless the browser has no service workers or the
/// visitor has asked to save data.
pub async fn cache_site() -> Option<()> {
    let (navigator, get) = (window().navigator(), |of: &JsValue, key: &str| {
        Reflect::get(of, &key.into()).unwrap_or_default()
    });
    let workers = Some(navigator.service_worker()).filter(|workers| workers.is_truthy())?;
    if get(&get(&navigator, "connection"), "saveData").is_truthy() {
        return None;
    }
    JsFuture::from(workers.register("offline.js")).await.ok()?;
    let ready: ServiceWorkerRegistration =
        JsFuture::from(workers.ready().ok()?).await.ok()?.unchecked_into();
    let array = |files: Vec<String>| Array::from_iter(files.into_iter().map(JsValue::from));
    ready.active()?.post_message(&Array::from_iter(groups().into_iter().map(array))).ok()
}
