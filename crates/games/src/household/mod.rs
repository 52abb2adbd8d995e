//! Household, after ALFWorld: find an object in a room, and do a chore with it.

mod commands;
mod demonstrator;
mod generate;
#[cfg(test)]
mod tests;
mod things;
mod tutor;

use std::sync::LazyLock;

use mage_core::{Game, Rng};

use self::{
    commands::Command,
    things::{Furniture, Object, ROOMS, RoomKind, Treatment},
};
use crate::solo::{Facts, Solo, WON, Wording, World, say};

pub const GAME: &dyn Game = &Solo::<Household>::NEW;

pub const ACTIONS: usize = 15;

/// The openings of the chores: to put a clean, a hot, a cool or any one; to put two; to examine one.
const CHORES: [&str; 6] = [
    "\nTask: put a clean",
    "\nTask: put a hot",
    "\nTask: put a cool",
    "\nTask: put some",
    "\nTask: put two of",
    "\nTask: examine some",
];
const UNDER_THE_LAMP: &str = " under the lamp.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Chore {
    Put { to: Furniture, count: usize, treated: Option<Treatment> },
    Examine,
}

impl Chore {
    fn destination(self) -> Option<Furniture> {
        if let Self::Put { to, .. } = self { Some(to) } else { None }
    }

    fn treatment(self) -> Option<Treatment> {
        if let Self::Put { treated, .. } = self { treated } else { None }
    }
}

#[derive(Debug, Clone, Copy)]
struct Thing {
    object: &'static Object,
    /// What was last done to it.
    treated: Option<Treatment>,
}

/// A receptacle.
#[derive(Debug, Clone)]
pub struct Place {
    kind: Furniture,
    number: usize,
    is_closed: bool,
    things: Vec<Thing>,
    is_visited: bool,
}

impl Place {
    fn new(kind: Furniture, number: usize) -> Self {
        Self { kind, number, is_closed: kind.closes(), things: Vec::new(), is_visited: false }
    }

    pub fn kind(&self) -> &'static str {
        self.kind.name()
    }

    pub fn number(&self) -> usize {
        self.number
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn digit(&self) -> &'static str {
        [" 1,", " 2,", " 3,", " 4,", " 5,", " 6,", " 7,", " 8,"][self.number - 1]
    }

    fn is_among(&self, items: &[String]) -> bool {
        items.iter().any(|item| item[1..].strip_prefix(self.kind()) == Some(self.digit()))
    }

    fn item(&self) -> String {
        [" ", self.kind(), self.digit()].concat()
    }
}

#[derive(Debug, Clone)]
pub struct Household {
    room: &'static RoomKind,
    places: Vec<Place>,
    wanted: &'static Object,
    chore: Chore,
    at: Option<usize>,
    held: Option<Thing>,
    searched: Vec<(usize, bool)>,
    actions: usize,
    is_done: bool,
}

static ITEMS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let all = ROOMS.iter().flat_map(|room| room.furniture);
    all.flat_map(|&(kind, _, most)| (1..=most).map(move |n| Place::new(kind, n).item())).collect()
});

fn destination(kind: Furniture) -> String {
    let is_hollow =
        kind.closes() || matches!(kind, Furniture::Sink | Furniture::Bin | Furniture::Bathtub);
    format!(" {} any {}.", if is_hollow { "in" } else { "on" }, kind.name())
}

impl Household {
    fn new(
        room: &'static RoomKind,
        places: Vec<Place>,
        wanted: &'static Object,
        chore: Chore,
    ) -> Self {
        let (at, held, searched, actions, is_done) = Default::default();
        Self { room, places, wanted, chore, at, held, searched, actions, is_done }
    }

    pub fn room(&self) -> &'static str {
        self.room.name
    }

    pub fn places(&self) -> &[Place] {
        &self.places
    }

    /// An index into the places; none at the start.
    pub fn at(&self) -> Option<usize> {
        self.at
    }

    pub fn wanted(&self) -> &'static str {
        self.wanted.name
    }

    pub fn held(&self) -> Option<&'static str> {
        self.held.map(|thing| thing.object.name)
    }

    /// The places that this episode has looked into, in order, and whether each had what is wanted.
    pub fn searched(&self) -> &[(usize, bool)] {
        &self.searched
    }

    pub fn actions_left(&self) -> usize {
        ACTIONS - self.actions
    }

    /// The chore, in a sentence.
    pub fn task(&self) -> String {
        self.task_phrases().concat().trim_start_matches("\nTask: ").to_owned()
    }

    fn task_phrases(&self) -> [String; 3] {
        let (opening, end) = match self.chore {
            Chore::Put { to, treated: Some(how), .. } => (CHORES[how as usize], destination(to)),
            Chore::Put { to, count, .. } => (CHORES[2 + count], destination(to)),
            Chore::Examine => (CHORES[5], UNDER_THE_LAMP.to_owned()),
        };
        [opening.to_owned(), format!(" {}", self.wanted.name), end]
    }

    fn has_lamp(&self, place: &Place) -> bool {
        self.room.lamp == Some(place.kind) && place.number == 1
    }

    /// Whether this thing, lying here, counts for the chore.
    fn counts(&self, place: &Place, thing: &Thing) -> bool {
        thing.object == self.wanted
            && self.chore.destination() == Some(place.kind)
            && self.chore.treatment().is_none_or(|how| thing.treated == Some(how))
    }

    fn delivered(&self) -> usize {
        let here = |place: &Place| place.things.iter().filter(|t| self.counts(place, t)).count();
        self.places.iter().map(here).sum()
    }
}

