//! The tic-tac-toe board, and the probabilities of each of the agent's moves.

use leptos::prelude::*;
use mage_core::{MoveRecord, Seat, Seats};
use mage_games::tictactoe::{Cell, Match, TicTacToe};

use super::game_view::{GameView, Person};
use crate::{
    format::percent,
    playback::{Next, Playback},
};

pub const VIEW: GameView = GameView {
    sample_opponent: include_str!("../../samples/opponents/tictactoe.toml"),
    sliders: &[(None, "win", "Takes a win"), (None, "block", "Blocks a win")],
    situation: |environment| environment.situation(),
    studies: &["tictactoe"],
    paper: &[
        ("Wins with MAGE", "67.2%"),
        ("Wins with LaMer, its best baseline", "60.2%"),
        ("Draws against MCTS-1000", "rising from 81.2% to 100%"),
    ],
    ..GameView::new(
        &TicTacToe,
        "Three in a row wins. The agent reads the game as a list of numbered moves, and never sees a \
         board. Open the same way each time, and see whether it finds an answer.",
        Seats::Second,
        board,
    )
};

fn mark(seat: Seat) -> &'static str {
    if seat == Seat::First { "X" } else { "O" }
}

fn board(playback: Playback, person: Option<Person>) -> AnyView {
    let board = Memo::new(move |_| playback.read(|game: &Match, _| game.board()));
    let agent = Memo::new(move |_| playback.meta.read().seat());
    let cell = move |cell: Cell| {
        let owner = Memo::new(move |_| board.get().owner(cell));
        let action = move || board.get().free().position(|free| free == cell);
        let closed =
            move || person.is_none() || action().is_none() || playback.next() != Next::OpponentMove;
        view! {
            <button
                class="cell"
                class:mine=move || owner.get() == Some(agent.get())
                class:winning=move || board.get().is_in_winning_line(cell)
                disabled=person.is_none()
                aria-disabled=move || closed().to_string()
                aria-label=move || format!("Cell {cell}: {}", owner.get().map_or("free", mark))
                on:click=move |_| person.zip(action()).into_iter().for_each(|(person, at)| person.run(at))
            >
                <small>{cell.to_string()}</small>
                {move || owner.get().map(drawn_mark)}
            </button>
        }
    };
    let caption = move || {
        let (mine, theirs) = (mark(agent.get()), mark(agent.get().other()));
        match (playback.reward(playback.shown.get().episode), person) {
            (None, Some(_)) => format!("You are {theirs}"),
            (None, None) => format!("The agent is {mine}"),
            (Some(0.0), _) => "A draw".into(),
            (Some(reward), _) if reward > 0.0 => "The agent wins".into(),
            (Some(_), Some(_)) => "You win".into(),
            (Some(_), None) => "The opponent wins".into(),
        }
    };
    let maps = move || {
        playback.read(|game: &Match, record| {
            let turns = (agent.get() as usize..).step_by(2);
            turns
                .zip(&record.moves)
                .filter(|(_, made)| !made.probabilities.is_empty())
                .map(|(at, made)| heat_map(&game.moves()[..at], made))
                .collect_view()
        })
    };
    view! {
        <div class="felt">
            <div class="grid">{Cell::ALL.map(cell)}</div>
            <p class="pot" role=person.map(|_| "status")>{caption}</p>
        </div>
        <div class="details">
            <h4>"The agent’s odds at each move, in percent"</h4>
            <div class="maps">{maps}</div>
        </div>
    }
    .into_any()
}

fn drawn_mark(seat: Seat) -> AnyView {
    let path = match seat {
        Seat::First => "M6 6 18 18M18 6 6 18",
        Seat::Second => "M12 5a7 7 0 1 0 .01 0",
    };
    view! { <svg viewBox="0 0 24 24" aria-hidden="true"><path d=path /></svg> }.into_any()
}

/// The position after the moves in `before`, with the agent's probability for each free cell.
fn heat_map(before: &[Cell], made: &MoveRecord) -> AnyView {
    let free: Vec<Cell> = Cell::ALL.into_iter().filter(|cell| !before.contains(cell)).collect();
    let label =
        format!("It took {}, with {}", free[made.action], percent(made.probabilities[made.action]));
    let cell = |cell: Cell| match free.iter().position(|&free| free == cell) {
        Some(action) => {
            let chance = made.probabilities[action];
            view! {
                <span class:chosen=action == made.action style=("--heat", format!("{:.0}%", 55.0 * chance))>
                    {format!("{:.0}", 100.0 * chance)}
                </span>
            }
            .into_any()
        }
        None => {
            let turn = before.iter().position(|&taken| taken == cell).unwrap_or(0);
            view! { <span class="taken">{drawn_mark(Seats::Both.nth(turn))}</span> }.into_any()
        }
    };
    view! { <div class="map" role="img" aria-label=label>{Cell::ALL.map(cell)}</div> }.into_any()
}
