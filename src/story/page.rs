//! The front page: rock-paper-scissors, a match of Kuhn poker, and chapters that explain them.

use leptos::{ev, html::Div, prelude::*};
use mage_core::NextStep;

use super::{
    memory, opening, parts::passage, poker, population, progress::Progress, prose, reward,
};
use crate::{
    attention::{read_from, read_on},
    boards::{kuhn_view, rps_view},
    engine::{Engine, ModelId, Role},
    job::Job,
    route,
    saved_match::SavedMatch,
    store,
    undo::Undo,
    url_options::UrlOptions,
};

/// The story always uses the shipped agents, even if the visitor has loaded another model.
const AGENTS: [ModelId; 2] =
    [ModelId { game: "rps", role: Role::Mage }, ModelId { game: "kuhn", role: Role::Mage }];
/// The chapters are counted from 0, which is rock-paper-scissors.
const POKER: usize = 1;
const LAST_CHAPTER: usize = 5;
const POKER_LINK: &str = "#story/poker";

#[component]
pub fn Story() -> impl IntoView {
    let (options, undo) =
        (expect_context::<UrlOptions>().with_default_episodes(), expect_context::<Undo>());
    Job::new().start(expect_context::<Engine>().prepare(AGENTS[0]));
    let throws = SavedMatch::with_visitor(rps_view(), AGENTS[0], "story/throws", options);
    let hands = SavedMatch::with_visitor(kuhn_view(), AGENTS[1], "story/game", options);
    let (matches, jobs) = ([throws, hands], [Job::new(), Job::new()]);
    let is_over = matches
        .map(|it| Memo::new(move |_| it.playback.meta.read().next_step() == NextStep::Nothing));

    // Earlier releases began with poker, and stored its number for a visitor who had not yet played.
    let key = options.key("story/chapter");
    let stored = store::load_open(&key).or_else(|| store::load_open("story/chapter")).unwrap_or(0);
    let reached = RwSignal::new(untrack(|| match stored {
        _ if is_over[POKER].get() => usize::clamp(stored, POKER, LAST_CHAPTER),
        _ if hands.has_begun() || is_over[0].get() && stored > 0 => POKER,
        _ => 0,
    }));
    Effect::new(move || store::store_open(&key, &reached.get()));
    let is_read = [0, POKER].map(|chapter| RwSignal::new(reached.get_untracked() > chapter));

    let story = Progress { matches, jobs, reached, is_read, undo };
    let follow_link = move || {
        if route::hash() == POKER_LINK {
            reached.set(reached.get_untracked().max(POKER));
            read_from(".chapter.poker");
            route::replace_hash("#story");
        }
    };
    if reached.get_untracked() > 0 {
        story.turn_to(reached.get_untracked());
    }
    follow_link();
    let listener = window_event_listener(ev::hashchange, move |_| follow_link());
    on_cleanup(move || listener.remove());

    let restart = move |_| {
        story.replace(matches.map(|it| it.anew(|replay| replay.luck = options.luck())), 0);
    };
    let chapter = move |number: usize| {
        let is_open = Memo::new(move |_| reached.get() >= number);
        let content = move || match number {
            POKER => poker::chapter(hands, jobs[POKER], is_read[POKER]),
            2 => memory::chapter(hands),
            3 => reward::chapter(hands.playback),
            4 => population::chapter(AGENTS[POKER], hands.playback.rules),
            _ => sandbox(),
        };
        let class = if number == POKER { "chapter poker" } else { "chapter" };
        // A story that is put back has other matches, so its chapters are built again.
        let seed = Memo::new(move |_| hands.replay().luck);
        move || {
            seed.track();
            is_open.get().then(|| view! { <section class=class>{untrack(content)}</section> })
        }
    };
    let can_go_on = move || match reached.get() {
        chapter @ ..=POKER => is_read[chapter].get(),
        chapter => chapter < LAST_CHAPTER,
    };
    let bar = NodeRef::<Div>::new();
    let go_on = move |_| {
        if !bar.get_untracked().is_some_and(|bar| read_on(&bar, ".chapter", ".halves > *")) {
            story.turn_to(reached.get_untracked() + 1);
        }
    };
    view! {
        <div class="hero">
            <h2>{prose::TITLE}</h2>
            <p>{prose::LEAD}</p>
        </div>
        {opening::chapter(throws, jobs[0], is_read[0])}
        {(POKER..=LAST_CHAPTER).map(chapter).collect_view()}
        <div class="onward" node_ref=bar hidden=move || !can_go_on()>
            <button class="primary" on:click=go_on>{prose::CONTINUE}</button>
        </div>
        <div class="controls below">
            <a class="button" href=POKER_LINK hidden=move || reached.get() != 0 || can_go_on()>{prose::SKIP_TO_POKER}</a>
            <a class="button" href="#kuhn/lab" hidden=move || reached.get() == LAST_CHAPTER>{prose::SKIP}</a>
            <button hidden=move || !story.has_begun() on:click=restart>{prose::RESTART}</button>
        </div>
    }
    .into_any()
}

fn sandbox() -> AnyView {
    let door = |[link, title, line]: [&'static str; 3]| view! { <a href=link><b>{title}</b><span>{line}</span></a> };
    view! { {passage(prose::SANDBOX, &[])} <div class="doors">{prose::DOORS.map(door)}</div> }
        .into_any()
}
