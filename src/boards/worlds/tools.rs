//! The workbench: a row for each material reached, and in it what each tool did.

use leptos::prelude::*;
use mage_games::tools::{GAME, STEPS, TOOLS, Tools};

use super::scene::{Scene, icon, marks, world_view};
use crate::{
    boards::game_view::{GameView, Person},
    playback::Playback,
};

pub const VIEW: GameView = world_view(
    GAME,
    "A chain of tools turns the input into the goal. Each works on one material only, and nobody \
     says which. An episode has five steps, and the next one starts from the input again.",
    board,
);

/// An SVG path for each of [`TOOLS`], in the same order.
const ICONS: [&str; 6] = [
    "M4 21V11a8 8 0 0 1 16 0v10zM9 21v-5a3 3 0 0 1 6 0v5",
    "M2 8h14v8l-2-2-2 1.5-2-2-2 1.5-2-2-2 1.5-2-2zM16 7h6v10h-6",
    "M4 21h16M6 3h12M12 3v8M6 11h12v4H6z",
    "M9 3h6M10 3v6L4 21h16L14 9V3M7 15h10",
    "M2 20h20M4 20V6h5v14M9 11h9M18 8h3v12",
    "M4 4h5v9a3 3 0 0 0 6 0V4h5v9a8 8 0 0 1-16 0zM4 8h5M15 8h5",
];

fn board(playback: Playback, person: Option<Person>) -> AnyView {
    let scene = Scene::new(playback, person);
    let trials = Memo::new(move |_| {
        scene.worlds::<Tools>().iter().map(|world| world.trials().to_vec()).collect::<Vec<_>>()
    });
    let held = Memo::new(move |_| scene.world(Tools::held));
    let reached = Memo::new(move |_| {
        let mut materials = vec![scene.world(Tools::input)];
        for made in trials.read().iter().flatten().filter_map(|trial| trial.made) {
            materials.extend((!materials.contains(&made)).then_some(made));
        }
        materials.retain(|&material| material != scene.world(Tools::goal));
        materials
    });
    let row = move |material: &'static str| {
        let cell = |tool: usize| {
            let tried = move || {
                marks(trials.read().iter().map(|episode| {
                    let trial = episode.iter().find(|t| (t.tool, t.material) == (tool, material));
                    trial.map(|trial| trial.made.is_some())
                }))
            };
            view! { <td>{tried}</td> }
        };
        view! {
            <tr class:here=move || held.get() == material>
                <th scope="row">{material}</th>{(0..TOOLS.len()).map(cell).collect_view()}
            </tr>
        }
    };
    let tool = |(name, path): (&'static str, &'static str)| {
        let face = view! { {icon(path)} <span>{name}</span> };
        let command = move || format!("use {name} on {}", held.get());
        view! { <th scope="col">{scene.button(|| "tile".into(), command, face)}</th> }
    };
    let drawing = view! {
        <div class="plan">
            <small>{move || format!("On the bench: {}", held.get())}</small>
            <table class="bench">
                <thead><tr><td />{TOOLS.into_iter().zip(ICONS).map(tool).collect_view()}</tr></thead>
                <tbody>{move || reached.get().into_iter().map(row).collect_view()}</tbody>
            </table>
            <small>"A dot shows the episode that tried it; gold, that it worked."</small>
        </div>
    };
    let task = move || {
        scene.world(|world: &Tools| format!("Turn {} into {}.", world.input(), world.goal()))
    };
    let budget =
        move || (STEPS - scene.world(|world: &Tools| world.trials().len()), STEPS, "steps");
    scene.frame("tools", task, budget, drawing)
}
