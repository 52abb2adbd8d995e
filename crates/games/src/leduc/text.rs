//! The words for a hand, as the agent reads them and as a person in the other seat does.

use mage_core::Seat;

use super::rules::{Card, Decision, Hand, Move, Node};

pub(super) fn say(made: Move) -> String {
    format!(" I {}.", made.verb())
}

/// The clause before a move. It names the cards again, since a plan's rules match on it alone.
pub(super) fn describe(node: Node, card: Card) -> String {
    let (start, cards) = match node.board() {
        None => ('\n', card.to_string()),
        Some(board) => (' ', format!("{card} on a {board} board")),
    };
    match node.decision {
        Decision::Open => format!("{start}I hold {cards} and go first."),
        Decision::AfterCheck => format!("{start}I hold {cards} and they check."),
        Decision::AfterBet => format!("{start}I hold {cards} and they bet."),
        Decision::AfterCheckAndBet => format!(" They bet into my {cards}."),
        Decision::AfterRaise | Decision::AfterCheckRaise => format!(" They raise my {cards}."),
    }
}

/// What the agent's opponent did in a finished hand: its boldest move in each round, and who folded.
/// Its card is named only at a showdown.
pub(super) fn summary(hand: &Hand, agent: Seat) -> String {
    let boldest = |round| {
        let theirs = hand.moves().filter(|&(when, by, _)| when == round && by != agent);
        let made = theirs.map(|(_, _, made)| made).max().expect("both players move in a round");
        ["folded", "checked", "called", "bet", "raised"][made as usize]
    };
    let &(last, _) = hand.steps().last().expect("the hand is over");
    let (card, latest) = (hand.card(agent.other()), boldest(last.round()));
    let ending = match hand.folded() {
        Some(by) if by == agent => format!("{latest} and I folded"),
        Some(_) if last.decision.bets() == 1 => "folded to a bet".into(),
        Some(_) => "folded to a raise".into(),
        None if hand.board() == Some(card) => format!("{latest} with a pair"),
        None => format!("{latest} with {card}"),
    };
    match last.round() {
        0 => format!("\nThey {ending}."),
        _ => format!("\nThey {} and then {ending}.", boldest(0)),
    }
}

/// The sentence in which `who` wins these chips.
pub(super) fn result(who: &str, chips: i32) -> String {
    match chips {
        0 => " The pot is split.".into(),
        1.. => format!(" {who} win {chips}."),
        _ => format!(" {who} lose {}.", -chips),
    }
}

/// The lines that a person who faces the agent has seen of the hand with this number.
pub(super) fn opponent_lines(number: usize, hand: &Hand, agent: Seat) -> Vec<String> {
    let of_round = |round| {
        let moves = hand.moves().filter(move |&(when, by, _)| when == round && by == agent);
        moves.map(|(_, _, made)| format!("  The agent {}s.", made.verb()))
    };
    let mut lines = vec![format!("Hand {number}: you hold {}.", hand.card(agent.other()))];
    lines.extend(of_round(0));
    if let Some((board, &(node, _))) = hand.board().zip(hand.steps().last()) {
        let stake = node.stake(if node.round() == 0 { node.decision.bets() } else { 0 });
        lines.push(format!("  The board is {board}, and the pot is {}.", 2 * stake));
    }
    lines.extend(of_round(1));
    if let Some(chips) = hand.payoff(agent.other()) {
        let shown = hand.folded().is_none().then(|| format!(" It shows {}.", hand.card(agent)));
        lines.push(format!(" {}{}", shown.unwrap_or_default(), result("You", chips)));
    }
    lines
}
