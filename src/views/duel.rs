//! The visitor against the agent: the table, the notebook, and a word on what happens next.

use leptos::prelude::*;

use super::{notebook::Notebook, track::Track};
use crate::{
    boards::Look,
    bout::Bout,
    job::Job,
    run::{Next, Run},
};

/// `job` plays the agent's side. `onward` is the button for when the game is over.
#[component]
pub fn Duel(
    look: &'static Look,
    bout: Bout,
    job: Job,
    onward: (&'static str, Callback<()>),
) -> impl IntoView {
    let run = bout.run;
    job.start(bout.play_slowly());
    let person = Callback::new(move |action| {
        if bout.take(action) {
            job.start(bout.play_slowly());
        }
    });
    let table = NodeRef::<leptos::html::Div>::new();
    let go_on = move |_| {
        // The button is about to go, and the keyboard's place would go with it.
        table.get_untracked().map(|table| table.focus());
        match untrack(|| run.next()) {
            Next::Episode => job.start(async move {
                run.step(0).await?;
                bout.play_slowly().await
            }),
            Next::Nothing => onward.1.run(()),
            _ => {}
        }
    };
    let next = Memo::new(move |_| run.next());
    let offer = move || match next.get() {
        Next::Episode => Some(format!("Start episode {}", run.shown.get().episode + 2)),
        Next::Nothing => Some(onward.0.into()),
        _ => None,
    };
    view! {
        <Track run />
        {job.failure()}
        <div class="prompt" tabindex="-1" node_ref=table>
            <p role="status">{move || narration(run, next.get())}</p>
            {move || offer().map(|text| view! { <button class="primary" on:click=go_on>{text}</button> })}
        </div>
        <div class="columns">{(look.board)(run, Some(person))} <Notebook run /></div>
    }
    .into_any()
}

fn narration(run: Run, next: Next) -> &'static str {
    match next {
        Next::AgentMove => "The agent is thinking…",
        Next::OpponentMove => "Your move.",
        Next::Round => "Dealing the next hand…",
        Next::Reflection => "The agent is writing itself a note…",
        Next::Episode => "Read its note, then play on.",
        Next::Nothing => match run.reward(run.rules.episodes - 1).unwrap_or_default() {
            0.0 => "The episode that counts is a draw.",
            ..0.0 => "You won the episode that counts.",
            _ => "The agent won the episode that counts.",
        },
    }
}
