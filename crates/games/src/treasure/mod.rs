//! Treasure: one of many chests holds a treasure, and three of nine rooms each hold a clue to which
//! chest it is.

mod chest;
mod solver;

pub use chest::{Chest, LOOKS};
use mage_core::{Game, Rng};

use crate::solo::{Facts, PROMPT, Solo, Tutor, WON, Wording, World, say};

/// The game, as [`GAMES`](crate::GAMES) lists it.
pub const GAME: &dyn Game = &Solo::<Treasure>::NEW;

/// The names of the rooms.
pub const ROOMS: [&str; 9] =
    ["attic", "tower", "gallery", "library", "hall", "chapel", "pantry", "cellar", "stable"];
/// The most steps in an episode.
pub const STEPS: usize = 3;
/// How many of the 27 chests a task has: in the usual splits, and in the `ood` split.
const CHESTS: [usize; 2] = [18, 24];

const OPENING: &str = "\nThe treasure is in one of these chests:";
const GO: &str = " go to the";
const OPEN: &str = " open the";
const CLUE: [&str; 2] = [" a clue says that it is", " no doubt."];
const REPLIES: [&str; 3] = [" no clue here.", " it is empty.", " the treasure!"];

/// An action: visiting one of the [`ROOMS`], or opening a chest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Visit(usize),
    Open(Chest),
}

impl Step {
    fn item(self) -> String {
        match self {
            Self::Visit(room) => [" ", ROOMS[room], ","].concat(),
            Self::Open(chest) => [" ", &chest.name(), ","].concat(),
        }
    }
}

/// A task of Treasure, and the state of one episode of it.
#[derive(Debug, Clone)]
pub struct Treasure {
    chests: Vec<Chest>,
    treasure: Chest,
    /// For each row of [`LOOKS`], the room whose clue gives the treasure's word in that row.
    clue_rooms: [usize; 3],
    steps: Vec<Step>,
}

impl Treasure {
    /// The chests of this task.
    pub fn chests(&self) -> &[Chest] {
        &self.chests
    }

    /// The steps of this episode so far.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The clue in `room`, if there is one and this episode has visited the room.
    pub fn clue_read_in(&self, room: usize) -> Option<&'static str> {
        let row = self.clue_rooms.iter().position(|&other| other == room)?;
        self.steps.contains(&Step::Visit(room)).then(|| LOOKS[row][self.treasure.looks()[row]])
    }

    /// The untried steps that are worth taking: rooms until two clues are known, and then the
    /// chests that match the clues.
    fn promising_steps(&self, known: &Facts) -> Vec<Step> {
        let fits = |chest: Chest| {
            let name = chest.name();
            known.found.iter().all(|clue| name.contains(clue.trim_matches([' ', ','])))
        };
        let wants_a_room = known.found.len() < 2;
        let is_wanted = |step: &Step| match *step {
            _ if known.has_tried(&step.item()) => false,
            Step::Visit(_) => wants_a_room,
            Step::Open(chest) => !wants_a_room && fits(chest),
        };
        self.actions().into_iter().filter(is_wanted).collect()
    }

    fn all_steps(chests: impl Iterator<Item = Chest>) -> impl Iterator<Item = Step> {
        (0..ROOMS.len()).map(Step::Visit).chain(chests.map(Step::Open))
    }

    fn items() -> impl Iterator<Item = String> {
        let clues = LOOKS.as_flattened().iter().map(|word| format!(" {word},"));
        Self::all_steps((0..27).map(Chest)).map(Step::item).chain(clues)
    }
}

impl World for Treasure {
    type Action = Step;

