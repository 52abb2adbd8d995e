//! Rock-paper-scissors: the last throw, what the agent expected of it, and the episode's throws in a
//! strip.

use leptos::prelude::*;
use mage_core::Seats;
use mage_games::rps::{GAME, Round, Table, Throw};

use super::{
    expectations::Expectations,
    game_view::{GameView, Person},
};
use crate::{
    format::{percent, reward_class},
    playback::{Next, Playback},
};

pub const VIEW: GameView = GameView {
    has_seats: false,
    situation: |environment| environment.situation(),
    hands: Some(20),
    sample_opponent: include_str!("../../samples/opponents/rps.toml"),
    sliders: &[
        (Some("bias"), "rock", "Likes rock"),
        (Some("bias"), "paper", "Likes paper"),
        (Some("bias"), "scissors", "Likes scissors"),
        (Some("after_win"), "stay", "Win: stays"),
        (Some("after_win"), "up", "Win: goes up"),
        (Some("after_win"), "down", "Win: goes down"),
        (Some("after_loss"), "stay", "Loss: stays"),
        (Some("after_loss"), "up", "Loss: goes up"),
        (Some("after_loss"), "down", "Loss: goes down"),
        (Some("after_tie"), "stay", "Tie: stays"),
        (Some("after_tie"), "up", "Tie: goes up"),
        (Some("after_tie"), "down", "Tie: goes down"),
    ],
    sliders_hint: "Each three are weights, which need not add up. To go up is to play the throw that \
                   beats its own last one.",
    ..GameView::new(
        GAME,
        "Paper beats rock, scissors beat paper, and rock beats scissors. Can you keep from having a \
         habit?",
        Seats::Both,
        board,
    )
};

/// The agent is said to have expected a throw only if it gave it at least this probability.
const CLEAR_EXPECTATION: f64 = 0.45;

/// For each throw, the SVG paths of its body and of the lines on it, in a square of side 48.
const DRAWINGS: [[&str; 2]; 3] = [
    [
        "M5 30 10 16 22 8 35 12 43 25 40 37 27 41 12 39z",
        "M10 16 20 23 35 12M20 23 23 33 40 37M23 33 12 39",
    ],
    ["M10 5h19l9 9v29H10z", "M29 5v9h9M16 22h16M16 28h16M16 34h10"],
    [
        "M11 4c10 7 17 17 19 28l-4 1C20 25 14 16 11 4zM37 4C27 11 20 21 18 32l4 1c6-8 12-17 15-29z\
         M14 31a6.5 6.5 0 1 0 .01 0zM34 31a6.5 6.5 0 1 0 .01 0z",
        "M14 35a2.5 2.5 0 1 0 .01 0M34 35a2.5 2.5 0 1 0 .01 0",
    ],
];

fn drawing(throw: Throw) -> AnyView {
    let [body, lines] = DRAWINGS[throw as usize];
    view! {
        <svg class=format!("throw {throw}") viewBox="0 0 48 48" aria-hidden="true"><path d=body /><path d=lines /></svg>
    }
    .into_any()
}

/// The throw that the agent expected, unless it found all three about as likely.
fn expected(probabilities: &[f64]) -> Option<Throw> {
    let chance = |throw: &Throw| probabilities[*throw as usize];
    let likeliest = Throw::ALL.into_iter().max_by(|a, b| chance(a).total_cmp(&chance(b)));
    likeliest.filter(|throw| chance(throw) >= CLEAR_EXPECTATION)
}

fn outcome(round: Round, has_person: bool) -> &'static str {
    match round.payoff() {
        0 => "A tie",
        1 => "The agent wins",
        _ if has_person => "You win",
        _ => "The opponent wins",
    }
}

