//! Reads and writes XSB, the usual text format of Sokoban levels. A file holds one level or a
//! collection.

use mage_core::InputError;

use super::{
    level::{Cell, Cells, Direction, MOVES, Position, Room, SIDE},
    solver::{Search, solve},
};
use crate::opponent_file::MAX_FILE_BYTES;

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

/// Reads each level, with the length of its shortest solution. If any level cannot be played, the
/// whole file is refused.
pub(super) fn read(name: &str, text: &str) -> Result<Vec<(Room, Position, usize)>, InputError> {
    if text.len() > MAX_FILE_BYTES {
        return Err(InputError(format!("{name}: a level file is at most {MAX_FILE_BYTES} bytes")));
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let mut lines: Vec<(usize, &str)> = (1..).zip(text.lines()).collect();
    // Text that was pasted, or converted twice, can have a blank line after every line.
    if lines.iter().skip(1).step_by(2).all(|(_, line)| line.is_empty()) {
        lines = lines.into_iter().step_by(2).collect();
    }
    let lines: Vec<_> = lines.into_iter().map(|(number, line)| (number, row(line))).collect();
    let mut levels = Vec::new();
    for block in lines.split(|(_, row)| row.is_none()).filter(|block| !block.is_empty()) {
        let rows: Vec<&[char]> = block.iter().filter_map(|(_, row)| row.as_deref()).collect();
        // A line of hashes that underlines a title is not a level.
        if rows.len() < 3 && rows.concat().iter().all(|&symbol| matches!(symbol, '#' | ' ')) {
            continue;
        }
        let (number, line) = (levels.len() + 1, block[0].0);
        let blame = |cause| InputError(format!("{name}, line {line}, level {number}: {cause}"));
        levels.push(level(&rows).map_err(blame)?);
    }
    if levels.is_empty() {
        return Err(InputError(format!(
            "{name}: no level found. A level is rows of # (wall), @ (player), $ (box), . (goal), \
             * (box on goal), + (player on goal) and spaces"
        )));
    }
    Ok(levels)
}

/// The cells of a line, with spaces for floor. It is `None` for a title, a comment or a blank line.
fn row(line: &str) -> Option<Vec<char>> {
    let line = line.split(';').next()?.replace('\t', "        ").replace(['-', '_', '\u{a0}'], " ");
    let symbols = line.trim();
    // A line with walls at both ends is a row even if it has a wrong character or two, so that the
    // error can name them. With more, it is a title between hashes.
    let is_walled = symbols.starts_with(['#', '*']) && symbols.ends_with(['#', '*']);
    let strange = symbols.chars().filter(|&symbol| !"#@+$*. ".contains(symbol)).count();
    let is_row = if strange == 0 { symbols.contains('#') } else { is_walled && strange < 3 };
    is_row.then(|| line.trim_end().chars().collect())
}

fn level(rows: &[&[char]]) -> Result<(Room, Position, usize), String> {
    let symbols = || {
        let cells = rows.iter().enumerate();
        cells.flat_map(|(y, row)| row.iter().enumerate().map(move |(x, &symbol)| ([x, y], symbol)))
    };
    let places = |wanted: &str| -> Vec<[usize; 2]> {
        symbols().filter(|(_, symbol)| wanted.contains(*symbol)).map(|(place, _)| place).collect()
    };
    if let Some(([x, y], symbol)) = symbols().find(|(_, symbol)| !"#@+$*. ".contains(*symbol)) {
        let (row, column) = (y + 1, x + 1);
        return Err(format!(
            "row {row}, column {column} has {symbol:?}; use # @ + $ * . or a space"
        ));
    }
    let left =
        symbols().filter(|(_, symbol)| *symbol != ' ').map(|([x, _], _)| x).min().unwrap_or(0);
    let (width, height) = (rows.iter().map(|row| row.len() - left).max().unwrap_or(0), rows.len());
    if width.max(height) > SIDE + 2 {
        let most = SIDE + 2;
        return Err(format!(
            "it is too large: {width} by {height}, and the limit is {most} by {most}"
        ));
    }
    let (players, boxes, goals) = (places("@+"), places("$*"), places(".*+"));
    match (players.len(), boxes.len(), goals.len()) {
        (count, ..) if count != 1 => return Err(format!("it has {count} players (@), not 1")),
        (_, 0, _) => return Err("it has no box ($)".into()),
        (_, boxes, goals) if boxes != goals => {
            return Err(format!("boxes ($) and goals (.) differ in number: {boxes} and {goals}"));
        }
        (_, boxes, _) if boxes > MAX_BOXES => {
            return Err(format!("it is too large: {boxes} boxes, and the limit is {MAX_BOXES}"));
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
        let here = cell([x, y]).ok_or("its wall has a gap")?;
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
        return Err("it is unsolvable: a box or a goal is walled off from the player".into());
    }
    let room = Room::new([width - 2, height - 2], floor, on_floor(&goals));
    let player = cell(players[0]).expect("the floor starts there");
    let start = Position { player, boxes: on_floor(&boxes) };
    if start.boxes == room.goals {
        return Err("it is solved already".into());
    }
    match solve(&room, start) {
        Search::Found(length @ ..=MOVES, _) => Ok((room, start, length)),
        Search::Found(length, _) => {
            Err(format!("it is too long: it needs {length} moves, and an episode has {MOVES}"))
        }
        Search::TooLong => Err(format!("it is unsolvable in an episode's {MOVES} moves")),
        Search::Impossible if Direction::ALL.iter().all(|&way| room.step(start, way).is_none()) => {
            Err("it is unsolvable: the player cannot move".into())
        }
        Search::Impossible => Err("it is unsolvable: no moves get every box onto a goal".into()),
    }
}