impl World for Household {
    type Action = Command;

    const NAME: &'static str = "household";
    const TITLE: &'static str = "Household";
    const RULES: &'static str = "\
        You do a chore in a room, within 15 actions. Go to places to see what is there, and open \
        those that are closed. You carry one thing at a time. Clean with a sink, heat with a \
        microwave and cool with a fridge. To look at a thing in the light, hold it and use a \
        lamp.";
    const WORDING: Wording = Wording {
        outcomes: &[" I did it.", " I ran out of actions."],
        tried: [" It was not at", " and I never saw it."],
        found: [" It was at", " but at"],
        after_found: " where I saw it.",
        nothing: " I searched nowhere.",
        build_on: " I will use what I know.",
    };

    fn phrases() -> Vec<String> {
        let mut phrases = [&ITEMS[..], &commands::phrases()].concat();
        say(&mut phrases, &CHORES);
        say(&mut phrases, &[UNDER_THE_LAMP]);
        for room in &ROOMS {
            phrases.push(format!("\n{} with", room.name));
            for &(kind, _, most) in room.furniture {
                phrases
                    .extend((1..=most).map(|count| kind.counted(count)).chain([destination(kind)]));
            }
            phrases.extend(room.objects.iter().map(|object| format!(" {}", object.name)));
        }
        phrases
    }

    fn is_item(text: &str) -> bool {
        ITEMS.iter().any(|item| item == text)
    }

    fn generate(rng: &mut Rng, ood: bool) -> Self {
        generate::household(rng, ood)
    }

    fn describe(&self) -> String {
        let mut text = format!("{}, {}", self.room.name, self.task());
        for place in &self.places {
            text += &place.item();
            text.pop();
            text.extend(place.things.iter().flat_map(|thing| [" +", thing.object.name]));
        }
        text
    }

    /// The actions that a search of everything takes, and those of the chore itself.
    fn difficulty(&self) -> usize {
        let chore = match self.chore {
            Chore::Put { count: 2, .. } => 8,
            _ => 3 + 2 * usize::from(self.chore.treatment().is_some()),
        };
        chore + self.places.len() + self.places.iter().filter(|place| place.is_closed).count()
    }

    fn open(&self, text: &mut Vec<String>) {
        text.push(format!("\n{} with", self.room.name));
        let kinds = self.places.chunk_by(|one, next| one.kind == next.kind);
        text.extend(kinds.map(|same| same[0].kind.counted(same.len())));
        text.extend(self.task_phrases());
    }

    fn actions(&self) -> Vec<Command> {
        self.commands()
    }

    fn word(&self, command: Command) -> String {
        self.spell(command)
    }

    fn act(&mut self, command: Command, text: &mut Vec<String>) {
        self.actions += 1;
        self.obey(command, text);
    }

    fn outcome(&self) -> Option<usize> {
        if self.is_done { Some(WON) } else { (self.actions == ACTIONS).then_some(1) }
    }

    fn observation(&self) -> String {
        let place = self.at.map(|at| (self.places[at].item(), self.places[at].is_closed));
        let held = self.held.map(|thing| (thing.object.name, thing.treated));
        format!("{place:?} {held:?} {}", self.delivered())
    }

    /// For each place that was searched, whether the wanted thing was there.
    fn short_facts(&self) -> Option<Vec<String>> {
        let fact = |&(at, had_it): &(usize, bool)| match had_it {
            true => format!("\nAt{} I saw it.", self.places[at].item()),
            false => format!("{} not there.", self.spell(Command::GoTo(at))),
        };
        Some(self.searched.iter().map(fact).collect())
    }

    fn demonstrate(&self) -> Vec<Vec<Command>> {
        self.ranked_commands()
    }

    fn facts(&self) -> Facts {
        let list = |wanted: bool| {
            let places = self.searched.iter().filter(|(_, had_it)| *had_it == wanted);
            places.map(|&(at, _)| self.places[at].item()).collect()
        };
        Facts { tried: list(false), found: list(true) }
    }

    fn tutor(&self, noted: &Facts, rng: &mut Rng) -> Command {
        tutor::command(self, noted, rng)
    }
}
