//! The "Memory surgery" panel: the visitor changes a note, sees the move probabilities change, and
//! replays from there with the same seed.

use leptos::prelude::*;
use mage_core::{Game, Opponent, Seats, Transcript, metrics::Evaluation};
use mage_games::kuhn::Kuhn;

use super::{
    kuhn_strategy::KuhnStrategy,
    note_editor::NoteEditor,
    odds::Odds,
    state::{Drafts, InspectedMatch, LabState},
};
use crate::{
    attention::read_from,
    engine::{Engine, Role},
    job::Job,
    undo::Undo,
};

/// The meta-episode up to the first note that has been changed. The other changes, old and new, are
/// made as play reaches their notes.
fn with_drafts(transcript: &Transcript, Drafts { open, texts }: &Drafts) -> Transcript {
    let mut edits = transcript.replay.as_ref().map(|it| it.edits.clone()).unwrap_or_default();
    for (&note, text) in texts {
        let own = transcript.episodes.get(note).and_then(|it| it.reflection.as_ref());
        match text.trim() {
            text if own.is_some_and(|own| own.text == text) => edits.remove(&note),
            text => edits.insert(note, Some(text.to_owned()).filter(|it| !it.is_empty())),
        };
    }
    let mut new = transcript.rewritten(*texts.keys().next().unwrap_or(open), None);
    if let Some(replay) = &mut new.replay {
        replay.edits = edits;
    }
    new
}

#[component]
pub(super) fn MemoryEditor(inspected: InspectedMatch, load: Callback<LabState>) -> impl IntoView {
    let (engine, undo) = (expect_context::<Engine>(), expect_context::<Undo>());
    let (playback, drafts) = (inspected.saved_match.playback, inspected.drafts);
    let notes = Memo::new(move |_| inspected.transcript.read().episodes.len() - 1);
    let note_index = Memo::new(move |_| drafts.read().open.min(notes.get().saturating_sub(1)));
    let remembered = Memo::new(move |_| {
        let meta = playback.meta.read();
        meta.memory().get(note_index.get()).and_then(|it| it.reflection.clone()).unwrap_or_default()
    });
    let original = move || {
        let meta = playback.meta.read();
        Some(meta.records().get(note_index.get())?.reflection.as_ref()?.text.clone())
    };
    let text = Memo::new(move |_| {
        drafts.read().texts.get(&note_index.get()).cloned().unwrap_or_else(|| remembered.get())
    });
    let write = Callback::new(move |new: String| {
        let (index, is_same) = untrack(|| (note_index.get(), new == *remembered.read()));
        let texts = &mut drafts.write().texts;
        let _ = if is_same { texts.remove(&index) } else { texts.insert(index, new) };
    });
    // These buttons overwrite a whole draft, which the text box's own undo cannot bring back.
    let overwrite = move |new: String| {
        let old = drafts.get_untracked();
        if old.texts.get(&note_index.get_untracked()).is_some_and(|it| !it.is_empty()) {
            let transcript = inspected.transcript.get_untracked();
            let is_tutored = inspected.model.role == Role::Tutored;
            let (is_recorded, drafts) = (inspected.is_recorded, old);
            let state = LabState { is_recorded, is_tutored, drafts, ..transcript.into() };
            undo.offer("Your edit was replaced.", move || load.run(state));
        }
        write.run(new);
    };

    let (swapping, swaps, source) =
        (Job::new(), StoredValue::new(0), RwSignal::new(None::<(String, String)>));
    let swap = move |_| {
        swaps.update_value(|count| *count += 1);
        swapping.start(async move {
            let (note, origin) =
                note_from_other_match(engine, inspected, swaps.get_value()).await?;
            overwrite(note.clone());
            source.set(Some((note, origin)));
            Ok(())
        });
    };
    let replay = move |_| {
        let (was, drafts) = untrack(|| (inspected.transcript.get(), drafts.get()));
        let finished =
            (0..was.rewards.len()).map_while(|episode| untrack(|| playback.reward(episode)));
        load.run(LabState {
            before: finished.collect(),
            is_recorded: inspected.is_recorded,
            is_tutored: inspected.model.role == Role::Tutored,
            drafts: Drafts { open: drafts.open, ..Drafts::default() },
            ..with_drafts(&was, &drafts).into()
        });
        read_from(".facing");
    };
    let choice = move |note: usize| {
        view! {
            <button aria-pressed=move || (note_index.get() == note).to_string() class:drafted=move || drafts.read().texts.contains_key(&note) on:click=move |_| drafts.write().open = note>
                {format!("Note {}", note + 1)}
            </button>
        }
    };
    let is_kuhn = inspected.model.game == Kuhn.name();
    let is_changed = Memo::new(move |_| text.read().trim() != *remembered.read());
    let edit = Signal::derive(move || is_changed.get().then(|| (note_index.get(), text.get())));
    view! {
        <section class="part surgery" aria-label="Memory surgery">
            <h2>"Memory surgery"</h2>
            <p class="hint" hidden=move || notes.get() != 0>"The agent has written no note in this meta-episode, so there is nothing to change."</p>
            <div class="halves" hidden=move || notes.get() == 0>
                <div>
                    <div class="controls">
                        <div class="switch" role="group" aria-label="The note to change">
                            {move || (0..notes.get()).map(choice).collect_view()}
                        </div>
                        <div class="controls">
                            <button on:click=move |_| overwrite(String::new())>"Delete"</button>
                            <button on:click=swap>"Swap"</button>
                            <button on:click=move |_| overwrite(untrack(original).unwrap_or_default())>"Restore"</button>
                        </div>
                    </div>
                    <p class="hint source" role="status">{move || source.get().filter(|(note, _)| *note == *text.read()).map(|it| it.1)}</p>
                    {swapping.failure()}
                    <NoteEditor model=inspected.model text write />
                </div>
                <div>
                    <Odds inspected note_index text is_changed write />
                    <button class="primary" on:click=replay>"Replay with the same luck"</button>
                </div>
            </div>
            {is_kuhn.then(|| view! { <KuhnStrategy inspected edit /> })}
        </section>
    }
    .into_any()
}

