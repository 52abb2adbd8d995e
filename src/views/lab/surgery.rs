//! Memory surgery: change a note, see the odds change, and play on from there with the same luck.

use leptos::prelude::*;
use mage_core::{MemoryEntry, Opponent, Question, Seats, metrics::Evaluation};

use super::{Bench, Specimen, Step, note_editor::NoteEditor, strategy::Strategy};
use crate::{
    boards::bare,
    engine::{Engine, Role},
    job::{Job, pause},
    views::percent,
};

/// `question` with another note in one place of its memory. An empty one is none.
pub fn with_note(mut question: Question, place: usize, note: &str) -> Question {
    let reflection = Some(note.trim().to_owned()).filter(|note| !note.is_empty());
    if let Some(entry) = question.prompt.memory.get_mut(place) {
        *entry = MemoryEntry { history: Vec::new(), reflection }.pieces();
    }
    question
}

/// A decision of the next episode, with its odds under the note as it was and as it is.
type Change = (Step, [Vec<f64>; 2]);

#[component]
pub(super) fn Surgery(bench: Bench, load: Callback<Specimen>) -> impl IntoView {
    let (engine, run) = (expect_context::<Engine>(), bench.bout.run);
    let notes = Memo::new(move |_| bench.transcript.read().episodes.len() - 1);
    let (place, text) = (RwSignal::new(0), RwSignal::new(String::new()));
    let standing = Memo::new(move |_| {
        let meta = run.meta.read();
        meta.memory()
            .get(place.get())
            .and_then(|entry| entry.reflection.clone())
            .unwrap_or_default()
    });
    let own = move || {
        run.meta
            .read()
            .records()
            .get(place.get())?
            .reflection
            .as_ref()
            .map(|note| note.text.clone())
    };
    Effect::new(move || {
        place.track();
        text.set(standing.get());
    });

    let (changes, job) = (RwSignal::new(Vec::<Change>::new()), Job::new());
    Effect::new(move || {
        let (place, text) = (place.get(), text.get());
        let is_next = |step: &&Step| step.episode == place + 1 && step.question.legal.is_some();
        let steps: Vec<_> = bench.steps.read().iter().filter(is_next).cloned().collect();
        job.start(async move {
            pause(120).await;
            let both = |step: &Step| {
                [step.question.clone(), with_note(step.question.clone(), place, &text)]
            };
            let probabilities =
                engine.probabilities(bench.model, steps.iter().flat_map(both).collect()).await?;
            changes
                .set(steps.into_iter().zip(probabilities.as_chunks().0.iter().cloned()).collect());
            Ok(())
        });
    });

    let (swapping, swaps, source) =
        (Job::new(), StoredValue::new(0), RwSignal::new(None::<(String, String)>));
    let swap = move |_| {
        swaps.update_value(|count| *count += 1);
        swapping.start(async move {
            let (note, whence) = anothers_note(engine, bench, swaps.get_value()).await?;
            text.set(note.clone());
            source.set(Some((note, whence)));
            Ok(())
        });
    };
    let replay = move |_| {
        let (was, note) =
            (bench.transcript.get_untracked(), text.get_untracked().trim().to_owned());
        let transcript =
            was.rewritten(place.get_untracked(), Some(note).filter(|note| !note.is_empty()));
        let finished = (0..was.rewards.len()).map_while(|episode| untrack(|| run.reward(episode)));
        load.run(Specimen {
            transcript,
            before: finished.collect(),
            is_recorded: bench.is_recorded,
            is_tutored: bench.model.role == Role::Tutored,
        });
        document()
            .query_selector(".panel:not([hidden]) .controls")
            .ok()
            .flatten()
            .inspect(|top| top.scroll_into_view());
    };
    let choice = move |note: usize| {
        view! {
            <button aria-pressed=move || (place.get() == note).to_string() on:click=move |_| place.set(note)>
                {format!("Note {}", note + 1)}
            </button>
        }
    };
    let is_changed = Memo::new(move |_| text.read().trim() != *standing.read());
    let edit = Signal::derive(move || is_changed.get().then(|| (place.get(), text.get())));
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
                            <button on:click=move |_| text.set(String::new())>"Delete"</button>
                            <button on:click=swap>"Swap"</button>
                            <button on:click=move |_| text.set(untrack(own).unwrap_or_default())>"Restore"</button>
                        </div>
                    </div>
                    <p class="hint source" role="status">{move || source.get().filter(|(note, _)| *note == *text.read()).map(|it| it.1)}</p>
                    {swapping.failure()}
                    <NoteEditor model=bench.model text />
                </div>
                <div>
                    <h3>{move || format!("Its odds in episode {}", place.get() + 2)}</h3>
                    {job.failure()}
                    <table class="changes" aria-busy=move || job.is_running().to_string()>
                        <thead><tr><th>"Situation"</th><th>"Move"</th><th>"Before"</th><th>"After"</th></tr></thead>
                        <tbody>{move || changes.read().iter().map(row).collect_view()}</tbody>
                    </table>
                    <button class="primary" on:click=replay>"Replay with the same luck"</button>
                </div>
            </div>
            <Strategy bench edit />
        </section>
    }
    .into_any()
}

/// The move that was made; but if the new note makes another the likeliest, that one.
fn row((step, [old, new]): &Change) -> AnyView {
    let likeliest = |probabilities: &[f64]| {
        (0..probabilities.len())
            .max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]))
            .unwrap_or(0)
    };
    let action = match step.answer {
        mage_core::Answer::Move { action, .. } if likeliest(old) == likeliest(new) => action,
        _ => likeliest(new),
    };
    let bar = |chance: f64| view! { <td><span class="odds"><i style:width=percent(chance) /><span>{percent(chance)}</span></span></td> };
    let name = step.question.legal.iter().flatten().nth(action).map(|text| bare(text).to_owned());
    view! {
        <tr class:moved={(old[action] - new[action]).abs() > 0.2}>
            <td><span class="clipped">{step.situation.clone()}</span></td>
            <td>{name}</td>
            {bar(old[action])}
            {bar(new[action])}
        </tr>
    }
    .into_any()
}

/// One that the agent writes now, against another opponent or on another task; and where it is from.
async fn anothers_note(
    engine: Engine,
    bench: Bench,
    count: usize,
) -> Result<(String, String), String> {
    let (game, replay) = (bench.look.game, untrack(|| bench.bout.replay()));
    let met = bench.bout.run.meta.read_untracked().task().family();
    // The first of a game's opponents is a mixture of others, and those with a number are slow.
    let names = game.opponents().iter().skip(1).map(|info| info.name);
    let names: Vec<_> = names.filter(|name| *name != met && !name.contains('-')).collect();
    let name = names[(count - 1) % names.len()];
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
        let played = engine.evaluate(bench.model, evaluation.clone(), trial..trial + 1).await?;
        if let Some(note) = played.into_iter().flatten().find_map(|record| record.reflection) {
            let whence =
                if game.is_solo() { "on another task".into() } else { format!("against {name}") };
            return Ok((note.text, format!("The agent wrote this one {whence}.")));
        }
    }
    Err("The agent solved forty other tasks at once, and wrote no note to swap in.".into())
}
