//! The Lab tab: one meta-episode, whose notes can be edited and whose steps can be inspected.

use leptos::{ev, prelude::*};
use mage_core::{Replay, Transcript};
use mage_report::signed;

use super::{
    files::Files,
    link::{self, Link},
    memory_editor::MemoryEditor,
    state::{Drafts, InspectedMatch, LabState, steps},
    step_inspector::StepInspector,
    unseen_play::telling_example,
};
use crate::{
    boards::{GameView, draw_board},
    engine::{Engine, ModelId, Role},
    format::reward_class,
    job::Job,
    playback::Next,
    route::{self, Route, Tab},
    saved_match::SavedMatch,
    share, store,
    undo::Undo,
    url_options::UrlOptions,
    views::{controls::Matchup, notebook::Notebook},
};

/// What is open in the lab.
#[derive(Clone, Copy)]
struct Bench {
    /// The meta-episode as it was opened. It is `None` while the first one is being picked.
    opened: RwSignal<Option<LabState>>,
    /// The meta-episode as it now stands, once play has ended or is waiting for the visitor.
    settled: RwSignal<Option<Transcript>>,
    drafts: RwSignal<Drafts>,
    error: RwSignal<Option<String>>,
    picking: Job,
    undo: Undo,
}

impl Bench {
    fn state(self) -> Option<LabState> {
        let opened = self.opened.get()?;
        let transcript = self.settled.get().unwrap_or_else(|| opened.transcript.clone());
        Some(LabState { transcript, drafts: self.drafts.get(), ..opened })
    }

    fn load(self, new: LabState) {
        if let Some(old) = untrack(|| self.state()).filter(LabState::has_work) {
            self.undo.offer("The meta-episode before was put away.", move || self.load(old));
        }
        self.picking.stop();
        self.error.set(None);
        self.settled.set(None);
        self.drafts.set(new.drafts.clone());
        self.opened.set(Some(new));
    }
}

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
    let bench =
        Bench { opened, settled, drafts, error, picking: Job::new(), undo: expect_context() };
    let load = Callback::new(move |new| bench.load(new));
    let start_anew =
        move || draw().into_iter().for_each(|it| bench.load(Transcript::unplayed(it).into()));

    let opens = move |stored: &LabState| SavedMatch::open(model, &stored.transcript).is_ok();
    match store::load_json::<LabState>(&key).filter(opens) {
        Some(stored) => bench.load(stored),
        None if options.seed.is_some() || engine.is_chat(model) => start_anew(),
        None => bench.picking.start(async move {
            let replay = telling_example(engine, model, std::iter::from_fn(draw)).await?;
            bench.load(LabState { is_picked: true, ..Transcript::unplayed(replay).into() });
            Ok(())
        }),
    }

    let follow_link = move |hash: &str| match hash
        .split_once('?')
        .map(|(_, query)| share::read(game_view.game, query))
    {
        Some(Ok((mut replay, is_tutored))) => {
            replay.rules.memory = engine.memory(model);
            bench.load(LabState { is_tutored, ..Transcript::unplayed(replay).into() });
        }
        Some(Err(cause)) => error.set(Some(format!(
            "That link cannot be opened: {cause}. The game that was open is still here."
        ))),
        None => {}
    };
    // After a reload the URL is the link of the stored meta-episode, which may hold more than the link.
    let link_now = move || bench.state()?.link(model);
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
    Effect::new(move || _ = bench.state().map(|state| store::store_json(&key, &state)));

    let shown_match = move || {
        let Some(state) = opened.get() else {
            return view! { <p class="waiting">"Looking for a game in which the note matters…"</p> }.into_any();
        };
        state.transcript.replay.iter().for_each(|replay| matchup.follow(replay));
        untrack(|| match_view(game_view, state.player(model), state, bench, load))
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
        {bench.picking.failure()}
        {shown_match}
    }
    .into_any()
}

fn match_view(
    game_view: &'static GameView,
    model: ModelId,
    LabState { transcript, before, is_recorded, is_picked, .. }: LabState,
    Bench { settled: current, drafts, .. }: Bench,
    load: Callback<LabState>,
) -> AnyView {
    let (saved_match, job) =
        (SavedMatch::open(model, &transcript).expect("it was checked"), Job::new());
    let (playback, settled) = (saved_match.playback, RwSignal::new(None::<Transcript>));
    let play = move || {
        job.start(async move {
            saved_match.play_out().await?;
            settled.set(Some(untrack(|| saved_match.transcript())));
            current.set(settled.get_untracked());
            Ok(())
        });
    };
    play();
    let is_replayed = !before.is_empty();
    let person = Callback::new(move |action| {
        if saved_match.play_person(action) {
            play();
        }
    });
    let has_settled = Memo::new(move |_| settled.read().is_some());
    let panels = move || {
        has_settled.get().then(|| {
            let transcript = Memo::new(move |_| settled.get().expect("it has come to rest"));
            let steps = Memo::new(move |_| steps(game_view, &transcript.read()));
            let inspected = InspectedMatch { game_view, model, saved_match, transcript, steps, drafts, is_recorded };
            view! { {saved_match.has_notes().then(|| view! { <MemoryEditor inspected load /> })} <StepInspector inspected /> }
        })
    };
    let episode = move |episode: usize| {
        let was = before.get(episode).copied();
        let score = move || {
            let reward = playback.reward(episode)?;
            let was = was.filter(|was| *was != reward).map(|was| format!("was {}", signed(was, 2)));
            Some(
                view! { <small>{was}</small> <b class=reward_class(reward)>{signed(reward, 2)}</b> },
            )
        };
        view! {
            <button
                aria-pressed=move || (playback.shown.get().episode == episode).to_string()
                disabled=move || job.is_running() || playback.meta.read().records().len() <= episode
                on:click=move |_| playback.show(episode)
            >
                <span>{format!("Episode {}", episode + 1)}</span> {score}
            </button>
        }
    };
    let whom = match (saved_match.has_person(), game_view.game.is_solo()) {
        (true, _) => "Against you".to_owned(),
        (_, true) => "One task".to_owned(),
        _ => format!("Against {}", untrack(|| playback.opponent_name())),
    };
    let status = move || match playback.next() {
        _ if job.is_running() => " Playing…",
        Next::OpponentMove => " Your move.",
        _ if is_recorded && is_replayed => " Played on from a recorded start.",
        _ if is_recorded => " Recorded: these moves and notes come from the file.",
        _ if is_picked => {
            " It was picked from several, as one in which the note matters: try deleting it, below."
        }
        _ => "",
    };
    let unit =
        (!game_view.game.is_solo()).then(|| format!(" Scores are in {}.", game_view.game.unit()));
    view! {
        <p class="facing" role="status"><b>{whom}</b> ", with seed " {untrack(|| saved_match.replay()).luck.0} "." {status} {unit}</p>
        {(model.role == Role::Tutored).then(|| view! {
            <p class="hint tutored">
                "This game is played by an earlier agent, whose notes a script written for the game taught. "
                "Press “New meta-episode” to meet the present one."
            </p>
        })}
        {job.failure()}
        <div class="episodes" role="group" aria-label="The agent’s score by episode">
            {(0..playback.rules.episodes).map(episode).collect_view()}
        </div>
        <div class="columns">{draw_board(game_view, playback, saved_match.has_person().then_some(person))} <Notebook playback /></div>
        {panels}
    }
    .into_any()
}
