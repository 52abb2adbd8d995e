//! A game that another program runs. `docs/bridge.md` has the protocol.

mod child;
mod episode;
mod reply;
mod tutor;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mage_core::{
    Bounds, Environment, Game, InputError, Opponent, OpponentInfo, Population, Seats, Seed, Setup,
    Split, Task, UnknownChoice,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::{child::Child, episode::Episode, reply::Hello};

const PROTOCOL: u32 = 1;
const OWN: &str = "own";

pub struct Bridge {
    command: String,
    name: &'static str,
    is_solo: bool,
    rules: Option<String>,
    /// The child, or what went wrong with it.
    child: Mutex<Result<Child, String>>,
}

impl Bridge {
    pub fn start(command: &str) -> Result<Self, InputError> {
        let greet = || {
            let mut child = Child::start(command)?;
            let hello: Hello = child.ask(&json!({ "op": "hello", "protocol": PROTOCOL }))?;
            match hello.protocol {
                PROTOCOL => Ok((child, hello)),
                other => Err(format!("speaks protocol {other}, and mage speaks {PROTOCOL}")),
            }
        };
        let (child, hello) = greet().map_err(|cause| InputError(blame(command, &cause)))?;
        let (command, child) = (command.to_owned(), Mutex::new(Ok(child)));
        Ok(Self {
            command,
            name: hello.name.leak(),
            is_solo: hello.solo,
            rules: hello.rules,
            child,
        })
    }

    fn child(&self) -> MutexGuard<'_, Result<Child, String>> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// None once the child has failed.
    fn ask<T: DeserializeOwned>(&self, request: &Value) -> Option<T> {
        let mut child = self.child();
        let reply = child.as_mut().ok()?.ask(request);
        reply.map_err(|cause| *child = Err(cause)).ok()
    }

    /// Stops the child. The first cause is the one that is kept.
    fn fail(&self, cause: String) {
        let mut child = self.child();
        if child.is_ok() {
            *child = Err(cause);
        }
    }
}

fn blame(command: &str, cause: &str) -> String {
    format!("the game's program, `{command}`, {cause}")
}

/// A bridge lasts as long as the process, as the project's own games do.
#[derive(Clone, Copy)]
pub struct Bridged {
    pub bridge: &'static Bridge,
    /// Whether the agent reads each reward, and each action is a round. A model that the tutor taught
    /// has never read one, and plays without them.
    pub tells_rewards: bool,
}

impl Game for Bridged {
    fn name(&self) -> &'static str {
        self.bridge.name
    }

    fn title(&self) -> &'static str {
        self.bridge.name
    }

    fn unit(&self) -> &'static str {
        "reward"
    }

    fn rules(&self) -> String {
        let bare = || format!("You are playing {}. Get the highest reward.", self.bridge.name);
        self.bridge.rules.clone().unwrap_or_else(bare)
    }

    fn is_solo(&self) -> bool {
        self.bridge.is_solo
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
        self.bridge.child().as_ref().err().map(|cause| blame(&self.bridge.command, cause))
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

/// Any language can seed a generator with it.
fn small(seed: Seed) -> u32 {
    (seed.0 >> 33) as u32
}

impl Population for Bridged {
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task> {
        Arc::new(Drawn { game: *self, task: small(seed.named(split.name())), split })
    }

    fn bounds(&self, _: Seats, _: usize) -> Option<Bounds> {
        None
    }
}

struct Drawn {
    game: Bridged,
    task: u32,
    split: Split,
}

impl Task for Drawn {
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
            "chance": small(setup.chance),
            "opponent": small(setup.opponent),
        });
        Box::new(Episode::start(self.game, request))
    }
}
