//! The rooms and the chests, with what each episode tried.

use leptos::prelude::*;
use mage_games::treasure::{Chest, GAME, LOOKS, ROOMS, STEPS, Step, Treasure};

use super::scene::{Scene, marks, world_view};
use crate::{
    boards::game_view::{GameView, Person},
    playback::Playback,
};

pub const VIEW: GameView = world_view(
    GAME,
    "One chest holds the treasure. Three of the nine rooms hold a clue: its shape, its colour, or \
     what it is made of. An episode has three steps, and a room or a chest costs one.",
    board,
);

fn drawn(chest: Chest) -> AnyView {
    let [shape, colour, _] = chest.looks();
    let (width, height) = [(14, 12), (14, 22), (30, 14)][shape];
    let (x, y) = (16 - width / 2, 23 - height);
    view! {
        <svg class=format!("chest {}", LOOKS[1][colour]) viewBox="0 0 32 24" aria-hidden="true">
            <rect x=x y=y width=width height=height rx="2.5" />
            <path d=format!("M{x} {}h{width}M16 {}v3", y + 5, y + 4) />
        </svg>
    }
    .into_any()
}

fn board(playback: Playback, person: Option<Person>) -> AnyView {
    let scene = Scene::new(playback, person);
    let tried = move |step: Step| {
        let found = |(episode, world): (usize, &Treasure)| {
            world.steps().contains(&step).then(|| match step {
                Step::Visit(room) => world.clue_read_in(room).is_some(),
                Step::Open(_) => world.steps().last() == Some(&step) && playback.is_won(episode),
            })
        };
        marks(scene.worlds::<Treasure>().iter().enumerate().map(found))
    };
    let class = move |step: Step| {
        let is_last = scene.world(|world: &Treasure| world.steps().last() == Some(&step));
        if is_last { "tile here" } else { "tile" }.to_owned()
    };
    let room = |(index, name): (usize, &'static str)| {
        let clue = move || scene.worlds::<Treasure>().iter().find_map(|w| w.clue_read_in(index));
        let step = Step::Visit(index);
        let face = view! { <span>{name}</span> <b>{move || clue().map(|word| format!("“{word}”"))}</b> {move || tried(step)} };
        scene.button(move || class(step), move || format!("go to the {name}"), face)
    };
    let chests = Memo::new(move |_| scene.world(|world: &Treasure| world.chests().to_vec()));
    let chest = move |chest: Chest| {
        let (step, name) = (Step::Open(chest), chest.name().replace(" chest", ""));
        let face = view! { {drawn(chest)} <span>{name}</span> {move || tried(step)} };
        scene.button(move || class(step), move || format!("open the {}", chest.name()), face)
    };
    let drawing = view! {
        <div class="plan">
            <div class="tiles rooms">{ROOMS.into_iter().enumerate().map(room).collect_view()}</div>
            <div class="tiles">{move || chests.get().into_iter().map(chest).collect_view()}</div>
        </div>
    };
    let budget =
        move || (STEPS - scene.world(|world: &Treasure| world.steps().len()), STEPS, "steps");
    scene.frame("treasure", || "Open the chest that holds the treasure.".into(), budget, drawing)
}
