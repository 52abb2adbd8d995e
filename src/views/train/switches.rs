//! The settings of a run that the visitor chooses. They are named as in Results.

use leptos::prelude::*;
use mage_core::credit::Reward;
use mage_worker::TrainingOptions;

use crate::{training::TrainingController, views::controls::select};

/// A choice's name, and what it means.
type Choice = [&'static str; 2];

const REWARDS: [(Reward, Choice); 4] = [
    (
        Reward::Differential,
        ["differential", "Each episode is paid its score minus the one before."],
    ),
    (
        Reward::Single,
        [
            "single episode",
            "No credit passes to an earlier episode, so nothing pays for finding out.",
        ],
    ),
    (Reward::Final, ["final", "Every step is paid the last episode’s score."]),
    (Reward::Cumulative, ["cumulative", "Each episode is paid its own score."]),
];
const OPPONENTS: [Choice; 2] = [
    ["population", "Each group draws an opponent in secret."],
    ["one opponent", "It is always the same, so there is nothing to find out."],
];
const GROUPS: [Choice; 2] = [
    ["matched groups", "A try is compared with others at the same opponent or task."],
    ["mixed groups", "A try is compared with tries at others, which may be easier."],
];

fn switch(
    controller: TrainingController,
    label: &'static str,
    choices: Vec<Choice>,
    get: fn(TrainingOptions) -> usize,
    set: fn(&mut TrainingOptions, usize),
) -> AnyView {
    let chosen = Memo::new(move |_| get(controller.log.read().options));
    let choose = Callback::new(move |at| controller.change_options(|options| set(options, at)));
    let menu =
        select(label, choices.iter().map(|[name, _]| *name).collect(), chosen.into(), choose);
    let meaning = move || choices.get(chosen.get()).map(|[_, meaning]| *meaning);
    view! { <div>{menu}<p class="hint">{meaning}</p></div> }.into_any()
}

pub fn switches(controller: TrainingController, is_solo: bool) -> AnyView {
    // A world stops at its first win, so there the cumulative reward is all but the differential one.
    let has_cumulative =
        !is_solo || controller.log.read_untracked().options.reward == Reward::Cumulative;
    let rewards = REWARDS[..3 + usize::from(has_cumulative)].iter().map(|it| it.1).collect();
    let reward = |it: TrainingOptions| {
        REWARDS.iter().position(|(reward, _)| *reward == it.reward).unwrap_or(0)
    };
    let menus = [
        Some(switch(controller, "Reward", rewards, reward, |it, at| it.reward = REWARDS[at].0)),
        (!is_solo).then(|| {
            switch(
                controller,
                "Opponents",
                OPPONENTS.into(),
                |it| it.one_opponent.into(),
                |it, at| it.one_opponent = at == 1,
            )
        }),
        Some(switch(
            controller,
            "Groups",
            GROUPS.into(),
            |it| it.mixed_groups.into(),
            |it, at| it.mixed_groups = at == 1,
        )),
    ];
    view! { <fieldset class="switches" disabled=move || controller.is_under_way()>{menus}</fieldset> }.into_any()
}
