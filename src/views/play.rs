//! Play: the visitor takes the opponent's seat.

use leptos::prelude::*;
use mage_core::{Seat, Seed, Split};

use super::{controls::Menu, notebook::Notebook, track::Track};
use crate::{
    address::Options,
    boards::Look,
    engine::Engine,
    job::{Job, pause},
    run::{Next, Run},
};

const TOKEN_PAUSE: u32 = 130;

#[component]
pub fn Play(look: &'static Look) -> impl IntoView {
    let (options, engine) = (expect_context::<Options>(), expect_context::<Engine>());
    let model = engine.agent(look.game);
    Job::new().start(engine.prepare(model));

    // The task's own opponent is never asked for a move.
    let task = StoredValue::new(look.game.default_population().draw(Seed(0), Split::Test));
    let (seat, job) = (RwSignal::new(Seat::Second), Job::new());
    let run =
        Run::new(model, task.get_value(), options.rules(look.game), Seat::Second, options.luck());

    let restart = move || {
        run.restart(task.get_value(), seat.get_untracked(), options.luck());
        job.start(agent_plays(run));
    };
    Effect::watch(move || seat.get(), move |_, _, _| restart(), false);
    let person = Callback::new(move |action| {
        if untrack(|| run.next()) == Next::OpponentMove
            && run.meta.write().play_opponent(action).is_ok()
        {
            job.start(agent_plays(run));
        }
    });
    let go_on = move |_| match untrack(|| run.next()) {
        Next::Episode => job.start(async move {
            run.step(0).await?;
            agent_plays(run).await
        }),
        Next::Nothing => restart(),
        _ => {}
    };
    let next = Memo::new(move |_| run.next());
    let offer = move || match next.get() {
        Next::Episode => Some(format!("Start episode {}", run.shown.get().episode + 2)),
        Next::Nothing => Some("Play again".into()),
        _ => None,
    };
    let starters = vec![(Seat::Second, "you"), (Seat::First, "the agent")];

    view! {
        <p class="intro">{look.rules}</p>
        <Track run />
        {job.failure()}
        <div class="prompt">
            <p role="status">{move || narration(run, next.get())}</p>
            {move || offer().map(|text| view! { <button class="primary" on:click=go_on>{text}</button> })}
        </div>
        <div class="columns">{(look.board)(run, Some(person))} <Notebook run /></div>
        <div class="controls">
            <Menu label="Who starts" value=seat options=starters />
            <button on:click=move |_| restart()>"Start over"</button>
        </div>
    }
    .into_any()
}

/// Goes on until the visitor is needed, at a pace that can be followed.
async fn agent_plays(run: Run) -> Result<(), String> {
    loop {
        pause(match untrack(|| run.next()) {
            Next::AgentMove => 450,
            Next::Reflection => 700,
            Next::Round => 1400,
            Next::OpponentMove | Next::Episode | Next::Nothing => return Ok(()),
        })
        .await;
        run.step(TOKEN_PAUSE).await?;
    }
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
