//! A file of levels: those that can be played, and a report of the others.

use mage_core::InputError;

use super::{
    level::{Position, Room},
    rows::boards,
    xsb::{self, Flaw},
};

/// The size limit of a file of levels.
pub const MAX_COLLECTION_BYTES: usize = 1 << 20;

/// A report gives this many levels a line each. It lists any others by their kind of flaw.
const MAX_DETAILED: usize = 5;

/// A room, its start, and the length of a shortest solution.
type Level = (Room, Position, usize);

/// A level that cannot be played.
struct Skipped {
    /// The level's place in its file, counted from 1.
    number: usize,
    line: usize,
    flaw: Flaw,
}

impl Skipped {
    fn describe(&self) -> String {
        format!("line {}, level {}: {}", self.line, self.number, self.flaw.detail)
    }
}

fn check(name: &str, text: &str) -> Result<(Vec<Level>, Vec<Skipped>), InputError> {
    if text.len() > MAX_COLLECTION_BYTES {
        let limit = MAX_COLLECTION_BYTES;
        return Err(InputError(format!("{name}: a level file is at most {limit} bytes")));
    }
    let (mut levels, mut skipped) = (Vec::new(), Vec::new());
    for (number, board) in (1..).zip(boards(text)) {
        match xsb::read(&board.rows) {
            Ok(level) => levels.push(level),
            Err(flaw) => skipped.push(Skipped { number, line: board.line, flaw }),
        }
    }
    Ok((levels, skipped))
}

/// Reads the levels that can be played. It is an error if there are none.
pub(super) fn read(name: &str, text: &str) -> Result<Vec<Level>, InputError> {
    let (levels, skipped) = check(name, text)?;
    Err(InputError(match &skipped[..] {
        _ if !levels.is_empty() => return Ok(levels),
        [] => format!(
            "{name}: no level found. A level is rows of # (wall), @ (player), $ (box), . (goal), \
             * (box on goal), + (player on goal) and spaces"
        ),
        [only] => format!("{name}, {}", only.describe()),
        all => format!("{name}: none of its {} levels can be played:{}", all.len(), list(all)),
    }))
}

/// A warning that says which levels of a file are left out of play, and why. There is none if every
/// level is played, or if the game refuses the whole file.
pub fn skipped_levels(name: &str, text: &str) -> Option<String> {
    let (levels, skipped) = check(name, text).ok()?;
    let (count, total) = (skipped.len(), levels.len() + skipped.len());
    let verb = if count == 1 { "is" } else { "are" };
    (0 < count && count < total)
        .then(|| format!("{name}: {count} of {total} levels {verb} left out:{}", list(&skipped)))
}

/// Indented lines that name each of the levels, with its flaw.
fn list(skipped: &[Skipped]) -> String {
    let (detailed, others) = skipped.split_at(skipped.len().min(MAX_DETAILED));
    let mut lines: Vec<String> = detailed.iter().map(Skipped::describe).collect();
    let mut kinds: Vec<(&str, Vec<usize>)> = Vec::new();
    for Skipped { number, flaw, .. } in others {
        match kinds.iter_mut().find(|(kind, _)| *kind == flaw.kind) {
            Some((_, numbers)) => numbers.push(*number),
            None => kinds.push((&flaw.kind, vec![*number])),
        }
    }
    for (kind, numbers) in kinds {
        let noun = if numbers.len() == 1 { "level" } else { "levels" };
        lines.push(format!("{} more, {kind}: {noun} {}", numbers.len(), ranges(&numbers)));
    }
    lines.iter().flat_map(|line| ["\n  ", line]).collect()
}

/// Ascending numbers, written like `2-5, 9`.
fn ranges(numbers: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(", ")
}
