//! The scripted tutor. Its notes are true, and it usually sees a win or a block in one move. But it
//! knows no opening and no fork, and it often fails to repeat moves that won.

use mage_core::{Rng, Seat};

use super::{
    board::{Board, Cell},
    note::{Facts, Note},
};

/// The probability of taking a win in one move, and also of blocking one.
const TACTICS_SHARE: f64 = 0.9;
/// The probability that any other move follows the plan. Otherwise it is random.
const FOLLOWED_SHARE: f64 = 0.85;
/// The probability of planning the same moves again after a loss, a draw and a win. Otherwise the
/// plan is random.
const REPEAT_SHARES: [f64; 3] = [0.2, 0.3, 0.6];

/// Samples the tutor's move. `made` is the number of its own moves so far.
pub(super) fn choose(board: Board, made: usize, notes: &[&str], rng: &mut Rng) -> Cell {
    let me = board.to_move();
    let plan = notes.last().and_then(|text| Note::parse(text)).map(|note| note.plan);
    let planned = plan.and_then(|plan| plan.get(made).copied());
    let rules: [(f64, Vec<Cell>); 3] = [
        (TACTICS_SHARE, board.wins_in_one(me).collect()),
        (TACTICS_SHARE, board.wins_in_one(me.other()).collect()),
        (FOLLOWED_SHARE, board.free().filter(|&cell| Some(cell) == planned).collect()),
    ];
    let rule = rules.into_iter().find(|(chance, cells)| !cells.is_empty() && rng.chance(*chance));
    rng.pick(&rule.map_or_else(|| board.free().collect(), |(_, cells)| cells))
}

pub(super) fn reflect(facts: Facts, mine: &[Cell], seat: Seat, rng: &mut Rng) -> Note {
    let repeats = rng.chance(REPEAT_SHARES[(facts.score + 1) as usize]);
    let mut plan = if repeats { mine.to_vec() } else { Vec::new() };
    let their_opening = (seat == Seat::Second).then_some(facts.theirs[0]);
    let mut others = Cell::ALL.to_vec();
    others.retain(|&cell| !plan.contains(&cell) && Some(cell) != their_opening);
    rng.shuffle(&mut others);
    plan.extend(others);
    plan.truncate(3);
    Note { favourite: facts.theirs[0].steps_from_centre(), lesson: facts.score, plan, facts }
}
