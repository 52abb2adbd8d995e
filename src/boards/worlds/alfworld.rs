//! ALFWorld's sample kitchen, with what was searched in which episode.

use std::any::Any;

use leptos::prelude::*;
use mage_core::Environment;
use mage_games::alfworld::{Episode, GAME};

use super::{
    furniture,
    scene::{Scene, icon, marks, world_view},
};
use crate::{
    boards::game_view::{GameView, Person},
    playback::Playback,
};

pub const VIEW: GameView = GameView {
    has_ood_tasks: false,
    situation,
    ..world_view(
        GAME,
        "Do a chore in ten turns: clean at the sink, heat at the microwave, cool at the fridge. The \
         rules are ALFWorld’s, but the kitchen is the project’s own, so these are not the benchmark’s \
         tasks or scores.",
        board,
    )
};

/// The receptacles of the sample kitchen, row by row from the wall cabinets to the floor.
const RECEPTACLES: [&str; 14] = [
    "cabinet 1",
    "cabinet 2",
    "cabinet 3",
    "cabinet 4",
    "countertop 1",
    "sinkbasin 1",
    "countertop 2",
    "microwave 1",
    "drawer 1",
    "drawer 2",
    "drawer 3",
    "fridge 1",
    "garbagecan 1",
    "diningtable 1",
];

fn situation(environment: &dyn Environment) -> String {
    let episode: &Episode = (environment as &dyn Any).downcast_ref().expect("it is ALFWorld's");
    let held = episode.held().map(|object| format!(", holding {object}")).unwrap_or_default();
    format!("At {}{held}", episode.here().unwrap_or("the start"))
}

fn board(playback: Playback, person: Option<Person>) -> AnyView {
    let scene = Scene::new(playback, person);
    let tile = move |name: &'static str| {
        let kind = name.split(' ').next().unwrap_or(name);
        let searches = Memo::new(move |_| {
            let (shown, meta) = (playback.shown.get().episode, playback.meta.read());
            let episodes = meta.environments()[..=shown].iter().map(|it| &**it as &dyn Any);
            let episodes = episodes.filter_map(<dyn Any>::downcast_ref::<Episode>);
            Vec::from_iter(episodes.map(|episode| episode.has_found_in(name)))
        });
        let searched = move || marks(searches.get().into_iter());
        let face = view! { {icon(furniture::path(kind))} <span>{name}</span> {searched} };
        let class = move || {
            let is_here = playback.read(|episode: &Episode, _| episode.here() == Some(name));
            format!("tile {kind}{}", if is_here { " here" } else { "" })
        };
        scene.button(class, move || format!("go to {name}"), face)
    };
    let hands = move || {
        playback.read(|episode: &Episode, _| {
            format!("Our own sample kitchen · in hand: {}", episode.held().unwrap_or("nothing"))
        })
    };
    let drawing = view! {
        <div class="plan">
            <small>{hands}</small>
            <div class="kitchen">{RECEPTACLES.map(tile)}</div>
            <small>"A dot shows the episode that looked inside; gold, that it found the object."</small>
        </div>
        {scene.other_commands()}
    };
    scene.frame(
        "alfworld",
        move || playback.read(|episode: &Episode, _| format!("Task: {}", episode.task())),
        move || {
            (playback.read(|episode: &Episode, _| episode.turns_left()), Episode::TURNS, "turns")
        },
        drawing,
    )
}
