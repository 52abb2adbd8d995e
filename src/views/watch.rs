//! The Watch tab: the agent meets a scripted opponent or a world, alone or beside the base model.

use leptos::prelude::*;

use super::{
    arena::{Arena, ArenaControls},
    controls::{Matchup, Menu},
};
use crate::{
    boards::GameView,
    engine::{Engine, ModelId, Role},
    undo::rebuilt_on_change,
};

const SPEEDS: [(u32, &str); 3] = [(700, "slow"), (160, "fast"), (0, "flat out")];

#[component]
pub fn Watch(game_view: &'static GameView, visible: Memo<bool>) -> impl IntoView {
    let (matchup, compare) = (Matchup::new(game_view), RwSignal::new(false));
    let (playing, pause_ms, step) =
        (RwSignal::new(false), RwSignal::new(SPEEDS[0].0), Trigger::new());
    let agent = expect_context::<Engine>().agent(game_view.game).role;
    let controls = ArenaControls { playing, pause_ms, step, visible };
    let has_base = ModelId::base(game_view.game.name()).is_some();
    let arena = rebuilt_on_change(
        "The scores were of other settings.",
        Memo::new(move |_| (matchup.choice(), compare.get())),
        move |(choice, was_comparing)| {
            matchup.choose(choice);
            compare.set(was_comparing);
        },
        move |earlier| {
            let roles = &[agent, Role::Base][..1 + usize::from(compare.get())];
            let arena = Arena::new(game_view, matchup.evaluation().ok()?, roles, earlier);
            Some((arena.view(controls), Box::new(move || arena.progress()) as _))
        },
    );
    view! {
        <p class="intro">
            {match game_view.game.is_solo() {
                true => "The agent takes on one new task after another, ",
                false => "The agent meets a scripted opponent, again and again, ",
            }}
            "starting each meta-episode with an empty notebook."
            {has_base.then_some(" The base model is the same network before MAGE trained it.")}
        </p>
        <div class="controls">
            {matchup.menus()}
            <Menu label="Speed" value=pause_ms options=SPEEDS.to_vec() />
            <label class="check" hidden=!has_base><input type="checkbox" bind:checked=compare />"Beside the base model"</label>
            <div class="actions">
                <button class="primary" on:click=move |_| playing.update(|on| *on = !*on)>
                    {move || if playing.get() { "Pause" } else { "Play" }}
                </button>
                <button on:click=move |_| {
                    playing.set(false);
                    step.notify();
                }>"Step"</button>
            </div>
        </div>
        {matchup.details()}
        {arena}
    }
    .into_any()
}
