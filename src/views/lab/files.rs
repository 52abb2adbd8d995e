//! Shares the lab's meta-episode as a link, and exports and imports it as the JSON that `mage eval
//! --transcripts` writes.

use leptos::{prelude::*, task::spawn_local};
use mage_core::Transcript;
use wasm_bindgen_futures::JsFuture;
use web_sys::File;

use super::{link::Link, state::LabState};
use crate::{boards::GameView, engine::ModelId, job::pause, saved_match::SavedMatch, share, store};

async fn read(file: &File) -> Result<Transcript, String> {
    // UTF-16 takes up to twice the bytes of the same text in UTF-8, after a byte order mark.
    let start = file.slice_with_f64_and_f64(0.0, (2 * share::MOST_BYTES + 2) as f64);
    let text = store::read_text(start.map_err(|_| "it cannot be read")?).await?;
    share::first_transcript(&text.as_bytes()[..text.len().min(share::MOST_BYTES)])
}

#[component]
pub(super) fn Files(
    game_view: &'static GameView,
    model: ModelId,
    current: RwSignal<Option<Transcript>>,
    link: RwSignal<Link>,
    has_drafts: Signal<bool>,
    load: Callback<LabState>,
    error: RwSignal<Option<String>>,
) -> impl IntoView {
    let (status, read_only) = (RwSignal::new(""), RwSignal::new(None::<Transcript>));
    let copy = move |_| {
        let refusal = match link.get_untracked() {
            Link::Impossible(cause) => Some(cause),
            _ => has_drafts.get_untracked().then_some("your edit has not been replayed yet"),
        };
        error.set(refusal.map(|cause| format!("A link would not give what you see: {cause}.")));
        if refusal.is_some() {
            return status.set("");
        }
        spawn_local(async move {
            let clipboard = Some(window().navigator().clipboard()).filter(|it| it.is_truthy());
            let written = clipboard.map(|it| {
                JsFuture::from(it.write_text(&window().location().href().unwrap_or_default()))
            });
            let is_copied = if let Some(written) = written { written.await.is_ok() } else { false };
            status.try_set(if is_copied {
                "Link copied."
            } else {
                "Copy the link from the address bar."
            });
            pause(4000).await;
            status.try_set("");
        });
    };
    let export = move |_| {
        if let Some(transcript) = &*current.read_untracked() {
            let line = serde_json::to_string(transcript).expect("it is plain data");
            store::save_text(&format!("mage-{}.jsonl", model.game), &(line + "\n"));
        }
    };
    let open = move |transcript: Transcript| {
        read_only.set(None);
        match &transcript.replay {
            None => {
                error.set(None);
                read_only.set(Some(transcript));
            }
            Some(replay) if replay.game != game_view.game.name() => {
                return Err(format!(
                    "it is of the game {:?}, so import it in that game’s lab",
                    replay.game
                ));
            }
            Some(_) => {
                SavedMatch::open(model, &transcript)?;
                load.run(LabState { is_recorded: true, ..transcript.into() });
            }
        }
        Ok(())
    };
    let owner = Owner::current().expect("a component has an owner");
    let import = move |event| {
        let (Some(file), owner) = (store::picked(&event).pop(), owner.clone()) else { return };
        spawn_local(async move {
            if let Err(cause) =
                read(&file).await.and_then(|transcript| owner.with(|| open(transcript)))
            {
                error.set(Some(format!(
                    "{} cannot be opened: {cause}. The game that was open is still here.",
                    file.name()
                )));
            }
        });
    };
    view! {
        <div class="actions wrap">
            <span class="hint" role="status">{status}</span>
            <button disabled=move || link.get() == Link::Unchecked on:click=copy>"Copy link"</button>
            <button on:click=export>"Export"</button>
            <label class="picker">"Import…" <input type="file" accept=".json,.jsonl" on:change=import /></label>
        </div>
        {move || read_only.get().map(|transcript| as_text(&transcript, read_only))}
    }
}

/// Shows a transcript as plain text. That is all that can be done with one that does not hold its
/// seed.
fn as_text(transcript: &Transcript, shown: RwSignal<Option<Transcript>>) -> AnyView {
    let episode = |(number, record): (usize, &mage_core::EpisodeRecord)| {
        let note = record.reflection.as_ref().map(|note| format!("\nNote: {}", note.text));
        view! { <h3>{format!("Episode {number}: {}", mage_report::signed(record.reward(), 2))}</h3> <pre>{record.text.clone()} {note}</pre> }
    };
    view! {
        <div class="card-panel bare">
            <p>"Recorded against " <b>{transcript.opponent.clone()}</b> ". The file does not hold its seed, so it can be read but not replayed."</p>
            {(1..).zip(&transcript.episodes).take(100).map(episode).collect_view()}
            <button on:click=move |_| shown.set(None)>"Close"</button>
        </div>
    }
    .into_any()
}