    const NAME: &'static str = "treasure";
    const TITLE: &'static str = "Treasure";
    const RULES: &'static str = "\
        One chest holds a treasure. Three of the rooms each hold a clue to its shape, its colour \
        or its material. You have three steps, and going to a room or opening a chest takes one. \
        Open the right chest.";
    const OUTCOMES: &'static [&'static str] = &[" I found the treasure.", " I ran out of steps."];
    const HAS_DEMONSTRATOR: bool = true;
    const TUTOR: Option<Tutor<Self, Self::Action>> = Some(Tutor {
        wording: Wording {
            outcomes: Self::OUTCOMES,
            tried: [" I tried the", " and read no clue."],
            found: [" I read that it is", " and read that it is"],
            after_found: CLUE[1],
            nothing: " I tried nothing.",
            build_on: " I will go on from there.",
        },
        is_item: Self::is_item,
        facts: Self::tutor_facts,
        action: Self::tutor_action,
        typing: None,
    });

    fn phrases() -> Vec<String> {
        let verbs = [GO, OPEN].map(|verb| [PROMPT, verb].concat());
        let fixed = [OPENING, CLUE[0]].into_iter().chain(REPLIES).map(str::to_owned);
        Self::items()
            .chain((0..27).map(|index| Chest(index).listed()))
            .chain(verbs)
            .chain(fixed)
            .collect()
    }

    fn generate(rng: &mut Rng, ood: bool) -> Self {
        let (mut chests, mut rooms): (Vec<_>, Vec<_>) =
            ((0..27).map(Chest).collect(), (0..ROOMS.len()).collect());
        rng.shuffle(&mut chests);
        rng.shuffle(&mut rooms);
        chests.truncate(CHESTS[usize::from(ood)]);
        let treasure = chests[0];
        chests.sort_by_key(|chest| chest.0);
        Self { chests, treasure, clue_rooms: [rooms[0], rooms[1], rooms[2]], steps: Vec::new() }
    }

    fn describe(&self) -> String {
        let present = self.chests.iter().fold(0u32, |set, chest| set | 1 << chest.0);
        let rooms = self.clue_rooms.map(|room| ROOMS[room]).join(", ");
        format!("{} of set {present:07x}; clues in {rooms}", self.treasure.name())
    }

    /// The number of chests that match each single clue, summed over the three clues.
    fn difficulty(&self) -> usize {
        let alike = |chest: &Chest| {
            chest.looks().iter().zip(self.treasure.looks()).filter(|(a, b)| **a == *b).count()
        };
        self.chests.iter().map(alike).sum()
    }

    fn best_pass(&self, episodes: usize) -> Option<f64> {
        Some(solver::best_win_probability(&self.chests, [false; 3], ROOMS.len(), episodes * STEPS))
    }

    fn write_opening(&self, text: &mut Vec<String>) {
        say(text, &[OPENING]);
        text.extend(self.chests.iter().map(|chest| chest.listed()));
    }

    fn actions(&self) -> Vec<Step> {
        Self::all_steps(self.chests.iter().copied()).collect()
    }

    fn action_text(&self, step: Step) -> String {
        match step {
            Step::Visit(room) => [PROMPT, GO, " ", ROOMS[room], ","].concat(),
            Step::Open(chest) => {
                let [shape, colour, stuff] = chest.looks();
                let [shape, colour, stuff] = [LOOKS[0][shape], LOOKS[1][colour], LOOKS[2][stuff]];
                [PROMPT, OPEN, " ", shape, " ", colour, " ", stuff, " chest,"].concat()
            }
        }
    }

    fn step(&mut self, step: Step, text: &mut Vec<String>) {
        self.steps.push(step);
        match step {
            Step::Visit(room) => match self.clue_read_in(room) {
                Some(word) => say(text, &[CLUE[0], &format!(" {word},"), CLUE[1]]),
                None => say(text, &[REPLIES[0]]),
            },
            Step::Open(chest) => say(text, &[REPLIES[1 + usize::from(chest == self.treasure)]]),
        }
    }

    fn outcome(&self) -> Option<usize> {
        match self.steps.last() {
            Some(&last) if last == Step::Open(self.treasure) => Some(WON),
            _ => (self.steps.len() == STEPS).then_some(1),
        }
    }

    fn observation(&self) -> String {
        self.steps.iter().map(|step| step.item()).collect()
    }

    fn demonstrate(&self) -> Vec<Vec<Step>> {
        vec![self.promising_steps(&self.tutor_facts()), self.actions()]
    }
}

/// What the tutor needs.
impl Treasure {
    fn is_item(text: &str) -> bool {
        static ITEMS: std::sync::LazyLock<Vec<String>> =
            std::sync::LazyLock::new(|| Treasure::items().collect());
        ITEMS.iter().any(|item| item == text)
    }

    fn tutor_facts(&self) -> Facts {
        let mut facts = Facts::default();
        for &step in &self.steps {
            let clue = if let Step::Visit(room) = step { self.clue_read_in(room) } else { None };
            let found = clue.map(|word| format!(" {word},")).into_iter().collect();
            facts.merge(&Facts { tried: vec![step.item()], found });
        }
        facts
    }

    fn tutor_action(&self, noted: &Facts, rng: &mut Rng) -> Step {
        let mut known = self.tutor_facts();
        known.merge(noted);
        let wanted = self.promising_steps(&known);
        rng.pick(&if wanted.is_empty() { self.actions() } else { wanted })
    }
}

#[cfg(test)]
mod tests {
    use mage_core::{Environment, Verdict::*};

    use super::*;
    use crate::solo::tests::{after, hides, judges};

    #[test]
    fn clues_tell_the_treasure_s_looks() {
        let chests = vec![Chest(0), Chest(14), Chest(26)];
        let world = Treasure { chests, treasure: Chest(14), clue_rooms: [4, 0, 8], steps: vec![] };
        let attempt = after(
            &world,
            &["go to the attic", "go to the tower", "open the wide blue stone chest"],
        );
        assert!(attempt.text().concat().ends_with(
            "attic, a clue says that it is green, no doubt.\n> go to the tower, no clue here.\n\
             > open the wide blue stone chest, it is empty."
        ));
        let note = |middle| format!("I ran out of steps. I tried the {middle} I will start over.");
        judges(
            &attempt,
            &[
                (&note("attic, tower, and read that it is green, no doubt."), True),
                (&note("attic, tower, and read that it is tall, no doubt."), False),
                (&note("attic, hall, and read that it is green, no doubt."), False),
                (&note("attic, and read no clue."), False),
            ],
        );
        assert!(after(&world, &["open the tall green stone chest"]).is_won());
    }

    #[test]
    fn the_opening_does_not_tell_the_treasure() {
        hides(|world: &Treasure| {
            let treasure = *world.chests.iter().find(|&&chest| chest != world.treasure).unwrap();
            Treasure { treasure, clue_rooms: [0, 1, 2], ..world.clone() }
        });
    }
}
