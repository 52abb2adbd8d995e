//! The scripted warm-start player. It reports truthfully and usually sees a win or a block in one,
//! but it knows no opening and no fork, and half forgets that a line which won is worth repeating.

use mage_core::{Rng, Seat};

use super::{
    board::{Board, Cell},
    note::{Facts, Note},
};

/// The chance of taking a win in one, and of blocking one.
const SEES: f64 = 0.9;
/// The chance that any other move comes from the plan and is not random.
const FOLLOWS: f64 = 0.85;
/// The chance of planning the same line again after a loss, a draw and a win. Otherwise the plan
/// is random.
const REPEATS: [f64; 3] = [0.2, 0.3, 0.6];

/// `made` counts the player's own moves so far.
pub(super) fn choose(board: Board, made: usize, notes: &[&str], rng: &mut Rng) -> Cell {
    let me = board.to_move();
    let plan = notes.last().and_then(|text| Note::parse(text)).map(|note| note.plan);
    let planned = plan.and_then(|plan| plan.get(made).copied());
    let rules: [(f64, Vec<Cell>); 3] = [
        (SEES, board.wins_in_one(me).collect()),
        (SEES, board.wins_in_one(me.other()).collect()),
        (FOLLOWS, board.free().filter(|&cell| Some(cell) == planned).collect()),
    ];
    let rule = rules.into_iter().find(|(chance, cells)| !cells.is_empty() && rng.chance(*chance));
    rng.pick(&rule.map_or_else(|| board.free().collect(), |(_, cells)| cells))
}

pub(super) fn reflect(facts: Facts, mine: &[Cell], seat: Seat, rng: &mut Rng) -> Note {
    let repeats = rng.chance(REPEATS[(facts.score + 1) as usize]);
    let mut plan = if repeats { mine.to_vec() } else { Vec::new() };
    let their_opening = (seat == Seat::Second).then_some(facts.theirs[0]);
    let mut others = Cell::ALL.to_vec();
    others.retain(|&cell| !plan.contains(&cell) && Some(cell) != their_opening);
    rng.shuffle(&mut others);
    plan.extend(others);
    plan.truncate(3);
    Note { taste: facts.theirs[0].steps_from_centre(), lesson: facts.score, plan, facts }
}
