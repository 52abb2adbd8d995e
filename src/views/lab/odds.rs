//! What a note does to the next episode: the moves that it changes, and the share of each phrase.

use leptos::prelude::*;
use mage_core::Answer;

use super::state::{InspectedMatch, Step};
use crate::{
    engine::Engine,
    format::{move_label, percent},
    influence::{Influence, NOTICEABLE, distance, influences, with_note},
    job::{Job, pause},
};

/// A decision of the next episode, with its move probabilities as it was played and with the other
/// note.
type Change = (Step, [Vec<f64>; 2]);

#[derive(Clone)]
struct Measured {
    changes: Vec<Change>,
    influences: Vec<Influence>,
    /// The number of moves at which the note is too long to be read.
    unread: usize,
}

pub(super) fn bar(share: f64) -> AnyView {
    view! { <td><span class="odds"><i style:width=percent(share) /><span>{percent(share)}</span></span></td> }
        .into_any()
}

/// A row for the move that was made or, if the other note makes another move the likeliest, for that
/// move.
fn row((step, [old, new]): &Change, is_edit: bool) -> AnyView {
    let likeliest = |probabilities: &[f64]| {
        (0..probabilities.len())
            .max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]))
            .unwrap_or(0)
    };
    let action = match step.answer {
        Answer::Move { action, .. } if likeliest(old) == likeliest(new) || !is_edit => action,
        _ => likeliest(new),
    };
    let name =
        step.question.legal.iter().flatten().nth(action).map(|text| move_label(text).to_owned());
    view! {
        <tr class:moved={is_edit && (old[action] - new[action]).abs() > 0.2}>
            <td><span class="clipped">{step.situation.clone()}</span></td>
            <td>{name}</td>
            {bar(old[action])}
            {bar(new[action])}
        </tr>
    }
    .into_any()
}

/// Until the note `is_changed`, the moves are compared with those that the agent would make without it.
#[component]
pub(super) fn Odds(
    inspected: InspectedMatch,
    note_index: Memo<usize>,
    text: Memo<String>,
    is_changed: Memo<bool>,
    write: Callback<String>,
) -> impl IntoView {
    let (engine, model) = (expect_context::<Engine>(), inspected.model);
    let (measured, job) = (RwSignal::new(None::<(bool, Measured)>), Job::new());
    Effect::new(move || {
        let (note_index, text, is_edit) = (note_index.get(), text.get(), is_changed.get());
        let is_next =
            |step: &&Step| step.episode == note_index + 1 && step.question.legal.is_some();
        let steps: Vec<_> = inspected.steps.read().iter().filter(is_next).cloned().collect();
        job.start(async move {
            pause(120).await;
            let questions: Vec<_> = steps.iter().map(|step| step.question.clone()).collect();
            let with =
                |note: &str| Vec::from_iter(questions.iter().map(|it| with_note(it.clone(), note)));
            let old = engine.probabilities(model, questions.clone()).await?;
            let new = engine.probabilities(model, with(if is_edit { &text } else { "" })).await?;
            // Older entries are dropped first, so the note is unread only if it does not fit alone.
            let mut alone = with(&text);
            alone
                .iter_mut()
                .for_each(|it| it.prompt.memory = it.prompt.memory.pop().into_iter().collect());
            let unread = engine.count_truncated(model, alone).await?;
            // A chat model would take minutes over the phrases.
            let influences = match engine.is_chat(model) || unread > 0 {
                true => Vec::new(),
                false => influences(engine, model, &questions, &text).await?,
            };
            let changes = steps.into_iter().zip(old.into_iter().zip(new).map(Into::into)).collect();
            measured.set(Some((is_edit, Measured { changes, influences, unread })));
            Ok(())
        });
    });
    let phrase = move |Influence { phrase, rest, share }: Influence| {
        let label = format!("Leave out “{phrase}”");
        view! {
            <tr class:idle={share < NOTICEABLE}>
                <td><span class="clipped">{phrase}</span></td>
                {bar(share)}
                <td><button aria-label=label disabled=move || job.is_running() on:click=move |_| write.run(rest.clone())>"Leave out"</button></td>
            </tr>
        }
    };
    let tables = move || {
        let (is_edit, Measured { changes, influences, unread }) = measured.get()?;
        let changed = changes.iter().filter(|(_, [old, new])| distance(old, new) >= NOTICEABLE);
        let rows: Vec<_> = changed.map(|change| row(change, is_edit)).collect();
        let (count, all, episode) = (rows.len(), changes.len(), note_index.get_untracked() + 2);
        let (cause, [old, new]) = match is_edit {
            true => ("Your edit", ["Before", "After"]),
            false => ("The note", ["With it", "Without"]),
        };
        let lacks_phrases = influences.is_empty();
        let warning = (unread > 0).then(|| format!("This note is too long for the model. At {unread} of the {all} moves it is not read at all."));
        Some(view! {
            <h3>{format!("{cause} changes {count} of its {all} moves in episode {episode}")}</h3>
            <p class="warning unread" role="status">{warning}</p>
            <table class="changes" hidden={count == 0}>
                <thead><tr><th>"Situation"</th><th>"Move"</th><th>{old}</th><th>{new}</th></tr></thead>
                <tbody>{rows}</tbody>
            </table>
            <table class="influences" hidden=lacks_phrases>
                <thead><tr><th>"Each phrase"</th><th colspan="2">"Moves that change without it"</th></tr></thead>
                <tbody>{influences.into_iter().map(phrase).collect_view()}</tbody>
            </table>
        })
    };
    view! { {job.failure()} <div class="measured" aria-busy=move || job.is_running().to_string()>{tables}</div> }
        .into_any()
}
