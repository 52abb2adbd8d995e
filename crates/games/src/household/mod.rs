//! Household, after ALFWorld: find an object in a room, and do a chore with it.

mod commands;
mod demonstrator;
mod generate;
mod state;
#[cfg(test)]
mod tests;
mod things;
mod tutor;

use std::sync::LazyLock;

use mage_core::{Game, Rng};
pub use state::{ACTIONS, Household, Place};

use self::{
    commands::Command,
    state::{CHORES, Chore, UNDER_THE_LAMP, destination},
    things::ROOMS,
};
use crate::solo::{Facts, Solo, Tutor, WON, Wording, World, say};

/// The game, as [`GAMES`](crate::GAMES) lists it.
pub const GAME: &dyn Game = &Solo::<Household>::NEW;

static ITEMS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let all = ROOMS.iter().flat_map(|room| room.furniture);
    all.flat_map(|&(kind, _, most)| (1..=most).map(move |n| Place::new(kind, n).item())).collect()
});

impl World for Household {
    type Action = Command;

    const NAME: &'static str = "household";
    const TITLE: &'static str = "Household";
    const RULES: &'static str = "\
        You do a chore in a room, within 15 actions. Go to places to see what is there, and open \
        those that are closed. You carry one thing at a time. Clean with a sink, heat with a \
        microwave and cool with a fridge. To look at a thing in the light, hold it and use a \
        lamp.";
    const OUTCOMES: &'static [&'static str] = &[" I did it.", " I ran out of actions."];
    const HAS_DEMONSTRATOR: bool = true;
    const TUTOR: Option<Tutor<Self, Self::Action>> = Some(Tutor {
        wording: Wording {
            outcomes: Self::OUTCOMES,
            tried: [" It was not at", " and I never saw it."],
            found: [" It was at", " but at"],
            after_found: " where I saw it.",
            nothing: " I searched nowhere.",
            build_on: " I will use what I know.",
        },
        is_item: Self::is_item,
        facts: Self::tutor_facts,
        action: tutor::command,
        typing: None,
    });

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

    /// The number of actions needed to search every place and then do the chore.
    fn difficulty(&self) -> usize {
        let chore = match self.chore {
            Chore::Put { count: 2, .. } => 8,
            _ => 3 + 2 * usize::from(self.chore.treatment().is_some()),
        };
        chore + self.places.len() + self.places.iter().filter(|place| place.is_closed).count()
    }

    fn write_opening(&self, text: &mut Vec<String>) {
        text.push(format!("\n{} with", self.room.name));
        let kinds = self.places.chunk_by(|one, next| one.kind == next.kind);
        text.extend(kinds.map(|same| same[0].kind.counted(same.len())));
        text.extend(self.task_phrases());
    }

    fn actions(&self) -> Vec<Command> {
        self.commands()
    }

    fn action_text(&self, command: Command) -> String {
        self.command_text(command)
    }

    fn step(&mut self, command: Command, text: &mut Vec<String>) {
        self.actions += 1;
        self.execute(command, text);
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
            false => format!("{} not there.", self.command_text(Command::GoTo(at))),
        };
        Some(self.searched.iter().map(fact).collect())
    }

    fn demonstrate(&self) -> Vec<Vec<Command>> {
        self.ranked_commands()
    }
}

/// What the tutor needs.
impl Household {
    fn is_item(text: &str) -> bool {
        ITEMS.iter().any(|item| item == text)
    }

    fn tutor_facts(&self) -> Facts {
        let list = |wanted: bool| {
            let places = self.searched.iter().filter(|(_, had_it)| *had_it == wanted);
            places.map(|&(at, _)| self.places[at].item()).collect()
        };
        Facts { tried: list(false), found: list(true) }
    }
}
