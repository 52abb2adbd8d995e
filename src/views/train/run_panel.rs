//! One training run: its controls, its curve, and the note that it would now write.

use leptos::prelude::*;
use mage_core::Game;
use mage_worker::{UPDATES, WarmStartProgress};

use super::{curves, switches::switches};
use crate::{
    boards::GameView,
    engine::Engine,
    format::{score, unit},
    job::Job,
    route::{self, Route, Tab},
    store,
    training::{TrainingController, TrainingLog},
    views::{chart::Chart, note_lines::generic_lines},
};

fn progress(game: &dyn Game, log: &TrainingLog) -> String {
    if let Some(WarmStartProgress { done, steps }) = log.unfinished_warm_start() {
        return format!("Warm start: {done} of {steps} steps");
    }
    let scores = log.tests.first().zip(log.tests.last()).filter(|_| log.tests.len() > 1);
    let scores = scores.map(|(first, last)| {
        format!(": from {} to {} {}", score(game, first.mean), score(game, last.mean), unit(game))
    });
    format!("{} of {UPDATES} updates{}", log.updates.len(), scores.unwrap_or_default())
}

fn sample(game: &dyn Game, log: &TrainingLog) -> AnyView {
    let Some(result) = log.results.last() else {
        return view! { <p class="blank">"Press Train, and a note that it writes will appear here."</p> }.into_any();
    };
    let [kept, blanked] = [result.score, result.blanked].map(|it| score(game, it.mean));
    let note = result.sample.as_ref().map(|(note, about)| {
        let about = if game.is_solo() { "on a test task".into() } else { format!("against {about}") };
        view! { <h4>{format!("The note that it now writes {about}")}</h4> <div class="lines" tabindex="0" role="region" aria-label="The note">{generic_lines(note, None, &[])}</div> }
    });
    view! {
        <p class="gap">"With its notes " <b>{kept}</b> ", and with them blanked " <b>{blanked}</b> " " {unit(game)} "."</p>
        {note}
    }
    .into_any()
}

pub fn run_panel(game_view: &'static GameView, controller: TrainingController) -> AnyView {
    let (engine, game, job) = (expect_context::<Engine>(), game_view.game, controller.job);
    let done = Memo::new(move |_| controller.done());
    let toggle = move |_| {
        if untrack(|| job.is_running()) { job.stop() } else { controller.train(usize::MAX) }
    };
    // Exporting has a job and a worker of its own, so that training goes on meanwhile.
    let exporting = Job::new();
    let play_against = move |_| {
        exporting.start(async move {
            let (files, _, updates) = controller.export().await?;
            let name = format!("run {}, after {updates} updates", controller.name);
            engine.use_custom_model(name, files).await?;
            route::navigate(Route { game_view, tab: Tab::Play });
            Ok(())
        });
    };
    let file = move || format!("mage-{}-{}.tar", game.name(), controller.name.to_lowercase());
    let download = move |_| {
        exporting.start(async move {
            controller.export().await.map(|(_, archive, _)| store::save(&file(), &archive))
        });
    };
    // The bar fills once for the warm start, and then again for the updates.
    let bar_value = move || match controller.log.read().unfinished_warm_start() {
        Some(WarmStartProgress { done, steps }) => done * UPDATES / steps,
        None => done.get(),
    };
    let plot = Signal::derive(move || curves::learning(&controller.log.read()));
    let chart_unit = if game.is_solo() { "share of tasks solved" } else { game.unit() };
    view! {
        <section class="card-panel training" aria-label=format!("Run {}", controller.name)>
            <div class="run">
                <h2>"Run " {controller.name}</h2>
                <div class="controls">
                    <button class="primary" disabled=move || done.get() == UPDATES on:click=toggle>{move || if job.is_running() { "Pause" } else { "Train" }}</button>
                    <button disabled=move || done.get() == UPDATES on:click=move |_| controller.train(1)>"Step"</button>
                    <button disabled=move || !controller.is_under_way() on:click=move |_| controller.reset()>"Reset"</button>
                </div>
                <label class="meter"><span>{move || progress(game, &controller.log.read())}</span><progress value=bar_value max=UPDATES /></label>
            </div>
            {job.failure()}
            <div class="halves">
                <Chart title="Test, by update" unit=chart_unit plot />
                <div class="sample">{move || sample(game, &controller.log.read())}</div>
            </div>
            {switches(controller, game.is_solo())}
            <div class="controls" hidden=move || done.get() == 0>
                <button on:click=play_against>"Play against it"</button>
                <button on:click=download>"Download"</button>
                <code>{format!("mage eval --game {} --model {}", game.name(), file())}</code>
            </div>
            {exporting.failure()}
            <p class="warning" hidden=controller.is_stored>"This browser will not keep the run, so a reload would lose it."</p>
        </section>
    }
    .into_any()
}
