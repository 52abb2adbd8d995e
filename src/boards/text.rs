//! The text board, which can draw any game because it reads only the `Environment` trait.

use leptos::{ev::SubmitEvent, html::Input, prelude::*};
use mage_core::{Answer, Environment, MoveRecord};
use mage_report::signed;

use super::game_view::Person;
use crate::{
    format::{move_label, percent},
    playback::{Next, Playback},
};

/// How many of the moves that the agent passed over are listed beside the one that it made.
const ALTERNATIVES: usize = 3;
const MAX_TYPED_CHARS: &str = "200";

pub fn board(playback: Playback, person: Option<Person>) -> AnyView {
    let game = mage_games::game(playback.model.game).expect("a model has its game");
    let is_solo = game.is_solo();
    // A person in the opponent's seat must not see what only the agent knows.
    let faces_agent = person.is_some() && !is_solo;
    let heading = match person {
        Some(_) => "What you see",
        None => "What the agent sees",
    };

    let lines = Memo::new(move |_| {
        let text = shown(playback, |environment| match faces_agent {
            true => environment.opponent_text().join("\n"),
            false => environment.text().concat(),
        });
        text.trim_matches('\n').lines().map(str::to_owned).enumerate().collect::<Vec<_>>()
    });
    let line = |(_, text): (usize, String)| view! { <span>{text} "\n"</span> };
    // While the agent writes a note, the draft belongs to the notebook.
    let typed = move || playback.draft.get().filter(|_| playback.next() == Next::AgentMove);

    let whose = if person.is_some() && is_solo { "Your" } else { "The agent’s" };
    let reward = move || {
        let rounds = shown(playback, |environment| environment.round_rewards());
        let is_over = playback.reward(playback.shown.get().episode).is_some();
        let so_far = if is_over { "" } else { " so far" };
        format!("{whose} reward{so_far}: {}", signed(rounds.iter().sum(), 2))
    };
    let has_agent = person.is_none() || !is_solo;
    view! {
        <div class="felt world text-board">
            <p class="pot">{heading}</p>
            <div class="sheet" tabindex="0" role=if person.is_some() { "log" } else { "region" } aria-label=heading>
                <pre><For each=move || lines.get() key=Clone::clone children=line />{typed}</pre>
            </div>
            {person.map(|person| move_picker(playback, person, is_solo))}
            <p class="reward" role=person.map(|_| "status")>{reward}</p>
        </div>
        {has_agent.then(|| agent_moves(playback, faces_agent))}
    }
    .into_any()
}

/// Reads the environment of the episode on show.
fn shown<T>(playback: Playback, read: impl FnOnce(&dyn Environment) -> T) -> T {
    let episode = playback.shown.get().episode;
    playback.meta.with(|meta| read(&*meta.environments()[episode]))
}

/// A button for each of the person's legal moves, or a text box when the move is free text.
fn move_picker(playback: Playback, person: Person, is_solo: bool) -> AnyView {
    // In a one-player game the person sits in the agent's seat.
    let turn = if is_solo { Next::AgentMove } else { Next::OpponentMove };
    let is_turn = Memo::new(move |_| playback.next() == turn);
    let is_typing = Memo::new(move |_| {
        is_solo && is_turn.get() && shown(playback, |environment| environment.is_typing())
    });
    // Between turns the last buttons stay, disabled, so that the keyboard's focus stays too.
    let labels = Memo::new(move |last: Option<&Vec<String>>| match is_turn.get() {
        true => {
            let legal = shown(playback, |environment| environment.legal());
            legal.iter().map(|text| move_label(text).to_owned()).collect()
        }
        false => last.cloned().unwrap_or_default(),
    });
    let button = move |action: usize| {
        let label = move || labels.read().get(action).cloned();
        let play = move |_| {
            if is_turn.get_untracked() {
                person.run(action);
            }
        };
        view! {
            <button class="command" data-command=label aria-disabled=move || (!is_turn.get()).to_string() on:click=play>
                {label}
            </button>
        }
    };
    view! {
        <div class="commands" role="group" aria-label="Your moves" hidden=is_typing>
            <For each=move || 0..labels.read().len() key=|action| *action children=button />
        </div>
        {move || is_typing.get().then(|| text_box(playback))}
    }
    .into_any()
}

fn text_box(playback: Playback) -> AnyView {
    let (text, input) = (RwSignal::new(String::new()), NodeRef::<Input>::new());
    // The button that had the focus has just been hidden.
    input.on_load(|input| drop(input.focus()));
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let typed = text.get_untracked();
        if !typed.trim().is_empty() {
            text.set(String::new());
            let _ = playback.meta.write().answer(Answer::Reflection(typed));
        }
    };
    view! {
        <form on:submit=submit>
            <input type="text" aria-label="Your move, as text" maxlength=MAX_TYPED_CHARS node_ref=input bind:value=text />
            <button class="command">"Enter"</button>
        </form>
    }
    .into_any()
}

/// The agent's moves in the episode on show, with the probabilities that they were sampled from.
/// If `hides_until_over`, they appear only after the episode, since they could give a secret away.
fn agent_moves(playback: Playback, hides_until_over: bool) -> AnyView {
    let moves = Memo::new(move |_| {
        let episode = playback.shown.get().episode;
        match hides_until_over && playback.reward(episode).is_none() {
            true => Vec::new(),
            false => playback.meta.read().records()[episode].moves.clone(),
        }
    });
    let title = "The agent’s odds at each move";
    let placeholder = match hides_until_over {
        true => "Its odds could give away what it knows, so they appear after the episode.",
        false => "It has not moved yet.",
    };
    view! {
        <div class="details choices">
            <h4>{title}</h4>
            <p class="hint" hidden=move || !moves.read().is_empty()>{placeholder}</p>
            <div tabindex="0" role="region" aria-label=title hidden=move || moves.read().is_empty()>
                <table>
                    <thead><tr><th>"Step"</th><th>"Its move"</th><th>"Or else"</th></tr></thead>
                    <tbody>{move || (1..).zip(moves.read().iter()).map(move_row).collect_view()}</tbody>
                </table>
            </div>
        </div>
    }
    .into_any()
}

fn move_row((number, record): (usize, &MoveRecord)) -> AnyView {
    let label = |action: usize| move_label(&record.legal[action]).trim_end_matches('.');
    let described =
        |(action, probability): (usize, f64)| format!("{} {}", label(action), percent(probability));
    // A typed move has no probabilities, and neither has a script's move in a transcript.
    let made = match record.probabilities.get(record.action) {
        Some(&probability) => view! {
            <span class="odds"><i style:width=percent(probability) /><span>{described((record.action, probability))}</span></span>
        }
        .into_any(),
        None => label(record.action).to_owned().into_any(),
    };
    let mut others: Vec<_> = record.probabilities.iter().copied().enumerate().collect();
    others.retain(|&(action, _)| action != record.action);
    others.sort_by(|a, b| b.1.total_cmp(&a.1));
    let others: Vec<_> = others.into_iter().take(ALTERNATIVES).map(described).collect();
    view! { <tr><th scope="row">{number}</th><td>{made}</td><td>{others.join(" · ")}</td></tr> }
        .into_any()
}
