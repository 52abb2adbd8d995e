//! Sokoban: push every box onto a goal.

mod collection;
mod level;
mod rows;
mod shortest;
mod solver;
#[cfg(test)]
mod tests;
mod xsb;

pub use collection::{MAX_COLLECTION_BYTES, skipped_levels};
pub use level::{Cell, Cells, Direction, MOVES, Position, Room};
use mage_core::{Game, InputError, Rng};

use self::{level::SIDE, solver::Search};
use crate::solo::{Facts, PROMPT, Solo, Tutor, WON, Wording, World, fingerprint, say};

/// The game, as [`GAMES`](crate::GAMES) lists it.
pub const GAME: &dyn Game = &Solo::<Sokoban>::NEW;

/// The share of the tutor's moves that are random.
const RANDOM_SHARE: f64 = 0.3;

const STUCK: &str = " That is a dead end.";

/// A level, and the state of one episode of it.
#[derive(Debug, Clone)]
pub struct Sokoban {
    room: Room,
    /// Every position of the episode, from the start to the present.
    positions: Vec<Position>,
    /// The number of moves in a shortest solution.
    shortest: usize,
}

fn piece(kind: &str, cell: Cell) -> String {
    [" ", kind, " ", &cell.name()].concat()
}

impl Sokoban {
    fn new((room, start, shortest): (Room, Position, usize)) -> Self {
        Self { room, positions: vec![start], shortest }
    }

    /// The level's walls and goals.
    pub fn room(&self) -> &Room {
        &self.room
    }

    /// Every position of the episode, from the start to the present.
    pub fn positions(&self) -> &[Position] {
        &self.positions
    }

    /// The present position in XSB, the format of level files.
    pub fn to_xsb(&self) -> String {
        xsb::write(&self.room, self.now()).join("\n")
    }

    fn now(&self) -> Position {
        self.positions[self.positions.len() - 1]
    }

    fn show(&self, text: &mut Vec<String>) {
        text.extend(self.now().boxes.iter().map(|cell| piece("box", cell)));
        text.push(piece("me", self.now().player));
    }

    /// The words of a note for this move from `position`, if the move is a push.
    fn push(&self, position: Position, direction: Direction) -> Option<String> {
        let cell = self.room.next(position.player, direction)?;
        position.boxes.has(cell).then(|| format!("{} {},", piece("box", cell), direction.name()))
    }
}

impl World for Sokoban {
    type Action = Direction;

