//! The Lab tab: one meta-episode, whose notes can be edited and whose steps can be inspected.

use leptos::{ev, prelude::*};
use mage_core::{Replay, Transcript};

use super::{
    files::Files,
    link::{self, Link},
    match_view::match_view,
    state::{LabState, OpenMatch},
    unseen_play::telling_example,
};
use crate::{
    boards::GameView,
    engine::Engine,
    job::Job,
    route::{self, Route, Tab},
    saved_match::SavedMatch,
    share, store,
    url_options::UrlOptions,
    views::controls::Matchup,
};

#[component]
pub fn Lab(game_view: &'static GameView, visible: Memo<bool>) -> impl IntoView {
    let (options, engine) = (expect_context::<UrlOptions>(), expect_context::<Engine>());
    let (model, matchup) = (engine.agent(game_view.game), Matchup::new(game_view));
    let (key, here) = (engine.key(model, "lab"), Route { game_view, tab: Tab::Lab });
    let draw = move || {
        let evaluation = untrack(|| matchup.evaluation()).ok()?;
        let luck = options.luck();
        let seat = evaluation.seats.nth((luck.0 % 2) as usize);
        let mut replay =
            Replay::new(game_view.game, Some(evaluation.opponent), evaluation.rules, seat, luck);
        replay.split = evaluation.split;
        Some(replay)
    };
    let (opened, settled, drafts, error) = Default::default();
    let open =
        OpenMatch { opened, settled, drafts, error, picking: Job::new(), undo: expect_context() };
    let load = Callback::new(move |new| open.load(new));
    let start_anew =
        move || draw().into_iter().for_each(|it| open.load(Transcript::unplayed(it).into()));

    let opens = move |stored: &LabState| SavedMatch::open(model, &stored.transcript).is_ok();
    match store::load_open::<LabState>(&key).filter(opens) {
        Some(stored) => open.load(stored),
        None if options.seed.is_some() || engine.is_chat(model) => start_anew(),
        None => open.picking.start(async move {
            let replay = telling_example(engine, model, std::iter::from_fn(draw)).await?;
            open.load(LabState { is_picked: true, ..Transcript::unplayed(replay).into() });
            Ok(())
        }),
    }

    let follow_link = move |hash: &str| match hash
        .split_once('?')
        .map(|(_, query)| share::read(game_view.game, query))
    {
        Some(Ok((mut replay, is_tutored))) => {
            replay.rules.memory = engine.memory(model);
            open.load(LabState { is_tutored, ..Transcript::unplayed(replay).into() });
        }
        Some(Err(cause)) => error.set(Some(format!(
            "That link cannot be opened: {cause}. The game that was open is still here."
        ))),
        None => {}
    };
    // After a reload the URL is the link of the stored meta-episode, which may hold more than the link.
    let link_now = move || open.state()?.link(model);
    if Route::read() == here && untrack(link_now) != Some(route::hash()) {
        follow_link(&route::hash());
    }
    let link = link::checked(
        engine,
        game_view,
        model,
        Signal::derive(move || Some(LabState { transcript: settled.get()?, ..opened.get()? })),
    );
    // The address bar holds the link, unless that has been found not to give what is on the screen.
    let address = Memo::new(move |_| match link.get() {
        Link::Impossible(_) => here.href(),
        _ => link_now().unwrap_or(here.href()),
    });
    // The URL is read from the event, since the effect below may already have rewritten the page's
    // URL.
    let listener = window_event_listener(ev::hashchange, move |event| {
        let (url, own) = (event.new_url(), address.get_untracked());
        let hash = url.find('#').map_or("", |start| &url[start..]);
        if Route::read() == here && hash != own {
            follow_link(hash);
            route::replace_hash(&address.get_untracked());
        }
    });
    on_cleanup(move || listener.remove());
    Effect::new(move || {
        if visible.get() {
            route::replace_hash(&address.read());
        }
    });
    Effect::new(move || _ = open.state().map(|state| store::store_open(&key, &state)));

    let shown_match = move || {
        let Some(state) = opened.get() else {
            return view! { <p class="waiting">"Looking for a game in which the note matters…"</p> }.into_any();
        };
        state.transcript.replay.iter().for_each(|replay| matchup.follow(replay));
        untrack(|| match_view(game_view, state.player(model), state, open, load))
    };
    let has_drafts = Signal::derive(move || !drafts.read().texts.is_empty());
    view! {
        <p class="intro">
            "One meta-episode, taken apart. Rewrite what the agent remembers and see its play change, or "
            "open any step and read exactly what the model read."
        </p>
        <div class="controls">
            {matchup.menus()}
            <button class="primary" on:click=move |_| start_anew()>"New meta-episode"</button>
            <Files game_view model current=settled link has_drafts load error />
        </div>
        {matchup.file()}
        {move || error.get().map(|cause| view! { <p class="error" role="alert">{cause}</p> })}
        {open.picking.failure()}
        {shown_match}
    }
    .into_any()
}
