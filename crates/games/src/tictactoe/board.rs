//! The board and the rules.

use std::fmt;

use mage_core::Seat;

/// One of the nine cells. It prints as its number, 1 to 9.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell(u8);

impl Cell {
    /// The cells 1 to 9.
    pub const ALL: [Self; 9] =
        [Self(0), Self(1), Self(2), Self(3), Self(4), Self(5), Self(6), Self(7), Self(8)];

    pub(super) fn index(self) -> usize {
        self.0.into()
    }

    /// 0 for the centre, 1 for an edge, 2 for a corner.
    pub(super) fn steps_from_centre(self) -> usize {
        (self.index() / 3).abs_diff(1) + (self.index() % 3).abs_diff(1)
    }

    fn bit(self) -> u16 {
        1 << self.0
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.0 + 1).fmt(f)
    }
}

/// The eight winning lines, as bit masks. Each octal digit is one row.
const LINES: [u16; 8] = [0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124];

fn line_in(marks: u16) -> Option<u16> {
    LINES.into_iter().find(|&line| marks & line == line)
}

/// A position, held as a bit mask of the cells of each seat. The first seat plays X.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Board([u16; 2]);

impl Board {
    /// The seat that has taken `cell`, if either has.
    pub fn owner(self, cell: Cell) -> Option<Seat> {
        Seat::ALL.iter().copied().find(|&seat| self.0[seat as usize] & cell.bit() != 0)
    }

    /// The empty cells in order, which is also the order of the legal moves.
    pub fn free(self) -> impl Iterator<Item = Cell> {
        Cell::ALL.into_iter().filter(move |cell| (self.0[0] | self.0[1]) & cell.bit() == 0)
    }

    /// Whether `cell` is part of a completed line.
    pub fn is_in_winning_line(self, cell: Cell) -> bool {
        self.0.into_iter().filter_map(line_in).any(|line| line & cell.bit() != 0)
    }

    /// The board as three lines of text, with a number in each free cell.
    pub(super) fn grid(self) -> String {
        let mark = |cell: &Cell| match self.owner(*cell) {
            Some(seat) => ["  X", "  O"][seat as usize].to_owned(),
            None => format!("  {cell}"),
        };
        let rows: Vec<String> =
            Cell::ALL.chunks(3).map(|row| row.iter().map(mark).collect()).collect();
        rows.join("\n")
    }

    pub(super) fn to_move(self) -> Seat {
        if self.0[0].count_ones() == self.0[1].count_ones() { Seat::First } else { Seat::Second }
    }

    pub(super) fn after(mut self, cell: Cell) -> Self {
        self.0[self.to_move() as usize] |= cell.bit();
        self
    }

    /// +1, 0 or −1 for `seat`, once the game is over.
    pub(super) fn score(self, seat: Seat) -> Option<i32> {
        let has_line = |seat: Seat| i32::from(line_in(self.0[seat as usize]).is_some());
        let score = has_line(seat) - has_line(seat.other());
        (score != 0 || self.0[0] | self.0[1] == 0o777).then_some(score)
    }

    /// The cells that would complete a line for `seat`.
    pub(super) fn wins_in_one(self, seat: Seat) -> impl Iterator<Item = Cell> {
        self.free().filter(move |cell| line_in(self.0[seat as usize] | cell.bit()).is_some())
    }
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Cell::ALL.into_iter().try_for_each(|cell| {
            let gap = if matches!(cell.index(), 3 | 6) { "/" } else { "" };
            write!(f, "{gap}{}", self.owner(cell).map_or('.', |seat| ['X', 'O'][seat as usize]))
        })
    }
}
