//! What a tab shows in place of a game that no model can play yet.

use leptos::prelude::*;

use crate::{
    boards::GameView,
    route::{Route, Tab},
};

#[component]
pub fn NoAgent(game_view: &'static GameView) -> impl IntoView {
    let (name, train) = (game_view.game.name(), Route { game_view, tab: Tab::Train }.href());
    view! {
        <div class="no-agent">
            <h2>{format!("{} has no trained model yet", game_view.game.title())}</h2>
            <p class="intro">
                "This site ships no model for this game. Make one in either of these ways, and you can "
                "play against it, watch it, evaluate it and open it in the lab."
            </p>
            <div class="halves">
                <div class="card-panel">
                    <h3>"Train it in this tab"</h3>
                    <p>"A run starts from random weights, and uses one core. When it has learned enough, press “Play against it”."</p>
                    <a class="button" href=train>"Go to training"</a>
                </div>
                <div class="card-panel">
                    <h3>"Train it in a terminal"</h3>
                    <p>"This is faster, since it uses every core."</p>
                    <pre>{format!("mage train {name} --out runs/{name}")}</pre>
                    <p>"Then choose the folder " <code>{format!("runs/{name}")}</code> " below."</p>
                </div>
            </div>
            <p class="hint">
                "To ship a model with the site, copy " <code>{format!("runs/{name}/int8")}</code> " to "
                <code>{format!("public/models/{name}")}</code> " and build the site again."
            </p>
        </div>
    }
    .into_any()
}
