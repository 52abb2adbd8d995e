//! The strategy table of Kuhn poker: what the agent does in each of the twelve situations, after
//! each note.

use std::any::Any;

use leptos::prelude::*;
use mage_core::{MemoryEntry, Prompt, Question, Seed, Tabular};
use mage_games::kuhn::{Kuhn, Table};

use super::state::InspectedMatch;
use crate::{
    engine::Engine,
    format::percent,
    influence::with_note,
    job::{Job, pause},
    shown_habits::ShownHabits,
};

/// The four betting situations, in the game's order. Each has a row for J, Q and K.
const SPOTS: [&str; 4] = ["Bets first", "Bets after a check", "Calls a bet", "Checks, then calls"];

/// A heading, and for each row the probability of betting or calling. `None` means that both moves
/// are equally good.
type Column = (String, Vec<Option<f64>>);

/// `edit` is the index and the text of a note that has been changed but not yet replayed.
#[component]
pub(super) fn KuhnStrategy(
    inspected: InspectedMatch,
    edit: Signal<Option<(usize, String)>>,
) -> impl IntoView {
    let (engine, playback, job) =
        (expect_context::<Engine>(), inspected.saved_match.playback, Job::new());
    let (memory, agent) = (
        Memo::new(move |_| playback.meta.read().memory().to_vec()),
        RwSignal::new(Vec::<Column>::new()),
    );
    Effect::new(move || {
        let (memory, edit) = (memory.get(), edit.get());
        let after = |notes: usize| -> Vec<Question> {
            let memory: Vec<_> = memory.iter().take(notes).map(MemoryEntry::pieces).collect();
            let ask = |(episode, legal)| Question {
                prompt: Prompt { memory: memory.clone(), episode },
                legal: Some(legal),
                seed: Seed(0),
            };
            Kuhn.situations().into_iter().map(ask).collect()
        };
        let mut columns = vec![("No note".to_owned(), after(0))];
        for note in 0..memory.len() {
            columns.push((format!("Note {}", note + 1), after(note + 1)));
            if let Some((_, text)) = edit.as_ref().filter(|(note_index, _)| *note_index == note) {
                columns.push((
                    "Your edit".into(),
                    after(note + 1).into_iter().map(|it| with_note(it, text)).collect(),
                ));
            }
        }
        job.start(async move {
            pause(120).await;
            let mut filled = Vec::new();
            for (name, questions) in columns {
                let probabilities = engine.probabilities(inspected.model, questions).await?;
                filled.push((
                    name,
                    probabilities.iter().map(|probabilities| Some(probabilities[1])).collect(),
                ));
            }
            agent.set(filled);
            Ok(())
        });
    });
    let best = Memo::new(move |_| {
        let meta = playback.meta.read();
        let table = (meta.environment() as &dyn Any)
            .downcast_ref::<Table>()
            .filter(|_| !inspected.saved_match.has_person());
        table.map_or_else(
            || ShownHabits::of(&meta).completed().best_response(),
            Table::best_response,
        )
    });
    let table = move || {
        let (mut columns, equilibrium) = (agent.get(), Kuhn::equilibrium().0);
        let agents = columns.len();
        columns.push((
            "Best reply".into(),
            best.get().into_iter().map(|pays| pays.map(f64::from)).collect(),
        ));
        columns.push((
            "Equi\u{ad}librium".into(),
            equilibrium.iter().map(|probabilities| Some(probabilities[1])).collect(),
        ));
        let row = |at: usize| {
            let cell = |(index, (_, chances)): (usize, &Column)| {
                let heat = format!("{:.0}%", 45.0 * chances[at].unwrap_or(0.0));
                let change =
                    chances[at].zip(columns[0].1[at]).map_or(0.0, |(new, old)| (new - old).abs());
                let class = match index {
                    _ if index >= agents => "solved-cell",
                    _ if change > 0.2 => "changed",
                    _ => "unchanged",
                };
                view! { <td class=class style=("--heat", heat)>{chances[at].map_or("either".into(), percent)}</td> }
            };
            let spot = at
                .is_multiple_of(3)
                .then(|| view! { <th scope="row" rowspan="3" class="spot">{SPOTS[at / 3]}</th> });
            view! { <tr>{spot}<th scope="row">{["J", "Q", "K"][at % 3]}</th>{columns.iter().enumerate().map(cell).collect_view()}</tr> }
        };
        view! {
            <thead><tr><td colspan="2" />{columns.iter().map(|(name, _)| view! { <th scope="col">{name.clone()}</th> }).collect_view()}</tr></thead>
            <tbody>{(0..12).map(row).collect_view()}</tbody>
        }
    };
    let whom = if inspected.saved_match.has_person() {
        "the habits that you have shown (a choice that never came up is taken to be a careful one)"
    } else {
        "this opponent"
    };
    view! {
        <h3>"Its whole strategy"</h3>
        <p class="hint">
            "How often it puts a chip in, in the first hand of an episode. What a note changes is marked. The last two columns are solved, "
            "not played: the best reply to " {whom} ", and a strategy that nobody can exploit."
        </p>
        {job.failure()}
        <div class="scroll" tabindex="0" role="region" aria-label="The strategy table">
            <table class="strategy" aria-busy=move || job.is_running().to_string()>{table}</table>
        </div>
    }
    .into_any()
}
