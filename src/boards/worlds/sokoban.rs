//! The Sokoban room, with the path that the player has taken.

use leptos::prelude::*;
use mage_games::sokoban::{Cell, Direction, GAME, MOVES, Sokoban};

use super::scene::{Scene, icon, world_view};
use crate::{
    boards::game_view::{GameView, Person},
    playback::Playback,
};

pub const VIEW: GameView = GameView {
    sample_opponent: include_str!("../../../samples/levels/three.xsb"),
    studies: &["sokoban"],
    ..world_view(
        GAME,
        "Push every box onto a goal. A box cannot be pulled, so one wrong push can be a dead end, \
         and that ends the episode. Use the buttons, or the arrow keys once you have pressed one. The \
         agent has only ever seen rooms of 6 × 6.",
        board,
    )
};

/// The SVG coordinates of a cell's top left corner, moved inwards by `inset`.
fn place(cell: Cell, inset: f64) -> [f64; 2] {
    [cell.column(), cell.row()].map(|index| index as f64 + inset)
}

fn board(playback: Playback, person: Option<Person>) -> AnyView {
    let scene = Scene::new(playback, person);
    let room = Memo::new(move |_| scene.world(|world: &Sokoban| *world.room()));
    let way = Memo::new(move |_| scene.world(|world: &Sokoban| world.positions().to_vec()));
    let now = Memo::new(move |_| way.with(|way| way[way.len() - 1]));

    let ground = move || {
        let room = room.get();
        let tile = |cell| {
            let [x, y] = place(cell, 0.02);
            view! { <rect class="floor" x=x y=y width="0.96" height="0.96" rx="0.08" /> }
        };
        let goal = |cell| {
            let [x, y] = place(cell, 0.5);
            view! { <circle class="goal" cx=x cy=y r="0.2" /> }
        };
        let column = |at| view! { <text x=at as f64 + 0.5 y="-0.16">{Cell::new(at, 0).name()[..1].to_owned()}</text> };
        let row = |at: usize| view! { <text x="-0.25" y=at as f64 + 0.59>{at + 1}</text> };
        view! {
            <rect class="walls" x="-0.5" y="-0.5" width=room.width + 1 height=room.height + 1 rx="0.2" />
            {room.floor.iter().map(tile).collect_view()}
            {room.goals.iter().map(goal).collect_view()}
            {(0..room.width).map(column).collect_view()}
            {(0..room.height).map(row).collect_view()}
        }
    };
    let boxes = move || {
        let draw = |cell| {
            let [x, y] = place(cell, 0.14);
            view! {
                <g class="box" class:home=room.get().goals.has(cell) transform=format!("translate({x} {y})")>
                    <rect width="0.72" height="0.72" rx="0.08" />
                    <path d="M.14 .14 .58 .58M.58 .14 .14 .58" />
                </g>
            }
        };
        now.get().boxes.iter().map(draw).collect_view()
    };
    let trail = move || {
        let point = |position: &mage_games::sokoban::Position| place(position.player, 0.5);
        way.read().iter().map(point).map(|[x, y]| format!("{x},{y} ")).collect::<String>()
    };
    let stand = move || {
        let [x, y] = place(now.get().player, 0.5);
        format!("translate({x}px, {y}px)")
    };
    let in_words = move || {
        let names = |cells: mage_games::sokoban::Cells| {
            cells.iter().map(Cell::name).collect::<Vec<_>>().join(", ")
        };
        let (now, goals) = (now.get(), names(room.get().goals));
        format!(
            "The player is at {}, the boxes at {}, the goals at {goals}.",
            now.player.name(),
            names(now.boxes)
        )
    };
    let arrow = |direction: Direction| {
        let name = direction.name();
        let face = view! { {icon("M12 19V5M5 12l7-7 7 7")} <span class="unseen">{name}</span> };
        scene.button(move || format!("arrow {name}"), move || name.into(), face)
    };
    let press = move |event: leptos::ev::KeyboardEvent| {
        if let Some(name) = event.key().strip_prefix("Arrow").filter(|_| person.is_some()) {
            event.prevent_default();
            scene.give(&name.to_lowercase());
        }
    };
    let drawing = view! {
        <div class="yard" on:keydown=press>
            <svg
                viewBox=move || room.with(|room| format!("-0.5 -0.5 {} {}", room.width + 1, room.height + 1))
                role="img"
                aria-label=in_words
            >
                {ground}
                <polyline class="trail" points=trail />
                {boxes}
                <g class="player" style:transform=stand>
                    <circle r="0.3" /><path d="M-.1 -.08v.08M.1 -.08v.08" />
                </g>
            </svg>
            {person.map(|_| view! { <div class="pad">{Direction::ALL.map(arrow)}</div> })}
        </div>
    };
    let budget = move || (MOVES + 1 - way.read().len(), MOVES, "moves");
    scene.frame("sokoban", || "Push every box onto a goal.".into(), budget, drawing)
}
