//! A view of something that has to be downloaded first.

use leptos::prelude::*;

use crate::job::Job;

/// Draws what `fetch` gives. If it fails, the cause is shown with a way to try again.
pub fn fetched<T: Send + Sync + 'static, F: Future<Output = Result<T, String>> + 'static>(
    fetch: impl Fn() -> F + Copy + 'static,
    draw: impl Fn(&T) -> AnyView + Send + 'static,
) -> AnyView {
    let (found, job) = (RwSignal::new(None), Job::new());
    let load = move || job.start(async move { fetch().await.map(|it| found.set(Some(it))) });
    load();
    view! {
        {job.failure()}
        <button hidden=move || job.is_running() || found.read().is_some() on:click=move |_| load()>"Try again"</button>
        {move || found.read().as_ref().map(&draw)}
    }
    .into_any()
}
