//! The Lesson tab. Its text is `public/lesson.html`, which is fetched only when it is wanted.

use leptos::prelude::*;

use super::fetched::fetched;
use crate::engine::fetch_small;

#[component]
pub fn Lesson() -> impl IntoView {
    let fetch = || async {
        let bytes = fetch_small("lesson.html").await;
        let bytes = bytes.map_err(|cause| format!("The lesson could not be loaded: {cause}."))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    let (location, shows_answers) = (window().location(), RwSignal::new(false));
    let site = [location.origin(), location.pathname()].map(Result::unwrap_or_default).concat();
    fetched(fetch, move |text: &String| {
        view! {
            <div class="controls lesson-tools">
                <label class="check"><input type="checkbox" bind:checked=shows_answers />"Show what to expect"</label>
                <button on:click=|_| drop(window().print())>"Print"</button>
            </div>
            <p class="site-address">"Type each link after " <code>{site.clone()}</code></p>
            // The text is the site's own, and holds nothing that a visitor wrote.
            <div class="lesson" class:with-answers=shows_answers inner_html=text.clone() />
        }
        .into_any()
    })
}
