//! The floor plan, with what was searched in which episode.

use leptos::prelude::*;
use mage_games::household::{ACTIONS, GAME, Household};

use super::{
    furniture,
    scene::{Scene, icon, marks, world_view},
};
use crate::{
    boards::game_view::{GameView, Person},
    playback::Playback,
};

pub const VIEW: GameView = GameView {
    studies: &["household"],
    paper: &[
        ("ALFWorld, with MAGE", "91.4%"),
        ("ALFWorld, with LaMer, its best baseline", "89.8%"),
    ],
    ..world_view(
        GAME,
        "Find an object and do a chore with it: the sink cleans, the microwave heats and the fridge cools. \
         Fifteen actions may not do, but each episode starts with all back in place. The world is our \
         own, after ALFWorld.",
        board,
    )
};

fn board(playback: Playback, person: Option<Person>) -> AnyView {
    let scene = Scene::new(playback, person);
    let names = Memo::new(move |_| {
        scene.world(|world: &Household| {
            world.places().iter().map(|place| (place.kind(), place.number())).collect::<Vec<_>>()
        })
    });
    let searches = Memo::new(move |_| {
        scene
            .worlds::<Household>()
            .iter()
            .map(|world| world.searched().to_vec())
            .collect::<Vec<_>>()
    });
    let at = Memo::new(move |_| scene.world(Household::at));
    let tile = move |(index, (kind, number)): (usize, (&'static str, usize))| {
        let searched = move || {
            let found =
                |search: &Vec<(usize, bool)>| search.iter().find(|s| s.0 == index).map(|s| s.1);
            marks(searches.read().iter().map(found))
        };
        let face = view! { {icon(furniture::path(kind))} <span>{format!("{kind} {number}")}</span> {searched} };
        let class = move || if at.get() == Some(index) { "tile here" } else { "tile" }.into();
        scene.button(class, move || format!("go to {kind} {number}"), face)
    };
    let hands = move || {
        scene.world(|world: &Household| {
            format!("{} · in hand: {}", world.room(), world.held().unwrap_or("nothing"))
        })
    };
    let shortfall = move || {
        let step = scene.last_step();
        let has_put = step.starts_with("move") && step.contains(" done.");
        Some(format!("Not finished. {}", scene.world(Household::shortfall).filter(|_| has_put)?))
    };
    let drawing = view! {
        <div class="plan">
            <small>{hands}</small>
            <div class="tiles">{move || names.get().into_iter().enumerate().map(tile).collect_view()}</div>
            <small>"A dot shows the episode that searched there; gold, that it found the object."</small>
        </div>
        {scene.other_commands()}
        {scene.remark(shortfall)}
    };
    let task = move || scene.world(|world: &Household| format!("Task: {}", world.task()));
    scene.frame(
        "household",
        task,
        move || (scene.world(Household::actions_left), ACTIONS, "actions"),
        drawing,
    )
}
