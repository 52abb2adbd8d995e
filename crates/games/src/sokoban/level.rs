//! A room and its rules, as sets of cells.

/// The most cells along one side of a room, inside the outer walls.
pub const SIDE: usize = 8;
/// The most moves in an episode.
pub const MOVES: usize = 21;

/// A cell of a room.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cell(pub(super) u8);

impl Cell {
    /// The cell in this column and row, both counted from 0 at the top left.
    pub fn new(column: usize, row: usize) -> Self {
        Self((row * SIDE + column) as u8)
    }

    pub fn column(self) -> usize {
        usize::from(self.0) % SIDE
    }

    pub fn row(self) -> usize {
        usize::from(self.0) / SIDE
    }

    /// The cell's name, such as `b3`. Columns are lettered from the left, and rows are numbered
    /// from the top.
    pub fn name(self) -> String {
        [b'a' + self.column() as u8, b'1' + self.row() as u8].map(char::from).iter().collect()
    }

    pub(super) fn towards(self, direction: Direction) -> Option<Self> {
        let (across, down) = [(0, -1), (0, 1), (-1, 0), (1, 0)][direction as usize];
        let inside = |at: usize, by| at.checked_add_signed(by).filter(|&to| to < SIDE);
        Some(Self::new(inside(self.column(), across)?, inside(self.row(), down)?))
    }
}

/// A set of cells, as a bit mask.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cells(pub(super) u64);

impl Cells {
    pub fn has(self, cell: Cell) -> bool {
        self.0 >> cell.0 & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = Cell> {
        let rests = std::iter::successors(Some(self.0), |set| Some(set & set.wrapping_sub(1)));
        rests.take_while(|&set| set != 0).map(|set| Cell(set.trailing_zeros() as u8))
    }

    pub(super) fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    pub(super) fn toggled(self, cell: Cell) -> Self {
        Self(self.0 ^ 1 << cell.0)
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl FromIterator<Cell> for Cells {
    fn from_iter<I: IntoIterator<Item = Cell>>(cells: I) -> Self {
        Self(cells.into_iter().fold(0, |set, cell| set | 1 << cell.0))
    }
}

/// The direction of a move.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

impl Direction {
    pub const ALL: [Self; 4] = [Self::Up, Self::Down, Self::Left, Self::Right];

    pub fn name(self) -> &'static str {
        ["up", "down", "left", "right"][self as usize]
    }

    pub(super) fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

/// The parts of a level that move: the player and the boxes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    pub player: Cell,
    pub boxes: Cells,
}

/// The parts of a level that do not move: the floor and the goals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Room {
    pub width: usize,
    pub height: usize,
    pub floor: Cells,
    pub goals: Cells,
    /// The cells from which a lone box can be pushed to some goal.
    live: Cells,
}

impl Room {
    pub(super) fn new([width, height]: [usize; 2], floor: Cells, goals: Cells) -> Self {
        let mut room = Self { width, height, floor, goals, live: goals };
        let mut queue: Vec<Cell> = goals.iter().collect();
        while let Some(cell) = queue.pop() {
            for direction in Direction::ALL {
                let from = room.next(cell, direction).filter(|&from| !room.live.has(from));
                if let Some(from) = from.filter(|&from| room.next(from, direction).is_some()) {
                    room.live = room.live.toggled(from);
                    queue.push(from);
                }
            }
        }
        room
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Cell> + use<> {
        let width = self.width;
        (0..width * self.height).map(move |at| Cell::new(at % width, at / width))
    }

    pub(super) fn next(&self, cell: Cell, direction: Direction) -> Option<Cell> {
        cell.towards(direction).filter(|&next| self.floor.has(next))
    }

    /// The position after a move, or `None` if a wall or a second box is in the way.
    pub(super) fn step(&self, from: Position, direction: Direction) -> Option<Position> {
        let (player, mut boxes) = (self.next(from.player, direction)?, from.boxes);
        if boxes.has(player) {
            let beyond = self.next(player, direction).filter(|&cell| !boxes.has(cell))?;
            boxes = boxes.toggled(player).toggled(beyond);
        }
        Some(Position { player, boxes })
    }

    pub(super) fn boxes_home(&self, position: Position) -> usize {
        position.boxes.and(self.goals).count()
    }

    /// Whether a box could never reach a goal, even if it were the only one.
    pub(super) fn is_dead_end(&self, position: Position) -> bool {
        position.boxes.and(self.live) != position.boxes
    }
}
