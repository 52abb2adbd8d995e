//! Lets the visitor put a model of their own in the agent's seat.

use leptos::{ev::SubmitEvent, prelude::*};

use crate::{
    engine::{Activity, Engine, ModelId, Role},
    job::Job,
    store,
};

/// The form opens by itself while `is_needed`, which means that no model can play the game on show.
#[component]
pub fn CustomModelForm(is_needed: Memo<bool>) -> impl IntoView {
    let (engine, job, url) = (expect_context::<Engine>(), Job::new(), RwSignal::new(String::new()));
    let finish = move |outcome: Result<(), String>| {
        engine.status.activity.set(Activity::Ready);
        outcome.map_err(|cause| format!("That model cannot be used: {cause}."))
    };
    let download = move |event: SubmitEvent| {
        event.prevent_default();
        if untrack(|| job.is_running()) {
            job.stop();
            engine.status.activity.set(Activity::Ready);
        } else {
            job.start(async move { finish(engine.open_url(&url.get_untracked()).await) });
        }
    };
    let pick = move |event| {
        let files = store::picked(&event);
        if !files.is_empty() {
            job.start(async move { finish(engine.open_folder(files).await) });
        }
    };
    let pick_archive = move |event| {
        if let Some(archive) = store::picked(&event).pop() {
            job.start(async move { finish(engine.open_archive(archive).await) });
        }
    };
    let success = move || {
        let name = engine.custom_model.get().filter(|_| !job.is_running())?.name;
        Some(format!("✓ {name} is in the agent’s seat."))
    };
    let folder = NodeRef::<leptos::html::Input>::new();
    folder.on_load(|input| input.set_webkitdirectory(true));
    view! {
        <details class="own" open=is_needed>
            <summary>"Bring your own model"</summary>
            <p class="hint">
                "A folder that " <code>"mage train"</code> " or " <code>"mage export"</code>
                " wrote, a download from the Train tab, or a small Qwen or Llama-family chat model, such as "
                <code>"HuggingFaceTB/SmolLM2-135M-Instruct"</code>
                " (270 MB). Only the address that you give is contacted, and the last download is kept."
            </p>
            <form class="controls" on:submit=download>
                <label class="field wide">
                    <span>"Address, or name on Hugging Face"</span>
                    <input type="text" inputmode="url" spellcheck="false" bind:value=url />
                </label>
                <button>{move || if job.is_running() { "Cancel" } else { "Load" }}</button>
                <label class="picker">"Choose a folder…" <input type="file" node_ref=folder on:change=pick /></label>
                <label class="picker">"Choose a download…" <input type="file" accept=".tar" on:change=pick_archive /></label>
            </form>
            <p class="won" role="status">{success}</p>
            {job.failure()}
        </details>
    }
}

/// A banner that is shown while the visitor's model is in the agent's seat.
#[component]
pub fn CustomModelBanner() -> impl IntoView {
    let engine = expect_context::<Engine>();
    move || {
        let custom_model = engine.custom_model.get()?;
        let game = custom_model.game.and_then(|name| mage_games::game(&name).ok());
        let games = game.map_or("every game", |game| game.title());
        let has_shipped =
            game.is_none_or(|game| ModelId { game: game.name(), role: Role::Mage }.is_shipped());
        let undo = if has_shipped { "Put ours back" } else { "Remove it" };
        let pace =
            custom_model.is_chat.then_some(" A model of this size may take seconds for each move.");
        Some(view! {
            <div class="message own-banner" role="status">
                <p>"The agent in " {games} " is now " <b>{custom_model.name}</b> "." {pace}</p>
                <button on:click=move |_| engine.custom_model.set(None)>{undo}</button>
            </div>
        })
    }
}
