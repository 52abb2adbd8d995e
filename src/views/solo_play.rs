//! The Play tab of a single-agent world: the visitor tries a task, and then the agent tries the
//! same one.

use leptos::prelude::*;
use mage_core::{Answer, MemoryMode, Replay, Rules, Seat, Seed, Transcript, metrics::Evaluation};

use super::{
    controls::Matchup,
    episode_track::EpisodeTrack,
    notebook::{Notebook, latest_note},
};
use crate::{
    attention,
    boards::{GameView, draw_board},
    engine::{Engine, ModelId},
    job::{Job, pause},
    playback::{Next, Playback},
    saved_match::SavedMatch,
    store,
    undo::{ViewWithWork, rebuilt_on_change},
    url_options::UrlOptions,
};

const TOKEN_PAUSE: u32 = 110;

#[component]
pub fn SoloPlay(game_view: &'static GameView) -> impl IntoView {
    let (options, engine) = (expect_context::<UrlOptions>(), expect_context::<Engine>());
    let model = engine.agent(game_view.game);
    Job::new().start(engine.prepare(model));

    let (matchup, luck) = (Matchup::new(game_view), RwSignal::new(options.luck().nth(0)));
    let key = options.key(&engine.key(model, "yours"));
    if let Some(stored) = store::load_open::<Transcript>(&key).and_then(|stored| stored.replay) {
        matchup.follow(&stored);
        luck.set(stored.luck);
    }
    let round = rebuilt_on_change(
        "Your game was put away.",
        Memo::new(move |_| (matchup.choice(), luck.get())),
        move |(choice, old)| {
            matchup.choose(choice);
            luck.set(old);
        },
        move |restored| {
            Some(round(game_view, model, matchup.evaluation().ok()?, luck.get(), restored))
        },
    );
    view! {
        <div class="solo">
            <p class="intro">{game_view.rules}</p>
            <div class="setup">
                <div class="controls">
                    {matchup.menus()}
                    <div class="actions"><button on:click=move |_| luck.update(|luck| *luck = luck.nth(1))>"New task"</button></div>
                </div>
                {matchup.file()}
            </div>
            {round}
        </div>
    }
    .into_any()
}