    const NAME: &'static str = "sokoban";
    const TITLE: &'static str = "Sokoban";
    const RULES: &'static str = "\
        You play Sokoban. Push every box onto a goal within 21 moves. Columns are lettered from \
        the left and rows numbered from the top, so \"up\" lowers the number and \"left\" goes \
        toward a. \"me\" is where you stand. Walking into a box pushes it one cell, if that cell \
        is free. You cannot pull, so a box in a corner is lost.";
    const OUTCOMES: &'static [&'static str] =
        &[" I solved it.", " I ran out of moves.", " I got stuck."];
    const HAS_DEMONSTRATOR: bool = true;
    const TUTOR: Option<Tutor<Self, Self::Action>> = Some(Tutor {
        wording: Wording {
            outcomes: Self::OUTCOMES,
            tried: [" I tried", " in vain."],
            found: [" I pushed", " and pushed"],
            after_found: " into a dead end.",
            nothing: " I saw no dead end.",
            build_on: " I will try another way.",
        },
        is_item: Self::is_item,
        facts: Self::tutor_facts,
        action: Self::tutor_action,
        typing: None,
    });

    fn phrases() -> Vec<String> {
        let cells = (0..SIDE * SIDE).map(|at| Cell::new(at % SIDE, at / SIDE));
        let pieces = cells.flat_map(|cell| ["wall", "goal", "box", "me"].map(|k| piece(k, cell)));
        let sizes = (1..=SIDE).flat_map(|side| [format!("\nRoom {side} by"), format!(" {side}:")]);
        let moves = Direction::ALL.map(Direction::name);
        let moves = moves.iter().flat_map(|way| [format!("{PROMPT} {way},"), format!(" {way},")]);
        pieces.chain(sizes).chain(moves).chain([STUCK.to_owned()]).collect()
    }

    fn generate(rng: &mut Rng, ood: bool) -> Self {
        let (side, boxes) = if ood { rng.pick(&[(5, 2), (4, 3)]) } else { (4, 2) };
        Self::new(solver::generate(rng, side, boxes))
    }

    fn from_file(name: &str, text: &str) -> Result<Vec<Self>, InputError> {
        Ok(collection::read(name, text)?.into_iter().map(Self::new).collect())
    }

    fn describe(&self) -> String {
        xsb::write(&self.room, self.positions[0]).join("|")
    }

    /// Levels share a key if they differ only in where the player starts, or by a rotation or a
    /// reflection.
    fn split_key(&self) -> u64 {
        let Room { width, height, floor, goals, .. } = self.room;
        let seen_from = |view: usize| {
            let turn = |cell: Cell| {
                let x = if view & 1 == 1 { width - 1 - cell.column() } else { cell.column() };
                let y = if view & 2 == 2 { height - 1 - cell.row() } else { cell.row() };
                if view & 4 == 4 { Cell::new(y, x) } else { Cell::new(x, y) }
            };
            [floor, goals, self.positions[0].boxes]
                .map(|set| Cells::from_iter(set.iter().map(turn)).0)
        };
        let [floor, goals, boxes] = (0..8).map(seen_from).min().expect("there are eight views");
        fingerprint(&format!("{floor:x} {goals:x} {boxes:x}"))
    }

    fn difficulty(&self) -> usize {
        self.shortest
    }

    fn write_opening(&self, text: &mut Vec<String>) {
        let Room { width, height, floor, goals, .. } = self.room;
        text.extend([format!("\nRoom {width} by"), format!(" {height}:")]);
        text.extend(self.room.cells().filter(|&c| !floor.has(c)).map(|c| piece("wall", c)));
        text.extend(goals.iter().map(|cell| piece("goal", cell)));
        self.show(text);
    }

    fn actions(&self) -> Vec<Direction> {
        let can = |&direction: &Direction| self.room.step(self.now(), direction).is_some();
        Direction::ALL.into_iter().filter(can).collect()
    }

    fn action_text(&self, direction: Direction) -> String {
        [PROMPT, " ", direction.name(), ","].concat()
    }

    fn step(&mut self, direction: Direction, text: &mut Vec<String>) {
        self.positions.extend(self.room.step(self.now(), direction));
        self.show(text);
        if self.room.is_dead_end(self.now()) {
            say(text, &[STUCK]);
        }
    }

    fn outcome(&self) -> Option<usize> {
        match self.now() {
            now if now.boxes == self.room.goals => Some(WON),
            now if self.room.is_dead_end(now) => Some(2),
            _ => (self.positions.len() > MOVES).then_some(1),
        }
    }

    fn observation(&self) -> String {
        let mut text = Vec::new();
        self.show(&mut text);
        text.concat()
    }

    fn short_facts(&self) -> Option<Vec<String>> {
        let fatal = self.tutor_facts().found.into_iter();
        Some(fatal.map(|push| format!("\nI pushed{push} into a dead end.")).collect())
    }

    /// The first moves of the shortest solutions.
    fn demonstrate(&self) -> Vec<Vec<Direction>> {
        let (now, ways) = (self.now(), self.actions());
        let length = |way| match solver::search(&self.room, now, &[way], now.boxes.count()) {
            Search::Found(length, _) => length,
            _ => usize::MAX,
        };
        let lengths: Vec<usize> = ways.iter().copied().map(length).collect();
        let is_best = |index: &usize| Some(&lengths[*index]) == lengths.iter().min();
        vec![(0..ways.len()).filter(is_best).map(|index| ways[index]).collect()]
    }
}

/// What the tutor needs.
impl Sokoban {
    fn is_item(text: &str) -> bool {
        let rest = text.strip_prefix(" box ").and_then(|rest| rest.strip_suffix(','));
        rest.and_then(|rest| rest.split_once(' ')).is_some_and(|(cell, way)| {
            matches!(cell.as_bytes(), [b'a'..=b'h', b'1'..=b'8'])
                && Direction::ALL.iter().any(|direction| direction.name() == way)
        })
    }

    fn tutor_facts(&self) -> Facts {
        let fatal = match self.positions[..] {
            [.., before, now] if self.room.is_dead_end(now) => {
                let mut ways = Direction::ALL.into_iter();
                let way = ways.find(|&way| self.room.step(before, way) == Some(now));
                way.and_then(|way| self.push(before, way))
            }
            _ => None,
        };
        Facts { tried: Vec::new(), found: fatal.into_iter().collect() }
    }

    /// The tutor takes the shortest way to get one more box onto a goal, and ignores the other
    /// boxes.
    fn tutor_action(&self, noted: &Facts, rng: &mut Rng) -> Direction {
        let (now, mut moves) = (self.now(), self.actions());
        rng.shuffle(&mut moves);
        let any = moves[0];
        moves.retain(|&way| !self.push(now, way).is_some_and(|push| noted.has_found(&push)));
        if !rng.chance(RANDOM_SHARE)
            && let Search::Found(_, first) =
                solver::search(&self.room, now, &moves, self.room.boxes_home(now) + 1)
        {
            return first;
        }
        moves.first().copied().unwrap_or(any)
    }
}
