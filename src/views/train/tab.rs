//! The Train tab: two MAGE runs, which train in the browser, and charts that compare them.

use leptos::prelude::*;
use mage_core::credit::Reward;
use mage_report::Series;
use mage_worker::TrainingOptions;

use super::{
    curves::{self, Points},
    run_panel::run_panel,
};
use crate::{
    boards::GameView,
    engine::{Engine, ModelId},
    job::Job,
    route::{Route, Tab},
    training::{TrainingController, TrainingLog},
    views::chart::Chart,
};

#[component]
pub fn Train(game_view: &'static GameView) -> impl IntoView {
    let (game, is_solo) = (game_view.game.name(), game_view.game.is_solo());
    let base = ModelId::base(game);
    if let Some(base) = base {
        Job::new().start(expect_context::<Engine>().prepare(base));
    }
    let mage =
        TrainingOptions { reward: Reward::Differential, one_opponent: false, mixed_groups: false };
    let other = match is_solo {
        true => TrainingOptions { reward: Reward::Single, ..mage },
        false => TrainingOptions { one_opponent: true, ..mage },
    };
    let controllers =
        [TrainingController::new(game, "A", mage), TrainingController::new(game, "B", other)];

    let plot = move |first: usize, points: fn(&TrainingLog) -> Points| {
        let series = move |controller: TrainingController| Series {
            name: format!("Run {}", controller.name),
            points: points(&controller.log.read()),
        };
        Signal::derive(move || curves::by_update(first, controllers.map(series).into()))
    };
    let tests = plot(0, curves::tests);
    let entropy = plot(1, |log| curves::means(log, |update| update.entropy));
    let rewards = plot(1, |log| curves::means(log, |update| update.reward));
    let unit = if is_solo { "share of tasks solved" } else { game_view.game.unit() };
    let start = match base {
        None => {
            "This game has no shipped base model, so each run first makes its own from random weights, by \
             imitating a script. That is the warm start, and it can take longer than the updates that follow."
        }
        Some(_) if is_solo => {
            "A run starts from the base model, which knows the world’s words and the form of a note."
        }
        Some(_) => {
            "Watch it learn from nothing. The base model knows the game’s words and no strategy, so it plays at random."
        }
    };
    view! {
        <p class="intro">
            {start} " Each update plays eight groups of tries, and makes what did better in each group likelier. "
            "Once the two lines part, its notes are doing work."
        </p>
        {controllers.map(|controller| run_panel(game_view, controller))}
        <h2 class="heading">"The two runs compared"</h2>
        <div class="charts curves">
            <Chart title="Both tests" unit=unit plot=tests />
            <Chart title="Reward in training" unit="last episode, on its own games" plot=rewards />
            <Chart title="Policy entropy" unit="bits per move: how unsure it is" plot=entropy />
        </div>
        <p class="hint">
            "Every five updates a run plays the same 128 validation games"
            {(!is_solo).then(|| format!(", against {}; the score is the last episode’s", game_view.game.opponents()[0].name))}
            ". Bars are one standard error. A floor is the best score for a player who ignores who it is facing, and a "
            "ceiling the best for one who knows. Both runs have the same seed, and one seed settles little: "
            <a href=Route { game_view, tab: Tab::Results }.href()>"Results"</a> " has the recorded studies."
        </p>
    }
    .into_any()
}
