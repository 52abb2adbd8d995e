//! The Play tab of a two-player game, in which the visitor is the agent's opponent.

use leptos::prelude::*;
use mage_core::Seat;

use super::{controls::select, versus::Versus};
use crate::{
    boards::GameView, engine::Engine, job::Job, saved_match::SavedMatch, undo::Undo,
    url_options::UrlOptions,
};

/// The agent's seat for each choice of who starts.
const SEATS: [Seat; 2] = [Seat::Second, Seat::First];

#[component]
pub fn Play(game_view: &'static GameView) -> impl IntoView {
    let (options, engine) = (expect_context::<UrlOptions>(), expect_context::<Engine>());
    let (model, job, undo) = (engine.agent(game_view.game), Job::new(), expect_context::<Undo>());
    Job::new().start(engine.prepare(model));

    let saved_match =
        SavedMatch::with_visitor(game_view, model, &engine.key(model, "play"), options);
    let starter =
        Memo::new(move |_| usize::from(saved_match.playback.meta.read().seat() == SEATS[1]));
    let start = Callback::new(move |starter: usize| {
        let new = saved_match.anew(|it| (it.seat, it.luck) = (SEATS[starter], options.luck()));
        saved_match.replace(new, job, undo);
    });
    let restart = Callback::new(move |()| start.run(starter.get_untracked()));

    view! {
        <p class="intro">{game_view.rules}</p>
        <Versus game_view saved_match job onward=(Signal::stored(Some("Play again")), restart) />
        <div class="controls below">
            {game_view.has_seats.then(|| select("Who starts", vec!["you", "the agent"], starter.into(), start))}
            <button on:click=move |_| restart.run(())>"Start over"</button>
            <a class="button" href=move || saved_match.link()>"Open in the lab"</a>
        </div>
    }
    .into_any()
}
