//! The Play tab of a single-agent world: the visitor tries a task, and then the agent tries the
//! same one.

use leptos::prelude::*;
use mage_core::{Answer, MemoryMode, Replay, Rules, Seat, Seed, Transcript, metrics::Evaluation};

use super::{controls::Matchup, episode_track::EpisodeTrack, notebook::Notebook};
use crate::{
    boards::{GameView, draw_board},
    engine::{Engine, ModelId},
    job::{Job, pause},
    playback::{Next, Playback},
    saved_match::SavedMatch,
    store,
    url_options::UrlOptions,
};

const TOKEN_PAUSE: u32 = 110;

#[component]
pub fn SoloPlay(game_view: &'static GameView) -> impl IntoView {
    let (options, engine) = (expect_context::<UrlOptions>(), expect_context::<Engine>());
    let model = engine.agent(game_view.game);
    Job::new().start(engine.prepare(model));

    let (matchup, luck) = (Matchup::new(game_view), RwSignal::new(options.luck().nth(0)));
    let stored =
        store::load_json::<Transcript>(&model.key("yours")).and_then(|stored| stored.replay);
    if let Some(stored) = stored.filter(|_| options.seed.is_none()) {
        matchup.follow(&stored);
        luck.set(stored.luck);
    }
    let round = move || {
        let (evaluation, luck) = (matchup.evaluation().ok()?, luck.get());
        Some(untrack(|| round(game_view, model, evaluation, luck)))
    };
    view! {
        <p class="intro">{game_view.rules}</p>
        <div class="controls">
            {matchup.menus()}
            <div class="actions"><button on:click=move |_| luck.update(|luck| *luck = luck.nth(1))>"New task"</button></div>
        </div>
        {matchup.file()}
        {round}
    }
    .into_any()
}

fn round(
    game_view: &'static GameView,
    model: ModelId,
    Evaluation { opponent: tasks, split, rules, .. }: Evaluation,
    luck: Seed,
) -> AnyView {
    let saved_match = |whose: &str, rules| {
        let mut new = Replay::new(game_view.game, Some(tasks.clone()), rules, Seat::First, luck);
        new.split = split;
        SavedMatch::restore_or_new(model, model.key(whose), new.clone(), |stored| *stored == new)
    };
    // The visitor's episodes have no memory, since a person remembers without notes.
    let (yours, theirs) = (
        saved_match("yours", Rules { memory: MemoryMode::None, ..rules }).playback,
        saved_match("agents", rules),
    );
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
        _ if !has_begun.get() => "It gets the same task, and has not seen you play.".into(),
        Next::Nothing => result("It", agents),
        Next::Reflection | Next::Episode => "It is writing itself a note…".into(),
        _ => "It is playing…".into(),
    };
    view! {
        {job.failure()}
        <div class="sides contest">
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
    }
    .into_any()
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
