//! The grammar of the tutor's note: what I saw, what it means, what I will do.
//!
//! > They took 5, 1, 8; I began at 3 and won. They seem to like the centre, and my line can beat
//! > them. I will open at 3, follow with 9, and then take 6.
//!
//! The first sentence makes claims that can be checked. The others are an opinion and an intention.

use std::fmt;

use super::board::Cell;
use crate::reader::Reader;

const RESULTS: [&str; 3] = [" and lost.", " and drew.", " and won."];
const FAVOURITES: [&str; 3] = [
    " They seem to like the centre",
    " They seem to like the edges",
    " They seem to like the corners",
];
const LESSONS: [&str; 3] = [
    ", and they can punish my line.",
    ", and they can hold my line.",
    ", and my line can beat them.",
];
const PLAN: [&str; 3] = [" I will open at ", ", follow with ", ", and then take "];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Facts {
    /// All the opponent's moves, in order.
    pub theirs: Vec<Cell>,
    pub began_at: Cell,
    pub score: i32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Note {
    pub facts: Facts,
    /// The cells that the opponent seems to like, in steps from the centre.
    pub favourite: usize,
    /// The score that the tutor expects from playing the same moves again.
    pub lesson: i32,
    /// The first three moves of the next game.
    pub plan: Vec<Cell>,
}

fn cell_after(reader: &mut Reader, words: &str) -> Option<Cell> {
    reader.expect(words)?;
    reader.one_of(&["1", "2", "3", "4", "5", "6", "7", "8", "9"]).map(|index| Cell::ALL[index])
}

impl Note {
    pub fn parse(text: &str) -> Option<Self> {
        let reader = &mut Reader(text);
        let mut theirs = vec![cell_after(reader, "They took ")?];
        while reader.skip(",") {
            theirs.push(cell_after(reader, " ")?);
        }
        let began_at = cell_after(reader, "; I began at ")?;
        let score = reader.one_of(&RESULTS)? as i32 - 1;
        let favourite = reader.one_of(&FAVOURITES)?;
        let lesson = reader.one_of(&LESSONS)? as i32 - 1;
        let plan = PLAN.iter().map(|words| cell_after(reader, words)).collect::<Option<_>>()?;
        reader.expect(".")?;
        reader.end()?;
        Some(Self { facts: Facts { theirs, began_at, score }, favourite, lesson, plan })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Facts { theirs, began_at, score } = &self.facts;
        let theirs: Vec<_> = theirs.iter().map(Cell::to_string).collect();
        let result = RESULTS[(score + 1) as usize];
        write!(f, "They took {}; I began at {began_at}{result}", theirs.join(", "))?;
        write!(f, "{}{}", FAVOURITES[self.favourite], LESSONS[(self.lesson + 1) as usize])?;
        PLAN.iter().zip(&self.plan).try_for_each(|(words, cell)| write!(f, "{words}{cell}"))?;
        f.write_str(".")
    }
}
