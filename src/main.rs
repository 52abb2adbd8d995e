//! The page: views and their state. The rules are in `mage-games`, and the model runs in a worker.

mod app;
mod attention;
mod boards;
mod control;
mod engine;
mod format;
mod influence;
mod job;
mod locks;
mod offline;
mod own_file;
mod playback;
mod route;
mod saved_match;
mod share;
mod shown_habits;
mod store;
mod story;
mod training;
mod trials;
mod undo;
mod url_options;
mod views;

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// Tells the visitor that the page has failed. It is defined in `public/crash.js`.
    #[wasm_bindgen(js_name = reportCrash)]
    fn report_crash(cause: &str);
}

fn main() {
    std::panic::set_hook(Box::new(|panic| {
        console_error_panic_hook::hook(panic);
        report_crash(&panic.to_string());
    }));
    if let Some(placeholder) = leptos::prelude::document().get_element_by_id("starting") {
        placeholder.remove();
    }
    leptos::mount::mount_to_body(app::App);
}
