//! The page: views and their state. The rules are in `mage-games`, and the model runs in a worker.

mod app;
mod boards;
mod control;
mod engine;
mod format;
mod job;
mod locks;
mod offline;
mod playback;
mod route;
mod saved_match;
mod share;
mod store;
mod story;
mod training;
mod trials;
mod url_options;
mod views;

fn main() {
    console_error_panic_hook::set_once();
    if let Some(placeholder) = leptos::prelude::document().get_element_by_id("starting") {
        placeholder.remove();
    }
    leptos::mount::mount_to_body(app::App);
}
