//! Reads and writes one level in XSB, the usual text format of Sokoban levels.

use super::{
    level::{Cell, Cells, Direction, MOVES, Position, Room, SIDE},
    rows::SYMBOLS,
    shortest::{Shortest, shortest},
};

/// The most boxes in a level from a file.
const MAX_BOXES: usize = 4;

/// The rows of the level, including its outer walls.
pub(super) fn write(room: &Room, position: Position) -> Vec<String> {
    let symbol = |cell: Cell| match (room.floor.has(cell), room.goals.has(cell)) {
        (false, _) => '#',
        (_, goal) if position.player == cell => ['@', '+'][usize::from(goal)],
        (_, goal) if position.boxes.has(cell) => ['$', '*'][usize::from(goal)],
        (_, goal) => [' ', '.'][usize::from(goal)],
    };
    let row = |row| {
        format!("#{}#", String::from_iter((0..room.width).map(|at| symbol(Cell::new(at, row)))))
    };
    let edge = "#".repeat(room.width + 2);
    [edge.clone()].into_iter().chain((0..room.height).map(row)).chain([edge]).collect()
}

/// The reason why a level cannot be played.
pub(super) struct Flaw {
    /// The reason in words that fit every level with this kind of flaw.
    pub kind: String,
    /// The reason in words that tell this level's author what to change.
    pub detail: String,
}

fn too_large(detail: String) -> Flaw {
    let most = SIDE + 2;
    let kind = format!("larger than {most} by {most}, or with more than {MAX_BOXES} boxes");
    Flaw { kind, detail: format!("it is too large: {detail}") }
}

fn malformed(detail: impl Into<String>) -> Flaw {
    let kind = "with an unknown symbol, a gap in the wall, or the wrong number of pieces".into();
    Flaw { kind, detail: detail.into() }
}

fn unsolvable(detail: impl Into<String>) -> Flaw {
    Flaw { kind: format!("with no solution in an episode's {MOVES} moves"), detail: detail.into() }
}

/// Reads a level from its rows. Returns the room, the start and the length of a shortest solution.
pub(super) fn read(rows: &[String]) -> Result<(Room, Position, usize), Flaw> {
    let rows: Vec<Vec<char>> = rows.iter().map(|row| row.chars().collect()).collect();
    let symbols = || {
        let cells = rows.iter().enumerate();
        cells.flat_map(|(y, row)| row.iter().enumerate().map(move |(x, &symbol)| ([x, y], symbol)))
    };
    let places = |wanted: &str| -> Vec<[usize; 2]> {
        symbols().filter(|(_, symbol)| wanted.contains(*symbol)).map(|(place, _)| place).collect()
    };
    if let Some(([x, y], symbol)) = symbols().find(|(_, symbol)| !SYMBOLS.contains(*symbol)) {
        let (row, column) = (y + 1, x + 1);
        return Err(malformed(match symbol {
            '0'..='9' | '(' | ')' => format!("row {row} is not valid run-length encoding"),
            _ => format!("row {row}, column {column} has {symbol:?}; use # @ + $ * . or a space"),
        }));
    }
    let left =
        symbols().filter(|(_, symbol)| *symbol != ' ').map(|([x, _], _)| x).min().unwrap_or(0);
    let (width, height) = (rows.iter().map(Vec::len).max().unwrap_or(0) - left, rows.len());
    if width.max(height) > SIDE + 2 {
        let most = SIDE + 2;
        return Err(too_large(format!("{width} by {height}, and the limit is {most} by {most}")));
    }
    let (players, boxes, goals) = (places("@+"), places("$*"), places(".*+"));
    match (players.len(), boxes.len(), goals.len()) {
        (count, ..) if count != 1 => {
            return Err(malformed(format!("it has {count} players (@), not 1")));
        }
        (_, 0, _) => return Err(malformed("it has no box ($)")),
        (_, boxes, goals) if boxes != goals => {
            return Err(malformed(format!(
                "boxes ($) and goals (.) differ in number: {boxes} and {goals}"
            )));
        }
        (_, boxes, _) if boxes > MAX_BOXES => {
            return Err(too_large(format!("{boxes} boxes, and the limit is {MAX_BOXES}")));
        }
        _ => {}
    }

    // The floor is whatever the player could walk to, were there no boxes.
    let cell = |[x, y]: [usize; 2]| {
        let is_inside = x > left && x + 1 < left + width && y > 0 && y + 1 < height;
        (is_inside && x < rows[y].len()).then(|| Cell::new(x - left - 1, y - 1))
    };
    let (mut floor, mut queue) = (Cells::default(), players.clone());
    while let Some([x, y]) = queue.pop() {
        let here = cell([x, y]).ok_or_else(|| malformed("its wall has a gap"))?;
        if !floor.has(here) {
            floor = floor.toggled(here);
            let around = [[x - 1, y], [x + 1, y], [x, y - 1], [x, y + 1]];
            queue.extend(around.into_iter().filter(|&[x, y]| rows[y].get(x) != Some(&'#')));
        }
    }
    let on_floor = |places: &[[usize; 2]]| -> Cells {
        places.iter().filter_map(|&place| cell(place)).filter(|&cell| floor.has(cell)).collect()
    };
    // A box on a goal may be out of reach, as decoration. Any other box or goal must be reachable.
    let loose = places("$.");
    if on_floor(&loose).count() < loose.len() {
        return Err(unsolvable("it is unsolvable: a box or a goal is walled off from the player"));
    }
    let room = Room::new([width - 2, height - 2], floor, on_floor(&goals));
    let player = cell(players[0]).expect("the floor starts there");
    let start = Position { player, boxes: on_floor(&boxes) };
    if start.boxes == room.goals {
        return Err(Flaw { kind: "solved already".into(), detail: "it is solved already".into() });
    }
    Err(unsolvable(match shortest(&room, start) {
        Shortest::Moves(length @ ..=MOVES) => return Ok((room, start, length)),
        Shortest::Moves(length) => {
            format!("it is too long: it needs {length} moves, and an episode has {MOVES}")
        }
        Shortest::OverAnEpisode => format!("it is unsolvable in an episode's {MOVES} moves"),
        Shortest::Never if Direction::ALL.iter().all(|&way| room.step(start, way).is_none()) => {
            "it is unsolvable: the player cannot move".into()
        }
        Shortest::Never => "it is unsolvable: no moves get every box onto a goal".into(),
    }))
}
