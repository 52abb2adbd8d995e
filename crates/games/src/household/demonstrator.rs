//! The demonstrator, which searches the room in any order and then does the chore. It does not know
//! where objects are usually kept.

use super::{
    commands::Command,
    state::{Household, Place},
};

impl Household {
    /// The commands that go to the places which `is_wanted` accepts. It is given each place and its
    /// index.
    pub(super) fn walks(&self, is_wanted: &dyn Fn(usize, &Place) -> bool) -> Vec<Command> {
        let places = self.places.iter().enumerate();
        places
            .filter(|&(at, place)| is_wanted(at, place))
            .map(|(at, _)| Command::GoTo(at))
            .collect()
    }

    /// The next step of the chore, if anything is held.
    pub(super) fn chore_step(&self) -> Option<Command> {
        let (thing, here) = (self.held?, self.at.map(|at| &self.places[at]));
        let do_at = |is_right: &dyn Fn(&Place) -> bool, command| match here {
            Some(place) if is_right(place) && place.is_closed && command == Command::Move => {
                Command::Open
            }
            Some(place) if is_right(place) => command,
            _ => self.walks(&|_, place| is_right(place))[0],
        };
        let treatment = self.chore.treatment().filter(|&how| thing.treated != Some(how));
        Some(match (treatment, self.chore.destination()) {
            _ if thing.object != self.wanted => do_at(&|_| true, Command::Move),
            (Some(how), _) => do_at(&|p| p.kind == how.appliance(), Command::Treat(how as usize)),
            (None, Some(kind)) => do_at(&|place| place.kind == kind, Command::Move),
            (None, None) => do_at(&|place| self.has_lamp(place), Command::UseLamp),
        })
    }

    pub(super) fn is_searched(&self, at: usize) -> bool {
        self.searched.iter().any(|(other, _)| *other == at)
    }

    /// The index of a wanted thing in this place that does not yet count for the chore.
    pub(super) fn loose_thing(&self, place: &Place) -> Option<usize> {
        place.things.iter().position(|it| it.object == self.wanted && !self.counts(place, it))
    }

    /// The command that takes a [loose thing](Self::loose_thing) from the open place where the
    /// agent is.
    pub(super) fn take_loose_thing(&self) -> Option<Command> {
        let place = self.at.map(|at| &self.places[at]).filter(|place| !place.is_closed)?;
        let take = Command::Take(self.loose_thing(place)?);
        Some(if self.commands().contains(&take) { take } else { Command::Examine })
    }

    pub(super) fn ranked_commands(&self) -> Vec<Vec<Command>> {
        // The demonstrator may use a place's contents only if this episode has shown them.
        let has_one = |at, place: &Place| self.is_searched(at) && self.loose_thing(place).is_some();
        let is_worth_opening = |at: &usize| {
            self.places[*at].is_closed
                && (!self.is_searched(*at) || has_one(*at, &self.places[*at]))
        };
        let open = || self.at.filter(is_worth_opening).map(|_| Command::Open);
        match self.chore_step().or_else(open).or_else(|| self.take_loose_thing()) {
            Some(command) => vec![vec![command]],
            None => vec![self.walks(&has_one), self.walks(&|at, _| !self.is_searched(at))],
        }
    }
}
