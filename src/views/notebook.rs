//! The agent's memory: its reflections, as it writes them.

use leptos::prelude::*;
use mage_core::{MemoryMode, Verdict, note::OPENING};

use super::{
    note_effects::{marked_phrases, plan_kept},
    note_lines::{generic_lines, line},
};
use crate::{
    engine::Engine,
    format::percent,
    playback::{Next, Playback},
};

/// Labels for the three sentences of a tutor-taught agent's note.
const SENTENCES: [&str; 3] = ["Saw", "Guesses", "Plans"];
const SENTENCES_IN_A_WORLD: [&str; 3] = ["Result", "Saw", "Plans"];

/// What [`follow`](crate::attention::follow) needs in order to keep a note in view as it is written.
pub fn latest_note(playback: Playback) -> (&'static str, usize) {
    (".note:not(.empty)", playback.draft.read().as_ref().map_or(0, String::len))
}

/// With `marks_phrases`, the phrases of each note that change the agent's play are found and marked.
#[component]
pub fn Notebook(playback: Playback, #[prop(optional)] marks_phrases: bool) -> impl IntoView {
    let count = if playback.writes_notes() { playback.rules.episodes - 1 } else { 0 };
    let notes = (0..count).map(|episode| note(playback, episode, marks_phrases));
    let is_running = playback.meta.read_untracked().environment().has_running_note();
    let hint = match playback.rules.memory {
        MemoryMode::None => "This model was trained with no memory, so it writes no notes.",
        MemoryMode::History => "This model writes no notes. It reads the earlier episodes whole.",
        MemoryMode::Both => "This model reads these notes, and the earlier episodes too.",
        _ if is_running => {
            "The agent remembers only its latest note. A wavy line marks a claim that a script’s \
             count does not confirm."
        }
        _ => "This is all that the agent remembers from one episode to the next.",
    };
    view! {
        <div class="notebook">
            <h3>"Its notebook"</h3>
            <p class="hint">{hint}</p>
            {notes.collect_view()}
        </div>
    }
    .into_any()
}

fn note(playback: Playback, episode: usize, marks_phrases: bool) -> AnyView {
    let written =
        Memo::new(move |_| playback.meta.read().records().get(episode)?.reflection.clone());
    let is_due =
        move || playback.shown.get().episode == episode && playback.next() == Next::Reflection;
    let draft = Memo::new(move |_| playback.draft.get().filter(|_| is_due()));
    let verdict = move || written.get().map(|note| note.verdict);
    let is_chat = expect_context::<Engine>().is_chat(playback.model);
    // A chat model would take minutes to measure.
    let marked = match marks_phrases && !is_chat {
        true => marked_phrases(playback, episode),
        false => RwSignal::new(None),
    };
    let edit = Memo::new(move |_| {
        let read = playback.meta.read().memory().get(episode)?.reflection.clone();
        (read != written.get().map(|note| note.text)).then(|| match read {
            Some(text) => format!("Replaced. It remembers this instead: {text}"),
            None => "Erased. It remembers nothing of this episode.".to_owned(),
        })
    });
    let writing = move || draft.read().is_some();
    let body = move || {
        let (_, marked) = marked.get().unwrap_or_default();
        let Some(text) = written.get().map(|note| note.text).or(draft.get()) else {
            let is_spared =
                playback.is_retry() && (0..=episode).any(|episode| playback.is_won(episode));
            let text = if is_spared { "Not needed." } else { "Not written yet." };
            return view! { <p class="blank">{text}</p> }.into_any();
        };
        if text.trim_start().starts_with(OPENING.trim_start()) {
            let meta = playback.meta.read_untracked();
            let environment = meta.environments().get(episode);
            let is_false = verdict() == Some(Verdict::False);
            let facts = environment.filter(|it| is_false && it.has_running_note());
            return generic_lines(text.trim_start(), facts.map(|it| it.facts()), &marked);
        }
        let labels = if playback.is_retry() { SENTENCES_IN_A_WORLD } else { SENTENCES };
        let labels =
            labels.into_iter().filter(|_| !is_chat && verdict() != Some(Verdict::Malformed));
        let sentences = text.trim().split_inclusive(". ").zip(labels.chain(std::iter::repeat("")));
        let sentence =
            |(text, label)| view! { <p data-label=label>{line(text, None, &marked)}</p> };
        sentences.map(sentence).collect_view().into_any()
    };
    let stamp = move || {
        let (class, text) = match verdict()? {
            Verdict::True => ("stamp won", "✓ what it saw is true"),
            Verdict::False => ("stamp lost", "✗ a fact is wrong"),
            Verdict::Malformed if is_chat => ("stamp", "its own words: not checked"),
            Verdict::Malformed => ("stamp lost", "✗ garbled"),
        };
        let about = "A script checks what it says that it saw, and the agent is not told.";
        Some(view! { <span class=class title=about>{text}</span> })
    };
    let remark = move || {
        let is_generic = written.get()?.text.starts_with(OPENING.trim_start());
        let unchecked = (!is_generic && verdict() != Some(Verdict::Malformed))
            .then_some("Only what it saw is checked. A guess may be wrong, and a plan not kept.");
        let measured = marked.read().as_ref().map(|(whole, marked)| {
            let lines = match marked.is_empty() {
                true => "No single line does much.",
                false => "Each marked line changes the share shown.",
            };
            format!("Measured: the note changes {} of its first moves. {lines}", percent(*whole))
        });
        let kept = plan_kept(playback, episode);
        Some(
            Vec::from_iter([unchecked, measured.as_deref(), kept.as_deref()].into_iter().flatten())
                .join(" "),
        )
    };
    view! {
        <article class="note" class:writing=writing class:empty=move || !writing() && verdict().is_none()>
            <h4>{format!("After episode {}", episode + 1)} {stamp}</h4>
            <div class="lines" class:replaced=move || edit.read().is_some()>{body}</div>
            {move || edit.get().map(|text| view! { <p class="edit">{text}</p> })}
            <p class="hint remarks">{remark}</p>
        </article>
    }
    .into_any()
}