/// One task. Its work is the visitor's meta-episode and the agent's.
fn round(
    game_view: &'static GameView,
    model: ModelId,
    Evaluation { opponent: tasks, split, rules, .. }: Evaluation,
    luck: Seed,
    restored: Option<[Transcript; 2]>,
) -> ViewWithWork<[Transcript; 2]> {
    let (options, engine) = (expect_context::<UrlOptions>(), expect_context::<Engine>());
    let saved_match = |at: usize, whose: &str, rules| {
        let mut new = Replay::new(game_view.game, Some(tasks.clone()), rules, Seat::First, luck);
        new.split = split;
        let key = engine.key(model, whose);
        match restored.as_ref().and_then(|it| SavedMatch::open(model, &it[at]).ok()) {
            Some(saved_match) => saved_match.keep(options.key(&key)),
            None => SavedMatch::restore_or_new(model, &key, options, new.clone(), &|it| *it == new),
        }
    };
    // The visitor's episodes have no memory, since a person remembers without notes.
    let matches = [
        saved_match(0, "yours", Rules { memory: MemoryMode::None, ..rules }),
        saved_match(1, "agents", rules),
    ];
    let (yours, theirs) = (matches[0].playback, matches[1]);
    let (agents, job) = (theirs.playback, Job::new());
    let has_begun = RwSignal::new(agents.meta.read().steps() > 0);
    if has_begun.get() {
        job.start(agent_plays(agents));
    }

    let person = Callback::new(move |action| {
        let _ = yours.meta.write().answer(Answer::Move { action, probabilities: Vec::new() });
    });
    let next = Memo::new(move |_| yours.next());
    // Nothing else moves the visitor's cursor on in a game whose episodes have several rounds.
    Effect::new(move || {
        if yours.next() == Next::Round {
            yours.show(yours.shown.get_untracked().episode);
        }
    });
    let try_again = move || {
        let again = move |_| yours.show(yours.shown.get_untracked().episode + 1);
        (next.get() == Next::Episode)
            .then(|| view! { <button class="primary" on:click=again>"Try again"</button> })
    };
    let begin = move |_| {
        has_begun.set(true);
        job.start(agent_plays(agents));
    };
    let their_turn = move || {
        (!has_begun.get()).then(|| {
            let is_due = move || next.get() == Next::Nothing;
            view! { <button class:primary=is_due on:click=begin>"Let the agent try"</button> }
        })
    };
    let in_lab = move || {
        let is_over = has_begun.get() && agents.next() == Next::Nothing;
        is_over.then(|| view! { <a class="button" href=theirs.link()>"Open in the lab"</a> })
    };
    let narration = move || match next.get() {
        Next::Nothing => result("You", yours),
        Next::Episode => "Not this time. Everything will be as it was.".into(),
        _ => "Your move.".into(),
    };
    let its_narration = move || match agents.next() {
        _ if !has_begun.get() && next.get() == Next::Nothing => {
            match yours.is_won(yours.shown.get().episode) {
                true => "Solved! The agent has not seen you play.".into(),
                false => "Not solved. The agent has not seen you play.".into(),
            }
        }
        _ if !has_begun.get() => "It gets the same task, afresh.".into(),
        Next::Nothing => result("It", agents),
        Next::Reflection | Next::Episode => "It is writing itself a note…".into(),
        _ => "It is playing…".into(),
    };
    // The screen follows whoever moved last.
    let (root, is_watching) = (NodeRef::new(), RwSignal::new(has_begun.get()));
    let your_place = Memo::new(move |_| yours.meta.read().steps() + yours.shown.get().episode);
    Effect::watch(move || your_place.get(), move |_, _, _| is_watching.set(false), false);
    Effect::watch(move || has_begun.get(), move |_, _, _| is_watching.set(true), false);
    let wanted = Memo::new(move |_| match (is_watching.get(), agents.next()) {
        (true, Next::Reflection | Next::Episode) => Some(latest_note(agents)),
        (true, Next::Nothing) => Some((".agents .prompt", 0)),
        (true, _) => Some((".agents .felt", 0)),
        (false, _) if next.get() == Next::Nothing => Some((".agents .prompt", 1)),
        (false, _) => Some((".yours .felt", your_place.get())),
    });
    attention::follow(root, wanted);
    let snapshot = move || {
        let has_work = matches.iter().any(|it| it.playback.meta.read().steps() > 0);
        has_work.then(|| matches.map(SavedMatch::transcript))
    };
    let view = view! {
        {job.failure()}
        <div class="sides contest" node_ref=root>
            <div class="side yours">
                <h2>"You"</h2>
                <EpisodeTrack playback=yours />
                <div class="prompt"><p role="status">{narration}</p>{try_again}</div>
                <div class="columns">{draw_board(game_view, yours, Some(person))}</div>
            </div>
            <div class="side agents">
                <h2>"The agent"</h2>
                <EpisodeTrack playback=agents />
                <div class="prompt"><p role="status">{its_narration}</p>{their_turn}{in_lab}</div>
                <div class="columns">{draw_board(game_view, agents, None)} <Notebook playback=agents /></div>
            </div>
        </div>
    };
    (view.into_any(), Box::new(snapshot))
}

async fn agent_plays(playback: Playback) -> Result<(), String> {
    loop {
        pause(match untrack(|| playback.next()) {
            Next::Nothing => return Ok(()),
            Next::Episode => 2000,
            _ => 450,
        })
        .await;
        playback.step(TOKEN_PAUSE).await?;
    }
}

fn result(who: &str, playback: Playback) -> String {
    let meta = playback.meta.read();
    let (episodes, moves) = (meta.records().len(), meta.records().iter().flat_map(|r| &r.moves));
    // A typed query and the click that opens it are one step.
    let steps = moves.filter(|made| !made.legal[made.action].ends_with('[')).count();
    match meta.environment().is_won() {
        true => format!("{who} did it in episode {episodes}, with {steps} steps in all."),
        false => format!("{who} did not manage it."),
    }
}