/// Has the agent write a note against another opponent or on another task. Returns the note, and a
/// sentence that says where it is from.
async fn note_from_other_match(
    engine: Engine,
    inspected: InspectedMatch,
    count: usize,
) -> Result<(String, String), String> {
    let (game, replay) = (inspected.game_view.game, untrack(|| inspected.saved_match.replay()));
    let met = inspected.saved_match.playback.meta.read_untracked().task().family();
    // A game's first opponent is a mixture of the others, and those with a number in their name,
    // such as `mcts-100`, are slow.
    let names = game.opponents().iter().skip(1).map(|info| info.name);
    let names: Vec<_> = names.filter(|name| *name != met && !name.contains('-')).collect();
    // A game may have no other opponent. Another seed then draws another task from its default one.
    let name = names.iter().cycle().nth(count - 1).copied().unwrap_or(game.opponents()[0].name);
    let evaluation = Evaluation {
        opponent: Opponent::Named(name.into()),
        rules: mage_core::Rules { episodes: 2, ..replay.rules },
        seats: Seats::Both,
        split: replay.split,
        intervention: None,
        seed: replay.luck.nth(count).0,
    };
    // A task that is solved at once leaves no note.
    for trial in 0..40 {
        let played = engine.evaluate(inspected.model, evaluation.clone(), trial..trial + 1).await?;
        if let Some(note) = played.into_iter().flatten().find_map(|record| record.reflection) {
            let origin =
                if game.is_solo() { "on another task".into() } else { format!("against {name}") };
            return Ok((note.text, format!("The agent wrote this one {origin}.")));
        }
    }
    Err("The agent solved forty other tasks at once, and wrote no note to swap in.".into())
}
