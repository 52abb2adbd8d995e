//! Solves levels by breadth-first search, and generates them by playing backwards from the goal.

use std::collections::HashSet;

use mage_core::Rng;

use super::level::{Cell, Cells, Direction, MOVES, Position, Room};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    /// The length of a shortest solution, and its first move.
    Found(usize, Direction),
    Impossible,
    /// No solution has at most [`MOVES`] moves, and the search for a longer one gave up.
    TooLong,
}

/// No episode has time for a solution of more than [`MOVES`] moves, so the search for one gives up
/// after this many positions.
const MAX_POSITIONS: usize = 200_000;

/// A generated level needs at least this many moves, because random play solves too many shorter
/// ones.
const MIN_SOLUTION: usize = 9;

/// Finds the shortest sequence of moves that begins with one of `firsts` and puts `wanted` boxes on
/// goals.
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
        if length >= MOVES && seen.len() > MAX_POSITIONS {
            break;
        }
        frontier = further;
    }
    Search::TooLong
}

fn solve(room: &Room, start: Position) -> Search {
    search(room, start, &Direction::ALL, start.boxes.count())
}

/// Generates a square level with `side` cells along each wall, in which no box starts on a goal.
/// Returns the room, the start and the length of a shortest solution.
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
            && let Search::Found(length @ MIN_SOLUTION..=MOVES, _) = solve(&room, start)
        {
            return (room, start, length);
        }
    }
}
