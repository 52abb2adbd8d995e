//! An editor for a note, which shows it both as text and as phrases of the model's vocabulary.

use leptos::prelude::*;
use mage_core::{NotePhrase, SegmentedNote};

use crate::{
    engine::{Engine, ModelId},
    job::{Job, pause},
    share::MAX_NOTE_CHARS,
};

#[component]
pub(super) fn NoteEditor(
    model: ModelId,
    text: Memo<String>,
    write: Callback<String>,
) -> impl IntoView {
    let (engine, job, reading) =
        (expect_context::<Engine>(), Job::new(), RwSignal::new(SegmentedNote::default()));
    Effect::new(move || {
        let text = text.get();
        job.start(async move {
            pause(120).await;
            reading.set(engine.read(model, text).await?);
            Ok(())
        });
    });
    // Each position keeps its menu when its phrase changes, so that the keyboard's focus stays
    // there.
    let place = move |at: usize| {
        let phrase =
            Memo::new(move |_| reading.read().phrases.get(at).cloned().unwrap_or_default());
        let choose = move |event| {
            let mut texts: Vec<_> =
                reading.read_untracked().phrases.iter().map(|it| it.text.clone()).collect();
            texts.iter_mut().skip(at).take(1).for_each(|text| *text = event_target_value(&event));
            write.run(texts.concat().trim().to_owned());
        };
        let options = move || {
            let NotePhrase { text, others, .. } = phrase.get();
            let option = |it: String| view! { <option value=it.clone() selected=it == text>{it.trim().to_owned()}</option> };
            others.into_iter().map(option).collect_view()
        };
        let has_menu = Memo::new(move |_| phrase.read().others.len() > 1);
        view! {
            <span class="line-break" hidden=move || !phrase.read().text.starts_with('\n') />
            <span class="phrase" class:unknown=move || !phrase.read().is_known class:menu=has_menu>
                <span aria-hidden=move || has_menu.get().then_some("true")>{move || phrase.read().text.trim().to_owned()}</span>
                {move || has_menu.get().then(|| view! { <select aria-label=format!("Phrase {}", at + 1) on:change=choose>{options}</select> })}
            </span>
        }
    };
    let warning = move || {
        let strange: Vec<_> = reading
            .read()
            .phrases
            .iter()
            .filter(|it| !it.is_known)
            .map(|it| format!("“{}”", it.text.trim()))
            .collect();
        (!strange.is_empty()).then(|| {
            format!(
                "Not among the phrases that this model knows: {}. To it they are stray letters.",
                strange.join(", ")
            )
        })
    };
    let known = Memo::new(move |_| reading.read().known.clone());
    let offer = move |phrase: String| {
        let face = phrase.trim().to_owned();
        let add = move |_| write.run((text.get_untracked() + &phrase).trim_start().to_owned());
        view! { <button on:click=add>{face}</button> }
    };
    view! {
        <div class="phrases" hidden=move || known.read().is_empty()>
            <For each=move || 0..reading.read().phrases.len() key=|at| *at children=place />
        </div>
        <label class="field file">
            <span>"The note, as text"</span>
            <textarea rows="5" maxlength=MAX_NOTE_CHARS spellcheck="false" prop:value=text on:input=move |event| write.run(event_target_value(&event)) />
        </label>
        <p class="warning" role="status">{warning}</p>
        {job.failure()}
        <details class="palette" hidden=move || known.read().is_empty()>
            <summary>{move || format!("The {} phrases that it knows", known.read().len())}</summary>
            <div>{move || known.get().into_iter().map(offer).collect_view()}</div>
        </details>
    }
    .into_any()
}
