//! A bridged game and its tasks, as the traits of `mage-core` see them.

use std::sync::Arc;

use mage_core::{
    Bounds, Environment, Game, InputError, Opponent, OpponentInfo, Population, Seats, Seed, Setup,
    Split, Task, UnknownChoice,
};
use serde_json::json;

use super::{connection::Connection, episode::Episode};

/// The name of a bridged game's only opponent, which the program plays itself.
const OWN: &str = "own";

/// A game that another program runs. Like a built-in game, it lasts as long as the process.
#[derive(Clone, Copy)]
pub struct BridgedGame {
    pub connection: &'static Connection,
    /// Whether the agent's text shows each reward, and each action counts as a round.
    pub shows_rewards: bool,
}

impl Game for BridgedGame {
    fn name(&self) -> &'static str {
        self.connection.name
    }

    fn title(&self) -> &'static str {
        self.connection.name
    }

    fn unit(&self) -> &'static str {
        "reward"
    }

    fn rules(&self) -> String {
        let default =
            || format!("You are playing {}. Get the highest reward.", self.connection.name);
        self.connection.rules.clone().unwrap_or_else(default)
    }

    fn is_solo(&self) -> bool {
        self.connection.is_solo
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        &[OpponentInfo { name: OWN, about: "Whatever the program plays or draws" }]
    }

    fn unseen_opponent(&self) -> &'static str {
        OWN
    }

    fn fixed_opponent(&self) -> &'static str {
        OWN
    }

    fn fault(&self) -> Option<String> {
        self.connection.fault()
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        for (Opponent::Named(name) | Opponent::File { name, .. }, _) in members {
            if !name.eq_ignore_ascii_case(OWN) {
                return Err(UnknownChoice::new("opponent", name, [OWN]).into());
            }
        }
        Ok(Box::new(*self))
    }
}

/// Cuts a seed to 31 bits, which the RNG of any language accepts.
fn portable_seed(seed: Seed) -> u32 {
    (seed.0 >> 33) as u32
}

impl Population for BridgedGame {
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task> {
        Arc::new(BridgedTask { game: *self, task: portable_seed(seed.named(split.name())), split })
    }

    fn bounds(&self, _: Seats, _: usize) -> Option<Bounds> {
        None
    }
}

struct BridgedTask {
    game: BridgedGame,
    task: u32,
    split: Split,
}

impl Task for BridgedTask {
    fn describe(&self) -> String {
        format!("{} task {}", self.split, self.task)
    }

    fn family(&self) -> String {
        OWN.to_owned()
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        let request = json!({
            "op": "reset",
            "task": self.task,
            "split": self.split,
            "seat": setup.seat as usize,
            "chance": portable_seed(setup.chance),
            "opponent": portable_seed(setup.opponent),
        });
        Box::new(Episode::start(self.game.connection, self.game.shows_rewards, request))
    }
}
