//! Play: the visitor is the opponent.

use leptos::prelude::*;
use mage_core::Seat;

use super::{Duel, controls::Menu};
use crate::{address::Options, boards::Look, bout::Bout, engine::Engine, job::Job};

#[component]
pub fn Play(look: &'static Look) -> impl IntoView {
    let (options, engine) = (expect_context::<Options>(), expect_context::<Engine>());
    let (model, job) = (engine.agent(look.game), Job::new());
    Job::new().start(engine.prepare(model));

    let bout = Bout::with_visitor(model, model.key("play"), options);
    let seat = RwSignal::new(bout.run.meta.read_untracked().seat());
    let restart = Callback::new(move |()| {
        bout.restart(|replay| (replay.seat, replay.luck) = (seat.get_untracked(), options.luck()));
        job.start(bout.play_slowly());
    });
    Effect::watch(move || seat.get(), move |_, _, _| restart.run(()), false);
    let starters = vec![(Seat::Second, "you"), (Seat::First, "the agent")];

    view! {
        <p class="intro">{look.rules}</p>
        <Duel look bout job onward=("Play again", restart) />
        <div class="controls">
            <Menu label="Who starts" value=seat options=starters />
            <button on:click=move |_| restart.run(())>"Start over"</button>
            <a class="button" href=move || bout.link()>"Open in the lab"</a>
        </div>
    }
    .into_any()
}
