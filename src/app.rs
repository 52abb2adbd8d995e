//! The frame of the page.

use leptos::{ev, html, prelude::*, task::spawn_local};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use crate::{
    attention::{self, PanelVisible},
    boards::{GameView, game_views},
    engine::{Activity, Engine, Role},
    offline,
    own_file::OwnFile,
    route::{Route, Tab},
    story::Story,
    undo::Undo,
    url_options::UrlOptions,
    views::{
        Badge, CustomModelBanner, CustomModelForm, Design, Evaluate, FullModelOffer, Lab, Lesson,
        Messages, NoAgent, Play, Results, SoloPlay, Train, Watch,
    },
};

#[component]
pub fn App() -> impl IntoView {
    let (options, ignored) = UrlOptions::read();
    provide_context(options);
    let engine = Engine::start(options.device, ignored);
    provide_context(engine);
    // The rest of the site is fetched only once the first model is playing.
    let is_playing = Memo::new(move |_| {
        engine.status.device.read().is_some() && *engine.status.activity.read() == Activity::Ready
    });
    Effect::new(move |has_begun: Option<bool>| {
        let begins = has_begun != Some(true) && is_playing.get();
        begins.then(|| spawn_local(async { _ = offline::cache_site().await }));
        begins || has_begun == Some(true)
    });
    let route = RwSignal::new(Route::read());
    follow_hash(route);
    OwnFile::provide_all();
    attention::keep_focus();

    let lacks_game = move || !route.get().tab.has_game();
    let lacks_agent = Memo::new(move |_| !engine.has_agent(route.get().game_view.game));
    let link = move |label: &'static str, to: Signal<Route>| {
        let current = move || (to.get() == route.get()).then_some("page");
        view! { <a href=move || to.get().href() aria-current=current>{label}</a> }
    };
    let games = game_views().iter().map(|game_view| {
        link(game_view.game.title(), Signal::derive(move || Route { game_view, ..route.get() }))
    });
    let tabs = [
        (Tab::Story, "Story"),
        (Tab::Play, "Play"),
        (Tab::Watch, "Watch"),
        (Tab::Lab, "Lab"),
        (Tab::Design, "Design"),
        (Tab::Train, "Train"),
        (Tab::Evaluate, "Evaluate"),
        (Tab::Results, "Results"),
        (Tab::Lesson, "Lesson"),
    ]
    .map(|(tab, label)| link(label, Signal::derive(move || Route { tab, ..route.get() })));
    let [tab_menu, game_menu] = [(); 2].map(|()| NodeRef::<html::Nav>::new());
    Effect::new(move || {
        route.track();
        for menu in [tab_menu, game_menu].iter().filter_map(|menu| menu.get()) {
            request_animation_frame(move || _ = centre_current(&menu));
        }
    });
    let panels = game_views().iter().flat_map(|game_view| {
        Tab::ALL.iter().map(move |&tab| panel(Route { game_view, tab }, route))
    });

    view! {
        <header>
            <h1>"MAGE " <span>"Playground"</span></h1>
            <Badge />
            <p hidden=lacks_game>
                "A tiny language model plays, writes itself a note, and plays again. Its weights do not "
                "change as it plays: all that it learns about you, or about a task, is in the note."
            </p>
        </header>
        <div class="navigation">
            <nav class="tabs" aria-label="Mode" node_ref=tab_menu>{tabs}</nav>
            <nav class="segments" aria-label="Game" hidden=lacks_game node_ref=game_menu>{games.collect_view()}</nav>
        </div>
        <Messages route />
        <main>
            <div hidden=lacks_game><CustomModelBanner /></div>
            {panels.collect_view()}
            <FullModelOffer route />
            <div hidden=lacks_game><CustomModelForm is_needed=lacks_agent /></div>
        </main>
        <footer>
            "The model runs on your device and nothing leaves it. It makes every one of the agent’s "
            "moves and writes every note; the named opponents and the fact checker are scripts. "
            "The method is " <a href="https://arxiv.org/abs/2603.03680">"MAGE"</a> "."
        </footer>
    }
}

