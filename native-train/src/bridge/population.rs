//! Draws the tasks of a bridged game, and asks its program for their bounds.

use std::{collections::BTreeMap, sync::Arc};

use mage_core::{
    Bounds, Environment, InputError, Opponent, Population, Seats, Seed, Setup, Split, Task,
};

use super::{
    connection::Connection,
    episode::{Episode, TaskSetup, Variant, portable_seed},
    opponents::{FIXED, OWN},
    reply::BoundsReply,
    request::Request,
};

pub(super) struct BridgedPopulation {
    connection: &'static Connection,
    variant: Variant,
    /// The probability of each opponent, by name.
    probabilities: BTreeMap<&'static str, f64>,
    bounds: Vec<(Seats, Bounds)>,
}

impl BridgedPopulation {
    /// A population that knows no bounds.
    pub fn new(
        connection: &'static Connection,
        variant: Variant,
        members: &[(Opponent, f64)],
    ) -> Result<Self, InputError> {
        let probabilities = connection.opponents.probabilities(members)?;
        Ok(Self { connection, variant, probabilities, bounds: Vec::new() })
    }

    /// Asks the program for the bounds now, since a failure could not be reported later.
    pub fn with_bounds(mut self) -> Result<Self, InputError> {
        // A program that names no opponents knows the bounds of all its tasks, and not of a fixed one.
        let (connection, is_named) = (self.connection, self.connection.opponents.are_named());
        if !connection.hello.bounds || (!is_named && self.probabilities.contains_key(FIXED)) {
            return Ok(self);
        }
        for &seats in Seats::ALL {
            let request = Request::Bounds {
                opponents: if is_named { &self.probabilities } else { &BTreeMap::new() },
                seats: seats.each().iter().map(|&seat| seat as usize).collect(),
            };
            match connection.ask(&request).map_or(Ok(None), BoundsReply::checked) {
                Ok(bounds) => self.bounds.extend(bounds.map(|bounds| (seats, bounds))),
                Err(cause) => connection.fail(cause),
            }
        }
        connection.fault().map_or(Ok(self), |fault| Err(InputError(fault)))
    }
}

impl Population for BridgedPopulation {
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task> {
        let seed = seed.named(split.name());
        let (names, weights): (Vec<&str>, Vec<f64>) = self.probabilities.iter().unzip();
        let name = names[seed.named("opponent").rng().weighted(&weights)];
        let (task, opponent_name) = match self.connection.opponents.are_named() {
            true => (portable_seed(seed), Some(name)),
            false if name == FIXED => (0, None),
            false => (portable_seed(seed), None),
        };
        let Self { connection, variant, .. } = *self;
        Arc::new(TaskSetup { connection, variant, task, split, opponent_name })
    }

    fn bounds(&self, seats: Seats, _: usize) -> Option<Bounds> {
        self.bounds.iter().find(|(asked, _)| *asked == seats).map(|(_, bounds)| *bounds)
    }
}

impl Task for TaskSetup {
    /// A swap takes its notes from a task with another description. So in a game of several named
    /// opponents the seed is left out, or the notes could be about the very same opponent.
    fn describe(&self) -> String {
        let is_known_by_name =
            self.connection.opponents.are_several() && !self.connection.hello.solo;
        match self.opponent_name {
            Some(name) if is_known_by_name => name.to_owned(),
            Some(name) => format!("{name}, {} task {}", self.split, self.task),
            None => format!("{} task {}", self.split, self.task),
        }
    }

    fn family(&self) -> String {
        self.opponent_name.unwrap_or(OWN).to_owned()
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        Box::new(Episode::first(*self, setup))
    }
}
