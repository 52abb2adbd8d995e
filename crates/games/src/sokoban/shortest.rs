//! Finds the length of a level's shortest solution by A* search, which is quick enough to check a
//! large collection.

use std::collections::HashSet;

use super::level::{Cell, Cells, Direction, MOVES, Position, Room, SIDE};

/// Once no solution fits in an episode, the search only decides how that is worded. It then gives up
/// if it has seen this many positions.
const MAX_POSITIONS: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shortest {
    Moves(usize),
    /// No solution has at most [`MOVES`] moves, and the search for a longer one gave up.
    OverAnEpisode,
    /// The level has no solution.
    Never,
}

/// The number of steps from one cell to each cell that can be reached from it.
type Distances = [Option<u8>; SIDE * SIDE];

fn distances(from: Cell, step: impl Fn(Cell, Direction) -> Option<Cell>) -> Distances {
    let (mut distances, mut frontier, mut steps) = ([None; SIDE * SIDE], Cells(1 << from.0), 0);
    while frontier.count() > 0 {
        frontier.iter().for_each(|cell| distances[usize::from(cell.0)] = Some(steps));
        let around = frontier.iter().flat_map(|cell| Direction::ALL.map(|way| step(cell, way)));
        frontier =
            around.flatten().filter(|cell| distances[usize::from(cell.0)].is_none()).collect();
        steps += 1;
    }
    distances
}

/// The fewest pushes that give each box a goal of its own, if no box were in another's way. `goals`
/// has the pushes to each goal, and `taken` has a bit for each goal that is not free.
fn fewest_pushes(goals: &[Distances], boxes: Cells, taken: u64) -> Option<usize> {
    let Some(first) = boxes.iter().next() else { return Some(0) };
    let with_goal = |goal: usize| {
        let pushes = usize::from(goals[goal][usize::from(first.0)]?);
        Some(pushes + fewest_pushes(goals, boxes.toggled(first), taken | 1 << goal)?)
    };
    (0..goals.len()).filter(|goal| taken >> goal & 1 == 0).filter_map(with_goal).min()
}

/// The search is guided by a lower bound on the moves that are left: the walk to the nearest box, and
/// the [fewest pushes](fewest_pushes). A move lowers that bound by at most 1, so each position is
/// first taken up at its true distance from the start.
pub(super) fn shortest(room: &Room, start: Position) -> Shortest {
    let pull = |cell, way| room.next(cell, way).filter(|&to| room.next(to, way).is_some());
    let goals: Vec<_> = room.goals.iter().map(|goal| distances(goal, pull)).collect();
    let walks: Vec<_> = (0..SIDE * SIDE)
        .map(|at| distances(Cell(at as u8), |cell, way| room.next(cell, way)))
        .collect();
    let walk = |Position { player, boxes }| {
        let to_boxes =
            boxes.iter().filter_map(|it| walks[usize::from(player.0)][usize::from(it.0)]);
        to_boxes.min().map_or(0, |steps| usize::from(steps) - 1)
    };

    let Some(pushes) = fewest_pushes(&goals, start.boxes, 0) else { return Shortest::Never };
    // For each bound on a solution's length, the positions with their moves made and pushes left.
    let mut open = vec![vec![(start, 0, pushes)]];
    let (mut seen, mut bound) = (HashSet::new(), 0);
    while bound < open.len() {
        if bound > MOVES && seen.len() > MAX_POSITIONS {
            return Shortest::OverAnEpisode;
        }
        let Some((position, moves, pushes)) = open[bound].pop() else {
            bound += 1;
            continue;
        };
        if pushes == 0 {
            return Shortest::Moves(moves);
        }
        if !seen.insert(position) {
            continue;
        }
        for next in Direction::ALL.into_iter().filter_map(|way| room.step(position, way)) {
            let pushes = match next.boxes == position.boxes {
                true => Some(pushes),
                false if room.is_dead_end(next) => None,
                false => fewest_pushes(&goals, next.boxes, 0),
            };
            let Some(pushes) = pushes else { continue };
            let length = moves + 1 + walk(next) + pushes;
            open.resize_with(open.len().max(length + 1), Vec::new);
            open[length].push((next, moves + 1, pushes));
        }
    }
    Shortest::Never
}
