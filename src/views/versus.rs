//! A match between the visitor and the agent: the board, the notebook, and a line that says what
//! happens next.

use leptos::prelude::*;
use mage_core::Game;
use mage_games::{kuhn::Kuhn, leduc};
use mage_report::signed;

use super::{
    episode_track::EpisodeTrack,
    notebook::{Notebook, latest_note},
};
use crate::{
    attention,
    boards::{GameView, draw_board},
    job::Job,
    playback::{Next, Playback},
    saved_match::SavedMatch,
};

/// `job` plays the agent's moves. `onward` is the label and the action of the button that appears
/// when the match is over. `cues` take the place of the usual words after the first notes.
#[component]
pub fn Versus(
    game_view: &'static GameView,
    saved_match: SavedMatch,
    job: Job,
    onward: (Signal<Option<&'static str>>, Callback<()>),
    #[prop(optional)] cues: Option<[&'static str; 2]>,
) -> impl IntoView {
    let playback = saved_match.playback;
    job.start(saved_match.play_slowly());
    let person = Callback::new(move |action| {
        if saved_match.play_person(action) {
            job.start(saved_match.play_slowly());
        }
    });
    let go_on = move |_| match untrack(|| playback.next()) {
        Next::Episode => job.start(async move {
            playback.step(0).await?;
            saved_match.play_slowly().await
        }),
        Next::Nothing => onward.1.run(()),
        _ => {}
    };
    let next = Memo::new(move |_| playback.next());
    let offer = move || match next.get() {
        Next::Episode => Some(format!("Start episode {}", playback.shown.get().episode + 2)),
        Next::Nothing => onward.0.get().map(str::to_owned),
        _ => None,
    };
    let root = NodeRef::new();
    let wanted = Memo::new(move |_| match next.get() {
        Next::Reflection | Next::Episode => Some(latest_note(playback)),
        Next::Nothing => None,
        _ => Some((".felt", playback.shown.get().episode + playback.meta.read().steps())),
    });
    attention::follow(root, wanted);
    let words = move || {
        let cue = cues.and_then(|cues| cues.get(playback.shown.get().episode).copied());
        match (next.get(), cue) {
            (Next::Episode, Some(cue)) => cue.to_owned(),
            (Next::Nothing, _) => result(playback, game_view.game.unit()),
            (next, _) => narration(playback, next).to_owned(),
        }
    };
    view! {
        <div class="match" node_ref=root>
            <EpisodeTrack playback />
            {job.failure()}
            <div class="prompt">
                <p role="status">{words}</p>
                {move || offer().map(|text| view! { <button class="primary" on:click=go_on>{text}</button> })}
            </div>
            <div class="columns">{draw_board(game_view, playback, Some(person))} <Notebook playback marks_phrases=true /></div>
        </div>
    }
    .into_any()
}

fn result(playback: Playback, unit: &str) -> String {
    let reward = playback.reward(playback.rules.episodes - 1).unwrap_or_default();
    let margin = signed(reward.abs(), 2).replace('+', "");
    match reward {
        0.0 => "The episode that counts is a draw.".into(),
        ..0.0 => format!("You won the episode that counts, by {margin} {unit}."),
        _ => format!("The agent won the episode that counts, by {margin} {unit}."),
    }
}

fn narration(playback: Playback, next: Next) -> &'static str {
    let is_poker = [Kuhn.name(), leduc::GAME.name()].contains(&playback.model.game);
    match next {
        // These rounds follow each other so quickly that a changing line could not be read.
        Next::AgentMove | Next::OpponentMove | Next::Round if playback.is_simultaneous() => {
            "The agent chooses first. Your move."
        }
        Next::AgentMove => "The agent is thinking…",
        Next::OpponentMove => "Your move.",
        Next::Round if is_poker => "Dealing the next hand…",
        Next::Round => "Starting the next round…",
        Next::Reflection => "The agent is writing itself a note…",
        Next::Episode if playback.writes_notes() => "Read its note, then play on.",
        Next::Episode | Next::Nothing => "The episode is over.",
    }
}
