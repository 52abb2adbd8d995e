//! A whole single-agent world, written outside `mage-games`.
//!
//! A lock has a secret code of four keys. An episode ends at the first wrong key, so the agent has to
//! remember from one episode to the next which keys were right.

use mage_core::{Game, Rng};
use mage_games::{PROMPT, Solo, WON, World};

/// The game that is made of this world.
pub const GAME: &dyn Game = &Solo::<Lock>::NEW;

const KEYS: usize = 4;
/// An index into [`World::OUTCOMES`], whose default is a win and then a loss.
const LOST: usize = 1;

#[derive(Clone)]
struct Lock {
    /// The task, which the agent never sees.
    code: Vec<usize>,
    /// The keys that have been pressed in this episode.
    pressed: Vec<usize>,
}

impl World for Lock {
    /// The key to press.
    type Action = usize;

    const NAME: &'static str = "lock";
    const TITLE: &'static str = "Lock";
    const RULES: &'static str =
        "Press the keys of a secret code in order. A wrong key jams the lock.";

    /// An out-of-distribution task has a longer code.
    fn generate(rng: &mut Rng, ood: bool) -> Self {
        let length = if ood { 5 } else { 4 };
        Self { code: (0..length).map(|_| 1 + rng.below(KEYS)).collect(), pressed: Vec::new() }
    }

    fn describe(&self) -> String {
        format!("code {:?}", self.code)
    }

    fn write_opening(&self, text: &mut Vec<String>) {
        text.push("\nThe lock is shut.".into());
    }

    fn actions(&self) -> Vec<usize> {
        (1..=KEYS).collect()
    }

    fn action_text(&self, key: usize) -> String {
        format!("{PROMPT} press {key},")
    }

    fn step(&mut self, key: usize, text: &mut Vec<String>) {
        self.pressed.push(key);
        let reply = if self.code.starts_with(&self.pressed) { " it clicks." } else { " it jams." };
        text.push(reply.into());
    }

    fn outcome(&self) -> Option<usize> {
        if self.pressed == self.code {
            Some(WON)
        } else if self.code.starts_with(&self.pressed) {
            None
        } else {
            Some(LOST)
        }
    }

    fn observation(&self) -> String {
        format!("{:?}", self.pressed)
    }
}