/// Keeps `route` equal to the URL's. A tab opens at its top, but the story and the lesson, whose links
/// lead elsewhere, open where they were left.
fn follow_hash(route: RwSignal<Route>) {
    // `public/crash.js` reads this attribute.
    let announce = |route: Route| {
        let root = document().document_element();
        root.map(|root| root.set_attribute("data-route", &route.href()[1..]));
    };
    announce(route.get_untracked());
    let left_at = StoredValue::new([0.0; 2]);
    let place = |route: Route| [Tab::Story, Tab::Lesson].iter().position(|&tab| tab == route.tab);
    window_event_listener(ev::hashchange, move |_| {
        let (old, new) = (route.get_untracked(), Route::read());
        if old == new {
            return;
        }
        if let Some(at) = place(old) {
            left_at.write_value()[at] = window().scroll_y().unwrap_or_default();
        }
        announce(new);
        let top = place(new).map_or(0.0, |at| left_at.get_value()[at]);
        request_animation_frame(move || window().scroll_to_with_x_and_y(0.0, top));
        route.set(new);
    });
}

/// Scrolls a menu that is wider than the screen, so that its current link is in the middle.
fn centre_current(menu: &HtmlElement) -> Option<()> {
    let link: HtmlElement = menu.query_selector("[aria-current]").ok()??.unchecked_into();
    let spare = menu.client_width() - link.offset_width();
    menu.set_scroll_left(link.offset_left() - menu.offset_left() - spare / 2);
    Some(())
}

/// One tab of one game. It is built at its first visit and afterwards only hidden, so that a match
/// survives a visit to another tab.
fn panel(here: Route, route: RwSignal<Route>) -> impl IntoView {
    let visible = Memo::new(move |_| route.get() == here);
    let visited = Memo::new(move |before| visible.get() || before == Some(&true));
    let game_view: &'static GameView = here.game_view;
    let engine = expect_context::<Engine>();
    // A panel that uses the agent is rebuilt when another model takes the agent's seat.
    let uses_agent = match here.tab {
        Tab::Story | Tab::Train | Tab::Results | Tab::Lesson => false,
        Tab::Design => !game_view.sliders.is_empty(),
        Tab::Play | Tab::Watch | Tab::Lab | Tab::Evaluate => true,
    };
    let custom_agent = Memo::new(move |_| {
        engine
            .custom_model
            .get()
            .filter(|_| uses_agent && engine.agent(game_view.game).role == Role::Custom)
    });
    let content = move || match here.tab {
        _ if uses_agent && !engine.has_agent(game_view.game) => {
            view! { <NoAgent game_view /> }.into_any()
        }
        Tab::Play if game_view.game.is_solo() => view! { <SoloPlay game_view /> }.into_any(),
        Tab::Play => view! { <Play game_view /> }.into_any(),
        Tab::Watch => view! { <Watch game_view visible /> }.into_any(),
        Tab::Story => view! { <Story /> }.into_any(),
        Tab::Lab => view! { <Lab game_view visible /> }.into_any(),
        Tab::Design => view! { <Design game_view visible /> }.into_any(),
        Tab::Train => view! { <Train game_view /> }.into_any(),
        Tab::Evaluate => view! { <Evaluate game_view /> }.into_any(),
        Tab::Results => view! { <Results game_view /> }.into_any(),
        Tab::Lesson => view! { <Lesson /> }.into_any(),
    };
    let build = move || {
        let undo = Undo::new();
        provide_context(undo);
        provide_context(PanelVisible(visible));
        // The bar stands outside the panel, because a container can confine what floats in it.
        view! {
            <div hidden=move || !visible.get()>
                <section class="panel" hidden=move || !visible.get()>{content()}</section>
                {undo.bar()}
            </div>
        }
    };
    move || {
        custom_agent.with(|_| ());
        visited.get().then(|| untrack(build))
    }
}
