//! The state of an episode: the places in the room, what lies in them, and the chore.

use super::things::{Furniture, Object, RoomKind, Treatment};

/// The most actions in an episode.
pub const ACTIONS: usize = 15;

/// The first words of each kind of chore: to put away a clean, a hot, a cool or any object, to put
/// away two, and to examine one.
pub(super) const CHORES: [&str; 6] = [
    "\nTask: put a clean",
    "\nTask: put a hot",
    "\nTask: put a cool",
    "\nTask: put some",
    "\nTask: put two of",
    "\nTask: examine some",
];
pub(super) const UNDER_THE_LAMP: &str = " under the lamp.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Chore {
    Put { to: Furniture, count: usize, treated: Option<Treatment> },
    Examine,
}

impl Chore {
    pub(super) fn destination(self) -> Option<Furniture> {
        if let Self::Put { to, .. } = self { Some(to) } else { None }
    }

    pub(super) fn treatment(self) -> Option<Treatment> {
        if let Self::Put { treated, .. } = self { treated } else { None }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Thing {
    pub(super) object: &'static Object,
    /// The treatment that the object had last.
    pub(super) treated: Option<Treatment>,
}

/// A piece of furniture that can hold objects. ALFWorld calls it a receptacle.
#[derive(Debug, Clone)]
pub struct Place {
    pub(super) kind: Furniture,
    pub(super) number: usize,
    pub(super) is_closed: bool,
    pub(super) things: Vec<Thing>,
    pub(super) is_visited: bool,
}

impl Place {
    pub(super) fn new(kind: Furniture, number: usize) -> Self {
        Self { kind, number, is_closed: kind.closes(), things: Vec::new(), is_visited: false }
    }

    /// The kind of furniture, such as "drawer".
    pub fn kind(&self) -> &'static str {
        self.kind.name()
    }

    /// The place's number among those of its kind, counted from 1.
    pub fn number(&self) -> usize {
        self.number
    }

    /// Whether the place is closed now, so that its objects cannot be seen.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub(super) fn digit(&self) -> &'static str {
        [" 1,", " 2,", " 3,", " 4,", " 5,", " 6,", " 7,", " 8,"][self.number - 1]
    }

    pub(super) fn is_among(&self, items: &[String]) -> bool {
        items.iter().any(|item| item[1..].strip_prefix(self.kind()) == Some(self.digit()))
    }

    pub(super) fn item(&self) -> String {
        [" ", self.kind(), self.digit()].concat()
    }
}

/// A task of Household, and the state of one episode of it.
#[derive(Debug, Clone)]
pub struct Household {
    pub(super) room: &'static RoomKind,
    pub(super) places: Vec<Place>,
    pub(super) wanted: &'static Object,
    pub(super) chore: Chore,
    pub(super) at: Option<usize>,
    pub(super) held: Option<Thing>,
    pub(super) searched: Vec<(usize, bool)>,
    pub(super) actions: usize,
    pub(super) is_done: bool,
}

pub(super) fn destination(kind: Furniture) -> String {
    let is_hollow =
        kind.closes() || matches!(kind, Furniture::Sink | Furniture::Bin | Furniture::Bathtub);
    format!(" {} any {}.", if is_hollow { "in" } else { "on" }, kind.name())
}

impl Household {
    pub(super) fn new(
        room: &'static RoomKind,
        places: Vec<Place>,
        wanted: &'static Object,
        chore: Chore,
    ) -> Self {
        let (at, held, searched, actions, is_done) = Default::default();
        Self { room, places, wanted, chore, at, held, searched, actions, is_done }
    }

    /// The name of the room.
    pub fn room(&self) -> &'static str {
        self.room.name
    }

    /// All the places in the room.
    pub fn places(&self) -> &[Place] {
        &self.places
    }

    /// The index of the place where the agent is. It is `None` at the start.
    pub fn at(&self) -> Option<usize> {
        self.at
    }

    /// The object that the chore is about.
    pub fn wanted(&self) -> &'static str {
        self.wanted.name
    }

    /// The object that the agent holds, if any.
    pub fn held(&self) -> Option<&'static str> {
        self.held.map(|thing| thing.object.name)
    }

    /// The places that this episode has looked into, in order, and whether each had the wanted
    /// object.
    pub fn searched(&self) -> &[(usize, bool)] {
        &self.searched
    }

    /// The number of actions that the agent has left.
    pub fn actions_left(&self) -> usize {
        ACTIONS - self.actions
    }

    /// The chore, in a sentence.
    pub fn task(&self) -> String {
        self.task_phrases().concat().trim_start_matches("\nTask: ").to_owned()
    }

    /// Why the object that was last put in the present place has not finished the chore. The agent
    /// is not told this.
    pub fn shortfall(&self) -> Option<String> {
        let place = &self.places[self.at.filter(|_| !self.is_done)?];
        let (thing, wanted) = (place.things.last()?, self.wanted.name);
        Some(match self.chore {
            _ if thing.object != self.wanted => format!("The task is about the {wanted}."),
            Chore::Examine => format!("Hold the {wanted} while you use the lamp."),
            Chore::Put { to, .. } if to != place.kind => format!("It belongs{}", destination(to)),
            Chore::Put { treated: Some(how), .. } if thing.treated != Some(how) => {
                format!("First{} it at the {}.", how.verb(), how.appliance().name())
            }
            Chore::Put { .. } => format!("One more {wanted} is needed."),
        })
    }

    pub(super) fn task_phrases(&self) -> [String; 3] {
        let (opening, end) = match self.chore {
            Chore::Put { to, treated: Some(how), .. } => (CHORES[how as usize], destination(to)),
            Chore::Put { to, count, .. } => (CHORES[2 + count], destination(to)),
            Chore::Examine => (CHORES[5], UNDER_THE_LAMP.to_owned()),
        };
        [opening.to_owned(), format!(" {}", self.wanted.name), end]
    }

    pub(super) fn has_lamp(&self, place: &Place) -> bool {
        self.room.lamp == Some(place.kind) && place.number == 1
    }

    /// Whether `thing`, lying in `place`, counts towards the chore.
    pub(super) fn counts(&self, place: &Place, thing: &Thing) -> bool {
        thing.object == self.wanted
            && self.chore.destination() == Some(place.kind)
            && self.chore.treatment().is_none_or(|how| thing.treated == Some(how))
    }

    pub(super) fn delivered(&self) -> usize {
        let here = |place: &Place| place.things.iter().filter(|t| self.counts(place, t)).count();
        self.places.iter().map(here).sum()
    }
}
