//! Kuhn poker's card table, and the ledger of an episode's hands.

use leptos::prelude::*;
use mage_core::{MoveRecord, Seat, Seats};
use mage_games::kuhn::{Card, Hand, Kuhn, Move, Table};
use mage_report::signed;

use super::game_view::{GameView, Person};
use crate::{
    format::{percent, reward_class},
    playback::{Next, Playback},
};

pub const VIEW: GameView = GameView {
    game: &Kuhn,
    rules: "Poker with three cards: J, Q and K. You each put in a chip and get one card, then may \
            bet one more. The higher card wins, unless someone folds. Keep to a habit, such as \
            always betting, and see whether the agent notices.",
    seats: Seats::Both,
    sample_opponent: include_str!("../../samples/opponents/kuhn.toml"),
    sliders: &[
        (Some("bet"), "j", "Bets with J"),
        (Some("bet"), "q", "Bets with Q"),
        (Some("bet"), "k", "Bets with K"),
        (Some("call"), "j", "Calls with J"),
        (Some("call"), "q", "Calls with Q"),
        (Some("call"), "k", "Calls with K"),
    ],
    board,
    studies: &["kuhn", "kuhn-aids", "two-games"],
    paper: &[("Wins with MAGE, which it calls the ceiling", "65.6%")],
};

fn board(playback: Playback, person: Option<Person>) -> AnyView {
    let dealt = move |round| playback.read(|table: &Table, _| table.hands().nth(round));
    let shown =
        Memo::new(move |_| dealt(playback.shown.get().round).expect("the cursor is on a hand"));
    let other = if person.is_some() { "You" } else { "Opponent" };

    let agent = move || {
        let (hand, seat) = shown.get();
        let at_showdown = hand.payoff(seat).is_some() && hand.folded().is_none();
        player("Agent", hand, seat, person.is_none() || at_showdown)
    };
    let opponent = move || shown.with(|&(hand, seat)| player(other, hand, seat.other(), true));
    let pot = move || {
        let (hand, seat) = shown.get();
        match hand.payoff(seat) {
            None => format!("Hand {} of {}", playback.shown.get().round + 1, playback.rules.hands),
            Some(chips) if chips > 0 => format!("The agent wins {chips}"),
            Some(chips) if person.is_some() => format!("You win {}", -chips),
            Some(chips) => format!("The opponent wins {}", -chips),
        }
    };
    let rows = (0..playback.rules.hands).map(|round| ledger_row(playback, round, person.is_none()));
    view! {
        <div class="felt cards">
            <div class="seat agent">{agent}</div>
            <p class="pot" role=person.map(|_| "status")>{pot}</p>
            <div class="seat other">{opponent}</div>
            {person.map(|person| buttons(playback, shown, person))}
        </div>
        <div class="details">
            <table class="ledger">
                <thead>
                    <tr>
                        <th>"Hand"</th>
                        <th>"Agent"</th>
                        <th>{other}</th>
                        <th>"The agent’s odds"</th>
                        <th>"It won"</th>
                    </tr>
                </thead>
                <tbody>{rows.collect_view()}</tbody>
            </table>
            {person.map(|_| view! {
                <p class="hint">"Its odds would give its card away, so they appear after the hand."</p>
            })}
        </div>
    }
    .into_any()
}

fn player(name: &'static str, hand: Hand, seat: Seat, face_up: bool) -> AnyView {
    let said = hand.moves().filter(|&(by, _)| by == seat).last().map(|(_, made)| made.verb());
    let face = face_up.then(|| hand.card(seat).to_string());
    let label = format!("{name}: {}", face.as_deref().unwrap_or("a hidden card"));
    let stake = hand.stake(seat);
    view! {
        <span class="name">{name}</span>
        <span class="card" class:down=!face_up class:folded=hand.folded() == Some(seat) role="img" aria-label=label>
            {face}
        </span>
        <span class="stake" role="img" aria-label=format!("{stake} in the pot")>
            {(0..stake).map(|_| view! { <i class="chip" /> }).collect_view()}
        </span>
        <span class="said">{said}</span>
    }
    .into_any()
}

/// The two moves that are open after those in `before`, in the order of the legal moves.
fn choices(mut before: impl Iterator<Item = (Seat, Move)>) -> [Move; 2] {
    let faces_bet = before.any(|(_, made)| made == Move::Bet);
    if faces_bet { [Move::Fold, Move::Call] } else { [Move::Check, Move::Bet] }
}

/// The person's two buttons. They stay in place between turns, so that they keep the focus.
fn buttons(playback: Playback, shown: Memo<(Hand, Seat)>, person: Person) -> AnyView {
    let waiting = move || playback.next() != Next::OpponentMove;
    let button = move |action: usize| {
        let verb = move || {
            let (hand, agent) = shown.get();
            choices(hand.moves().filter(|&(by, _)| by == agent))[action].verb()
        };
        view! {
            <button class="move" aria-disabled=move || waiting().to_string() on:click=move |_| person.run(action)>
                {verb}
            </button>
        }
    };
    view! { <div class="moves">{[0, 1].map(button)}</div> }.into_any()
}

fn ledger_row(playback: Playback, round: usize, spectator: bool) -> AnyView {
    let row = Memo::new(move |_| {
        playback.read(|table: &Table, record| {
            let (hand, seat) =
                table.hands().nth(round).filter(|_| round <= playback.shown.get().round)?;
            let moves: Vec<_> =
                record.moves.iter().filter(|made| made.round == round).cloned().collect();
            Some((hand, seat, moves))
        })
    });
    let cells = move || {
        let Some((hand, seat, moves)) = row.get() else {
            return view! { <td colspan="4" /> }.into_any();
        };
        let chips = hand.payoff(seat).map(f64::from);
        let open = spectator || chips.is_some();
        let made = hand.moves().enumerate().filter(|(_, (by, _))| *by == seat).zip(&moves);
        let bars =
            made.map(|((at, _), record)| probabilities(choices(hand.moves().take(at)), record));
        view! {
            <td>{small_card(open.then(|| hand.card(seat)))}</td>
            <td>{small_card(Some(hand.card(seat.other())))}</td>
            <td><div class="decisions">{open.then(|| bars.collect_view())}</div></td>
            <td class=chips.map(reward_class)>{chips.map(|chips| signed(chips, 0))}</td>
        }
        .into_any()
    };
    view! { <tr><th scope="row">{round + 1}</th>{cells}</tr> }.into_any()
}

fn small_card(card: Option<Card>) -> AnyView {
    let face = card.map_or("?".into(), |card| card.to_string());
    view! { <span class="pip">{face}</span> }.into_any()
}

/// A bar with the move that was sampled and its probability.
fn probabilities(choices: [Move; 2], record: &MoveRecord) -> AnyView {
    // In an imported transcript, a script's moves have no probabilities.
    if record.probabilities.is_empty() {
        return choices[record.action].verb().into_any();
    }
    let both =
        [0, 1].map(|at| format!("{} {}", choices[at].verb(), percent(record.probabilities[at])));
    let width = format!("{:.1}%", 100.0 * record.probabilities[record.action]);
    view! {
        <span class="odds" title=both.join(", ")>
            <i style:width=width />
            <span>{both[record.action].clone()}</span>
        </span>
    }
    .into_any()
}
