//! Leduc poker, at the poker table.

use leptos::prelude::*;
use mage_core::Seats;
use mage_games::leduc::{GAME, Move, Table};

use super::{
    game_view::{GameView, Person},
    poker::{self, HandView, PlayerView},
};
use crate::playback::Playback;

pub const VIEW: GameView = GameView {
    sample_opponent: include_str!("../../samples/opponents/leduc.toml"),
    situation: |environment| environment.situation(),
    sliders: &[
        (Some("bet"), "j", "Bets with J"),
        (Some("bet"), "q", "Bets with Q"),
        (Some("bet"), "k", "Bets with K"),
        (Some("bet"), "low", "Bets low"),
        (Some("bet"), "high", "Bets high"),
        (Some("bet"), "pair", "Bets a pair"),
        (Some("call"), "j", "Calls with J"),
        (Some("call"), "q", "Calls with Q"),
        (Some("call"), "k", "Calls with K"),
        (Some("call"), "low", "Calls low"),
        (Some("call"), "high", "Calls high"),
        (Some("call"), "pair", "Calls a pair"),
        (Some("raise"), "j", "Raises with J"),
        (Some("raise"), "q", "Raises with Q"),
        (Some("raise"), "k", "Raises with K"),
        (Some("raise"), "low", "Raises low"),
        (Some("raise"), "high", "Raises high"),
        (Some("raise"), "pair", "Raises a pair"),
    ],
    sliders_hint: "J, Q and K are its card in the first round. In the second it holds a pair, or the \
                   lower or higher of the two cards that miss the board. A raise takes the place of \
                   a call.",
    ..GameView::new(
        GAME,
        "Two each of J, Q and K. You each put in a chip and get a card. Bet 2 or check to pass; facing a \
         bet, call to match it, raise or fold. Then the board is turned up, and bets are 4. A pair with \
         the board wins, or else the higher card.",
        Seats::Both,
        board,
    )
};

/// The moves that each of the three buttons can stand for.
const BUTTONS: [&[Move]; 3] =
    [&[Move::Fold], &[Move::Check, Move::Call], &[Move::Bet, Move::Raise]];

fn board(playback: Playback, person: Option<Person>) -> AnyView {
    poker::board(playback, person, hand_view)
}

fn hand_view(playback: Playback, round: usize) -> Option<HandView> {
    playback.read(|table: &Table, _| {
        let (hand, agent) = table.hands().nth(round)?;
        // A player's move stays on the table until the player has moved again.
        let player = |seat| PlayerView {
            card: hand.card(seat).to_string(),
            stake: hand.stake(seat),
            said: hand.moves().filter(|it| it.1 == seat).last().map(|(.., made)| made.verb()),
            has_folded: hand.folded() == Some(seat),
        };
        let faces_bet = hand.legal().contains(&Move::Fold);
        let button = |moves: &[Move]| {
            let made = if faces_bet { moves[moves.len() - 1] } else { moves[0] };
            (made.verb(), hand.legal().iter().position(|&legal| legal == made))
        };
        Some(HandView {
            agent: player(agent),
            opponent: player(agent.other()),
            has_board: true,
            board: hand.board().map(|card| card.to_string()),
            payoff: hand.payoff(agent),
            buttons: BUTTONS.map(button).into(),
        })
    })
}
