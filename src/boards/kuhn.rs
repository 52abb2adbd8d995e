//! Kuhn poker, at the poker table.

use leptos::prelude::*;
use mage_core::Seats;
use mage_games::kuhn::{Kuhn, Move, Table};

use super::{
    game_view::{GameView, Person},
    poker::{self, HandView, PlayerView},
};
use crate::playback::Playback;

pub const VIEW: GameView = GameView {
    sample_opponent: include_str!("../../samples/opponents/kuhn.toml"),
    sliders: &[
        (Some("bet"), "j", "Bets with J"),
        (Some("bet"), "q", "Bets with Q"),
        (Some("bet"), "k", "Bets with K"),
        (Some("call"), "j", "Calls with J"),
        (Some("call"), "q", "Calls with Q"),
        (Some("call"), "k", "Calls with K"),
    ],
    situation: |environment| environment.situation(),
    studies: &["kuhn", "kuhn-aids", "two-games"],
    paper: &[("Wins with MAGE, which it calls the ceiling", "65.6%")],
    ..GameView::new(
        &Kuhn,
        "Three cards: J, Q and K. You each put in a chip and get one card. Bet one more chip, or check to \
         pass. Facing a bet, call to match it or fold to give up. Otherwise the higher card wins. Keep \
         to a habit, and see whether the agent notices.",
        Seats::Both,
        board,
    )
};

fn board(playback: Playback, person: Option<Person>) -> AnyView {
    poker::board(playback, person, hand_view)
}

fn hand_view(playback: Playback, round: usize) -> Option<HandView> {
    let (hand, agent) = playback.read(|table: &Table, _| table.hands().nth(round))?;
    let player = |seat| PlayerView {
        card: hand.card(seat).to_string(),
        stake: hand.stake(seat),
        said: hand.moves().filter(|&(by, _)| by == seat).last().map(|(_, made)| made.verb()),
        has_folded: hand.folded() == Some(seat),
    };
    let faces_bet = hand.moves().any(|it| it == (agent, Move::Bet));
    let [meek, bold] = if faces_bet { [Move::Fold, Move::Call] } else { [Move::Check, Move::Bet] };
    Some(HandView {
        agent: player(agent),
        opponent: player(agent.other()),
        has_board: false,
        board: None,
        payoff: hand.payoff(agent),
        buttons: vec![(meek.verb(), Some(0)), (bold.verb(), Some(1))],
    })
}
