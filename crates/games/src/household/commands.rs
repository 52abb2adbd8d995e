//! ALFWorld's commands: which can be given, how each is worded, and what it does.

use super::{
    state::{Chore, Household},
    things::Treatment,
};
use crate::solo::{PROMPT, say};

/// An action. Except for `GoTo`, `Inventory` and `Look`, each applies to the place where the agent
/// is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    GoTo(usize),
    Open,
    Close,
    /// Takes the object with this index among those in the place.
    Take(usize),
    Move,
    /// Gives the held object the treatment with this index in `Treatment::ALL`.
    Treat(usize),
    UseLamp,
    Examine,
    Inventory,
    Look,
}

const VERBS: [&str; 12] = [
    " go to",
    " open",
    " close",
    " take",
    " move",
    " clean",
    " heat",
    " cool",
    " use lamp,",
    " examine",
    " inventory,",
    " look,",
];
const FROM: &str = " from";
const TO: &str = " to";
const WITH: &str = " with";
const SEE: [&str; 4] = [" I see", " and", ".", " lamp"];
const EMPTY: &str = " it is empty.";
const CLOSED: &str = " it is closed.";
const DONE: &str = " done.";
const HOLD: [&str; 2] = [" I hold", " I hold nothing."];
const WHERE: [&str; 3] = [" I am at", " in this room.", " I am at the door."];
const ALREADY: [&str; 3] =
    [" I am there already.", " it is open already.", " it is closed already."];
const FULL: &str = " my hands are full.";
const NEEDS: [&str; 3] =
    [" that needs a sink.", " that needs a microwave.", " that needs a fridge."];
const LAMP_ALONE: &str = " I do not hold what I am to examine.";

pub(super) fn phrases() -> Vec<String> {
    let mut phrases = VERBS.map(|verb| [PROMPT, verb].concat()).to_vec();
    let single = [FROM, TO, WITH, EMPTY, CLOSED, DONE, FULL, LAMP_ALONE];
    say(&mut phrases, &[&single[..], &SEE, &HOLD, &WHERE, &ALREADY, &NEEDS].concat());
    phrases
}

impl Household {
    /// The legal commands. Some of them will fail, so that the list reveals nothing that the agent
    /// cannot see.
    pub(super) fn commands(&self) -> Vec<Command> {
        let mut commands = Vec::with_capacity(self.places.len() + 12);
        if let Some(place) = self.at.map(|at| &self.places[at]) {
            if place.kind.closes() {
                commands.extend([Command::Open, Command::Close]);
            }
            if !place.is_closed {
                let things = &place.things;
                let is_first =
                    |&at: &usize| things[..at].iter().all(|t| t.object != things[at].object);
                commands.extend((0..things.len()).filter(is_first).map(Command::Take));
            }
            if self.held.is_some() {
                commands.push(Command::Move);
                if Treatment::ALL.iter().any(|how| how.appliance() == place.kind) {
                    commands.extend((0..Treatment::ALL.len()).map(Command::Treat));
                }
            }
            commands.extend(self.has_lamp(place).then_some(Command::UseLamp));
            commands.push(Command::Examine);
        }
        commands.extend((0..self.places.len()).map(Command::GoTo));
        commands.extend([Command::Inventory, Command::Look]);
        commands
    }

    pub(super) fn command_text(&self, command: Command) -> String {
        let at = if let Command::GoTo(place) = command { place } else { self.at.unwrap_or(0) };
        let (place, held) = (&self.places[at], self.held().unwrap_or_default());
        let about = |verb| [PROMPT, verb, " ", place.kind(), place.digit()].concat();
        let with = |verb, object, link| {
            [PROMPT, verb, " ", object, link, " ", place.kind(), place.digit()].concat()
        };
        match command {
            Command::GoTo(_) => about(VERBS[0]),
            Command::Open => about(VERBS[1]),
            Command::Close => about(VERBS[2]),
            Command::Take(index) => with(VERBS[3], place.things[index].object.name, FROM),
            Command::Move => with(VERBS[4], held, TO),
            Command::Treat(how) => with(Treatment::ALL[how].verb(), held, WITH),
            Command::UseLamp => [PROMPT, VERBS[8]].concat(),
            Command::Examine => about(VERBS[9]),
            Command::Inventory => [PROMPT, VERBS[10]].concat(),
            Command::Look => [PROMPT, VERBS[11]].concat(),
        }
    }

    pub(super) fn execute(&mut self, command: Command, text: &mut Vec<String>) {
        let at = self.at.unwrap_or(0);
        let place = &mut self.places[at];
        let reply = match command {
            Command::GoTo(to) if self.at == Some(to) => ALREADY[0],
            Command::GoTo(to) => {
                (self.at, self.places[to].is_visited) = (Some(to), true);
                return self.look_into(to, text);
            }
            Command::Open if !place.is_closed => ALREADY[1],
            Command::Close if place.is_closed => ALREADY[2],
            Command::Open | Command::Close => {
                place.is_closed = command == Command::Close;
                return self.look_into(at, text);
            }
            Command::Take(_) if self.held.is_some() => FULL,
            Command::Take(index) => {
                self.held = Some(place.things.remove(index));
                DONE
            }
            Command::Move if place.is_closed => CLOSED,
            Command::Move => {
                place.things.extend(self.held.take());
                self.is_done =
                    matches!(self.chore, Chore::Put { count, .. } if self.delivered() >= count);
                DONE
            }
            Command::Treat(how) if Treatment::ALL[how].appliance() != place.kind => NEEDS[how],
            Command::Treat(how) => {
                self.held.iter_mut().for_each(|thing| thing.treated = Some(Treatment::ALL[how]));
                DONE
            }
            Command::UseLamp => {
                self.is_done =
                    self.chore == Chore::Examine && self.held() == Some(self.wanted.name);
                if self.is_done { DONE } else { LAMP_ALONE }
            }
            Command::Examine => return self.look_into(at, text),
            Command::Inventory => match self.held() {
                Some(name) => return say(text, &[HOLD[0], &format!(" {name}"), SEE[2]]),
                None => HOLD[1],
            },
            Command::Look if self.at.is_none() => WHERE[2],
            Command::Look => return say(text, &[WHERE[0], &place.item(), WHERE[1]]),
        };
        say(text, &[reply]);
    }

    fn look_into(&mut self, at: usize, text: &mut Vec<String>) {
        let place = &self.places[at];
        if place.is_closed {
            return say(text, &[CLOSED]);
        }
        if self.searched.iter().all(|(other, _)| *other != at) {
            self.searched.push((at, place.things.iter().any(|thing| thing.object == self.wanted)));
        }
        let lamp = self.has_lamp(place).then(|| SEE[3].to_owned());
        let things = place.things.iter().map(|thing| [" ", thing.object.name].concat());
        let before = text.len();
        for (index, name) in lamp.into_iter().chain(things).enumerate() {
            text.extend([SEE[index.min(1)].to_owned(), name]);
        }
        let end = if text.len() == before { EMPTY } else { SEE[2] };
        say(text, &[end]);
    }
}
