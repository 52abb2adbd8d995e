//! The real ALFWorld, through the bridge, in the shortened text of the built-in game.

use std::sync::Arc;

use anyhow::Result;
use mage_core::{
    Bounds, Environment, Game, InputError, Opponent, OpponentInfo, Population, Seats, Seed, Setup,
    Split, Task,
};
use mage_games::alfworld::{self, Episode, TextGame};

use crate::error::bad_input;

/// Shortens the text of a bridged game, which must be ALFWorld.
pub fn shorten(bridged: &'static dyn Game) -> Result<&'static dyn Game> {
    match bridged.name() {
        name if name == alfworld::GAME.name() => Ok(Box::leak(Box::new(Shortened(bridged)))),
        name => {
            Err(bad_input(format!("only alfworld has a short text, and the program plays {name}")))
        }
    }
}

/// A bridged game, or one of its populations or tasks, whose episodes are shortened.
struct Shortened<T>(T);

impl Game for Shortened<&'static dyn Game> {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn title(&self) -> &'static str {
        self.0.title()
    }

    fn unit(&self) -> &'static str {
        alfworld::GAME.unit()
    }

    fn rules(&self) -> String {
        alfworld::GAME.rules()
    }

    fn is_solo(&self) -> bool {
        true
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        self.0.opponents()
    }

    fn unseen_opponent(&self) -> &'static str {
        self.0.unseen_opponent()
    }

    fn fixed_opponent(&self) -> &'static str {
        self.0.fixed_opponent()
    }

    fn fault(&self) -> Option<String> {
        self.0.fault()
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        Ok(Box::new(Shortened(self.0.population(members)?)))
    }
}

impl Population for Shortened<Box<dyn Population>> {
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task> {
        Arc::new(Shortened(self.0.draw(seed, split)))
    }

    fn bounds(&self, _: Seats, _: usize) -> Option<Bounds> {
        None
    }
}

impl Task for Shortened<Arc<dyn Task>> {
    fn describe(&self) -> String {
        self.0.describe()
    }

    fn family(&self) -> String {
        self.0.family()
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        let episode = self.0.start(setup);
        Box::new(Episode::new(RealGame { commands: commands(&*episode), episode }, setup.episode))
    }
}

/// A bridged episode, with the text and the commands as its program gave them.
struct RealGame {
    episode: Box<dyn Environment>,
    commands: Vec<String>,
}

fn commands(episode: &dyn Environment) -> Vec<String> {
    episode.legal().iter().map(|it| it.trim().trim_start_matches("> ").to_owned()).collect()
}

impl TextGame for RealGame {
    fn feedback(&self) -> &str {
        self.episode.text().last().map_or("", String::as_str)
    }

    fn commands(&self) -> &[String] {
        &self.commands
    }

    fn step(&mut self, command: &str) {
        let index = self.commands.iter().position(|it| it == command);
        self.episode.play(index.expect("an episode types only admissible commands"));
        self.commands = commands(&*self.episode);
    }

    fn is_won(&self) -> bool {
        self.episode.is_won()
    }
}