/// The board needs only a playback, so it can stand anywhere. It shows each throw until the next has
/// been played, and nothing of the throw that the agent has committed to.
fn board(playback: Playback, person: Option<Person>) -> AnyView {
    let rounds = Memo::new(move |_| playback.read(|table: &Table, _| table.rounds().to_vec()));
    let expectations = Expectations::new(playback);
    let has_person = person.is_some();
    let other = if has_person { "You" } else { "Opponent" };

    let showdown = move || {
        let (number, last) = (rounds.read().len(), rounds.read().last().copied());
        let payoff = last.map_or(0, Round::payoff);
        let hand = |name: &'static str, throw: Option<Throw>, has_lost: bool| {
            let label =
                format!("{name}: {}", throw.map_or("no throw yet".into(), |it| it.to_string()));
            view! {
                <div class="seat">
                    <span class="name">{name}</span>
                    <span class="hand" class:beaten=has_lost role="img" aria-label=label>{throw.map(drawing)}</span>
                </div>
            }
        };
        view! {
            {hand("Agent", last.map(|it| it.agent), payoff < 0)}
            <p class="pot">
                {last.map_or("Ready", |round| outcome(round, has_person))}
                <small>{format!("Throw {} of {}", number.max(1), playback.rules.hands)}</small>
            </p>
            {hand(other, last.map(|it| it.opponent), payoff > 0)}
        }
        .into_any()
    };
    let forecast = move || {
        let last = rounds.read().iter().copied().enumerate().next_back();
        let known = last.and_then(|(index, round)| Some((expectations.of_round(index)?, round)));
        forecast(known)
    };
    let slots =
        (0..playback.rules.hands).map(|index| slot(rounds, expectations, index, has_person));
    let tally = move || {
        let count = |payoff| rounds.read().iter().filter(|it| it.payoff() == payoff).count();
        format!("Agent {} · {other} {} · Ties {}", count(1), count(-1), count(0))
    };
    view! {
        <div class="felt rps">
            <div class="showdown" role=person.map(|_| "status")>{showdown}</div>
            <div class="forecast">{forecast}</div>
            {person.map(|person| buttons(playback, person))}
        </div>
        <div class="details">
            {expectations.job.failure()}
            <h4 class="tally">{tally}</h4>
            <ol class="strip" aria-label="The throws of this episode">{slots.collect_view()}</ol>
            <p class="hint">
                "The agent is on top, and gold marks a throw that it expected. We ask what it expects "
                "separately, so its own throw need not follow."
            </p>
        </div>
    }
    .into_any()
}

/// The probability that the agent gave to each throw before this round.
fn forecast(known: Option<(Vec<f64>, Round)>) -> AnyView {
    let heading = match known.as_ref().map(|(probabilities, _)| expected(probabilities)) {
        None => "What does it expect of you?".to_owned(),
        Some(None) => "It had no clear expectation.".to_owned(),
        Some(Some(throw)) => format!("It expected {throw}."),
    };
    let bar = |throw: Throw| {
        let chance =
            known.as_ref().map(|(probabilities, _)| percent(probabilities[throw as usize]));
        let was_thrown = known.as_ref().is_some_and(|(_, round)| round.opponent == throw);
        let text = format!("{throw} {}", chance.as_deref().unwrap_or_default());
        view! {
            <span class="odds" class:thrown=was_thrown><i style:width=chance.unwrap_or("0".into()) /><span>{text}</span></span>
        }
    };
    view! { <p>{heading}</p> {Throw::ALL.map(bar)} }.into_any()
}

/// The person's three buttons. They stay in place between turns, so that they keep the focus.
fn buttons(playback: Playback, person: Person) -> AnyView {
    let is_waiting = Memo::new(move |_| playback.next() != Next::OpponentMove);
    let button = move |throw: Throw| {
        view! {
            <button class="move" aria-disabled=move || is_waiting.get().to_string() on:click=move |_| person.run(throw as usize)>
                {drawing(throw)} {throw.to_string()}
            </button>
        }
    };
    view! { <div class="moves">{Throw::ALL.map(button)}</div> }.into_any()
}

/// One round's place in the strip, which is empty until the round has been played.
fn slot(
    rounds: Memo<Vec<Round>>,
    expectations: Expectations,
    index: usize,
    has_person: bool,
) -> AnyView {
    let played = Memo::new(move |_| {
        let round = rounds.read().get(index).copied()?;
        Some((round, expectations.of_round(index).and_then(|it| expected(&it))))
    });
    let pair = move |(round, guess): (Round, Option<Throw>)| {
        let Round { agent, opponent } = round;
        let guessed = guess.map(|throw| format!(" It expected {throw}.")).unwrap_or_default();
        let result = outcome(round, has_person);
        let label = format!(
            "Throw {}: the agent’s {agent} meets {opponent}. {result}.{guessed}",
            index + 1
        );
        let foreseen = if guess == Some(opponent) { " foreseen" } else { "" };
        let class = format!("{}{foreseen}", reward_class(round.payoff().into()));
        view! {
            <span class=class role="img" aria-label=label.clone() title=label>{drawing(agent)} {drawing(opponent)}</span>
        }
        .into_any()
    };
    view! { <li>{move || played.get().map(pair)}</li> }.into_any()
}
