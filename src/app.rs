//! The frame of the page.

use leptos::{ev, prelude::*, task::spawn_local};

use crate::{
    address::{Options, Place, Tab},
    boards::{LOOKS, Look},
    engine::{Activity, Engine, Role},
    offline,
    story::Story,
    views::{
        Badge, Contest, Design, Evaluate, Lab, Messages, OwnBanner, OwnModel, Play, Results, Train,
        Watch,
    },
};

#[component]
pub fn App() -> impl IntoView {
    let (options, ignored) = Options::read();
    provide_context(options);
    let engine = Engine::start(options.device, ignored);
    provide_context(engine);
    // The rest of the site is fetched only once the first model is playing.
    let is_playing = Memo::new(move |_| {
        engine.status.device.read().is_some() && *engine.status.activity.read() == Activity::Ready
    });
    Effect::new(move |has_begun: Option<bool>| {
        let begins = has_begun != Some(true) && is_playing.get();
        begins.then(|| spawn_local(async { _ = offline::keep_site().await }));
        begins || has_begun == Some(true)
    });
    let place = RwSignal::new(Place::read());
    window_event_listener(ev::hashchange, move |_| place.set(Place::read()));

    let in_story = move || place.get().tab == Tab::Story;
    let link = move |label: &'static str, to: Signal<Place>| {
        let current = move || (to.get() == place.get()).then_some("page");
        view! { <a href=move || to.get().href() aria-current=current>{label}</a> }
    };
    let games = LOOKS
        .iter()
        .map(|look| link(look.game.title(), Signal::derive(move || Place { look, ..place.get() })));
    let tabs = [
        (Tab::Story, "Story"),
        (Tab::Play, "Play"),
        (Tab::Watch, "Watch"),
        (Tab::Lab, "Lab"),
        (Tab::Design, "Design"),
        (Tab::Train, "Train"),
        (Tab::Evaluate, "Evaluate"),
        (Tab::Results, "Results"),
    ]
    .map(|(tab, label)| link(label, Signal::derive(move || Place { tab, ..place.get() })));
    let panels = LOOKS
        .iter()
        .flat_map(|look| Tab::ALL.iter().map(move |&tab| panel(Place { look, tab }, place)));

    view! {
        <header>
            <h1>"MAGE " <span>"Playground"</span></h1>
            <Badge />
            <p hidden=in_story>
                "A tiny language model plays, writes itself a note, and plays again. Its weights never "
                "change: all that it learns about you, or about a task, is in the note."
            </p>
        </header>
        <div class="navigation">
            <nav class="tabs" aria-label="Mode">{tabs}</nav>
            <nav class="segments" aria-label="Game" hidden=in_story>{games.collect_view()}</nav>
        </div>
        <Messages />
        <main>
            <div hidden=in_story><OwnBanner /></div>
            {panels.collect_view()}
            <div hidden=in_story><OwnModel /></div>
        </main>
        <footer>
            "The model runs on your device and nothing leaves it. It makes every one of the agent’s "
            "moves and writes every note; the named opponents and the fact checker are scripts. "
            "The method is " <a href="https://arxiv.org/abs/2603.03680">"MAGE"</a> "."
        </footer>
    }
}

/// A panel is built at its first visit and then only hidden, so a game survives a look elsewhere.
fn panel(here: Place, place: RwSignal<Place>) -> impl IntoView {
    let visible = Memo::new(move |_| place.get() == here);
    let visited = Memo::new(move |before| visible.get() || before == Some(&true));
    let look: &'static Look = here.look;
    let engine = expect_context::<Engine>();
    // Another model in the agent's seat starts the panel afresh.
    let has_agent = !matches!(here.tab, Tab::Story | Tab::Train | Tab::Results);
    let seated = Memo::new(move |_| {
        engine.own.get().filter(|_| has_agent && engine.agent(look.game).role == Role::Own)
    });
    let content = move || match here.tab {
        Tab::Play if look.game.is_solo() => view! { <Contest look /> }.into_any(),
        Tab::Play => view! { <Play look /> }.into_any(),
        Tab::Watch => view! { <Watch look visible /> }.into_any(),
        Tab::Story => view! { <Story /> }.into_any(),
        Tab::Lab => view! { <Lab look visible /> }.into_any(),
        Tab::Design => view! { <Design look visible /> }.into_any(),
        Tab::Train => view! { <Train look /> }.into_any(),
        Tab::Evaluate => view! { <Evaluate look /> }.into_any(),
        Tab::Results => view! { <Results look /> }.into_any(),
    };
    view! {
        <section class="panel" hidden=move || !visible.get()>
            {move || { seated.with(|_| ()); visited.get().then(|| untrack(content)) }}
        </section>
    }
}
