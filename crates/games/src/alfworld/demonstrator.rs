//! The demonstrator, which searches the room in any order and then does the chore. It reads only this
//! episode's text and the admissible commands, and does not know where objects are usually kept.

use super::{
    chore::{Chore, Goal},
    observed::{Command, Observed, kind},
};

/// The indices of the commands that the demonstrator chooses among. There are none if it is at a loss.
pub(super) fn best_commands(observed: &Observed, commands: &[Command]) -> Vec<usize> {
    let Some(goal) = Goal::from_sentence(&observed.task) else { return Vec::new() };
    let view = View { observed, commands, goal };
    let best = if observed.held.is_empty() { view.fetch() } else { view.deliver() };
    best.unwrap_or_default()
}

struct View<'a> {
    observed: &'a Observed,
    commands: &'a [Command<'a>],
    goal: Goal,
}

/// The indices of some commands, or `None` if no such command is admissible.
type Options = Option<Vec<usize>>;

impl View<'_> {
    fn all(&self, verb: &str, is_wanted: impl Fn(Command) -> bool) -> Options {
        let is_option =
            |&it: &usize| self.commands[it].verb == verb && is_wanted(self.commands[it]);
        Some(Vec::from_iter((0..self.commands.len()).filter(is_option))).filter(|it| !it.is_empty())
    }

    /// Opens such a receptacle if one is in reach, and otherwise goes to one.
    fn reach(&self, is_wanted: impl Fn(&str) -> bool) -> Options {
        let with = |verb| self.all(verb, |it| is_wanted(it.subject));
        with("open").or_else(|| with("go to"))
    }

    /// Heads for a receptacle in which such an object was seen, or else for one not yet seen inside.
    fn search(&self, is_wanted: impl Fn(&str) -> bool) -> Options {
        let Observed { contents, here, .. } = self.observed;
        let has_one =
            |place: &str| contents.get(place).is_some_and(|all| all.iter().any(|it| is_wanted(it)));
        self.reach(has_one)
            .or_else(|| self.all("open", |it| it.subject == here && !contents.contains_key(here)))
            .or_else(|| self.all("go to", |it| !contents.contains_key(it.subject)))
    }

    /// In a chore with two objects, the one that has been delivered, and its receptacle.
    fn delivered(&self) -> Option<(&String, &String)> {
        let Goal { chore, object, target } = &self.goal;
        let mut placed = self.observed.placed.iter().filter(|_| *chore == Chore::PutTwo);
        placed.find(|(it, place)| kind(it) == object && kind(place) == target)
    }

    fn fetch(&self) -> Options {
        let delivered = self.delivered().map(|(object, _)| &**object);
        let is_wanted = |it: &str| kind(it) == self.goal.object && Some(it) != delivered;
        self.all("take", |it| is_wanted(it.subject)).or_else(|| self.search(is_wanted))
    }

    fn deliver(&self) -> Options {
        let (Observed { held, here, source, treated, .. }, goal) = (self.observed, &self.goal);
        if kind(held) != goal.object {
            return self.all("put", |_| true).or_else(|| self.reach(|it| it == source));
        }
        match goal.chore {
            Chore::Look => {
                let is_lamp = |it: &str| kind(it) == goal.target;
                self.all("use", |it| is_lamp(it.subject)).or_else(|| self.search(is_lamp))
            }
            Chore::PutTreated(how) if !treated.contains(&[held.clone(), how.verb().into()]) => {
                let appliance = format!("{} 1", how.appliance());
                self.all(how.verb(), |_| true)
                    .or_else(|| self.all("go to", |it| it.subject == appliance))
            }
            _ => {
                let delivered = self.delivered().map(|(_, place)| place.clone());
                let will_do = |it: &str| {
                    delivered.as_ref().map_or(kind(it) == goal.target, |place| place == it)
                };
                let usual = delivered.clone().unwrap_or_else(|| format!("{} 1", goal.target));
                self.all("put", |it| will_do(it.other))
                    .or_else(|| self.all("open", |it| it.subject == here && will_do(here)))
                    .or_else(|| self.reach(|it| it == usual))
            }
        }
    }
}
