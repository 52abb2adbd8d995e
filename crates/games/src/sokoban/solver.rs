//! Breadth-first search, and levels made by playing backwards.

use std::collections::HashSet;

use mage_core::Rng;

use super::{
    MOVES,
    level::{Cell, Cells, Direction, Position, Room},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    /// The length of a shortest way, and its first move.
    Found(usize, Direction),
    Impossible,
    /// There is no way of at most [`MOVES`] moves, and the search gave up beyond that.
    TooLong,
}

/// Beyond [`MOVES`] moves the search only chooses the words of a refusal. It looks at this many positions.
const PATIENCE: usize = 200_000;

/// Levels that need fewer moves are thrown away: random play solves too many of them.
const SHORTEST: usize = 9;

/// The shortest way to have `wanted` boxes on goals, of those that start with one of `firsts`.
pub(super) fn search(room: &Room, start: Position, firsts: &[Direction], wanted: usize) -> Search {
    let mut seen = HashSet::from([start]);
    let mut frontier: Vec<(Position, Option<Direction>)> = vec![(start, None)];
    for length in 1.. {
        let mut further = Vec::new();
        for (position, first) in frontier {
            for &direction in if first.is_some() { &Direction::ALL[..] } else { firsts } {
                let next = room.step(position, direction).filter(|&next| !room.is_dead_end(next));
                let Some(next) = next.filter(|&next| seen.insert(next)) else { continue };
                if room.boxes_home(next) >= wanted {
                    return Search::Found(length, first.unwrap_or(direction));
                }
                further.push((next, first.or(Some(direction))));
            }
        }
        if further.is_empty() {
            return Search::Impossible;
        }
        if length >= MOVES && seen.len() > PATIENCE {
            break;
        }
        frontier = further;
    }
    Search::TooLong
}

pub(super) fn solve(room: &Room, start: Position) -> Search {
    search(room, start, &Direction::ALL, start.boxes.count())
}

/// A square room with `side` cells inside its walls, in which no box starts on a goal, and the
/// length of its shortest solution.
pub(super) fn generate(rng: &mut Rng, side: usize, boxes: usize) -> (Room, Position, usize) {
    loop {
        let mut cells: Vec<Cell> =
            (0..side * side).map(|at| Cell::new(at % side, at / side)).collect();
        rng.shuffle(&mut cells);
        cells.truncate(cells.len() - rng.below(side * side / 4 + 1));
        let goals: Cells = cells[1..=boxes].iter().copied().collect();
        let room = Room::new([side; 2], cells.iter().copied().collect(), goals);

        let (mut position, mut start) = (Position { player: cells[0], boxes: goals }, None);
        for _ in 0..4 * side * side {
            let direction = rng.pick(&Direction::ALL);
            let to = room.next(position.player, direction);
            let Some(to) = to.filter(|&cell| !position.boxes.has(cell)) else { continue };
            let behind = room.next(position.player, direction.opposite());
            if let Some(pulled) = behind.filter(|&cell| position.boxes.has(cell)) {
                position.boxes = position.boxes.toggled(pulled).toggled(position.player);
            }
            position.player = to;
            start = Some(position).filter(|&now| room.boxes_home(now) == 0).or(start);
        }
        if let Some(start) = start
            && let Search::Found(length @ SHORTEST..=MOVES, _) = solve(&room, start)
        {
            return (room, start, length);
        }
    }
}
