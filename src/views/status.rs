//! The device badge, the loading bar, and the engine's errors and notices.

use leptos::prelude::*;

use crate::{
    engine::{Activity, Device, Engine},
    route::{Route, Tab},
};

#[component]
pub fn Badge() -> impl IntoView {
    let status = expect_context::<Engine>().status;
    let name = move || match status.device.get() {
        None => "No device yet",
        Some(Device::Cpu) => "CPU · WebAssembly",
        Some(Device::WebGpu) => "GPU · WebGPU",
    };
    view! {
        <details class="badge" class:live=move || status.device.get().is_some()>
            <summary>{name}</summary>
            <p>
                {status.reason} " To choose, add " <code>"?device=cpu"</code> " or "
                <code>"?device=webgpu"</code> " to the address, before any #."
            </p>
        </details>
    }
}

#[component]
pub fn Messages(route: RwSignal<Route>) -> impl IntoView {
    let engine = expect_context::<Engine>();
    let activity = move || match engine.status.activity.get() {
        Activity::Ready => ().into_any(),
        Activity::Loading(what, share) => {
            view! { <label class="loading">{what} "…" <progress value=share /></label> }.into_any()
        }
        Activity::Outdated => view! {
            <div class="message failure" role="alert">
                <p>"The site has been updated, so reload the page. Your game is kept."</p>
                <button on:click=|_| drop(window().location().reload())>"Reload"</button>
            </div>
        }
        .into_any(),
    };
    // A failure is shown only with its own game. The story plays two.
    let cause = Memo::new(move |_| {
        let Route { game_view, tab } = route.get();
        let is_here =
            |game: &str| game == game_view.game.name() || tab == Tab::Story && game == "rps";
        let failures = engine.status.failures.get();
        failures.into_iter().find(|(game, _)| game.is_none_or(is_here)).map(|(_, cause)| cause)
    });
    let failure = move |cause: String| {
        view! {
            <div class="message failure" role="alert">
                <p>{cause} " Check your connection, then try again. Your game is kept."</p>
                <button on:click=move |_| engine.retry()>"Try again"</button>
            </div>
        }
    };
    let notices = engine.status.notices;
    let notice = move |text: String| {
        let this = text.clone();
        view! {
            <div class="message" role="status">
                <p>{text}</p>
                <button on:click=move |_| notices.write().retain(|other| *other != this)>"Dismiss"</button>
            </div>
        }
    };
    view! {
        {activity}
        {move || cause.get().map(failure)}
        {move || notices.get().into_iter().map(notice).collect_view()}
    }
}
