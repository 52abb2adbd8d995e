//! What the single-agent worlds share. A [`World`] has rules and words; this module makes a
//! [`Game`](mage_core::Game) of it, with splits, a curriculum, notes and a fact checker.

mod attempt;
mod game;
mod note;
#[cfg(test)]
pub(crate) mod tests;

pub use attempt::Attempt;
pub(crate) use game::{Solo, fingerprint};
use mage_core::{InputError, Rng};
pub(crate) use note::{Facts, Wording};

/// The index of a world's first outcome, which is its only win.
pub(crate) const WON: usize = 0;

/// Opens every command.
pub(crate) const PROMPT: &str = "\n>";

/// A task, and how far an episode of it has come. Every episode starts from a copy of the task.
pub(crate) trait World: Clone + Send + Sync + 'static {
    type Action: Copy + PartialEq;

    const NAME: &'static str;
    const TITLE: &'static str;
    /// See [`Game::rules`](mage_core::Game::rules).
    const RULES: &'static str;
    const WORDING: Wording;

    /// Every phrase of its episodes and of the items of its notes.
    fn phrases() -> Vec<String>;
    /// Whether this could stand in a note's list.
    fn is_item(text: &str) -> bool;

    /// Any task that can be done: one of the usual kind, or one of the `ood` split.
    fn generate(rng: &mut Rng, ood: bool) -> Self;
    /// The tasks in a file that a user wrote.
    fn from_file(name: &str, _text: &str) -> Result<Vec<Self>, InputError> {
        Err(InputError(format!("{name}: {} reads no task files; sokoban does", Self::NAME)))
    }
    /// All of the task, what is hidden too.
    fn describe(&self) -> String;
    /// Decides the split. Tasks that are much the same should agree on it.
    fn content(&self) -> u64 {
        fingerprint(&self.describe())
    }
    /// Only the order matters.
    fn difficulty(&self) -> usize;
    /// The chance that the best explorer succeeds within so many episodes, where that is known.
    fn best_pass(&self, _episodes: usize) -> Option<f64> {
        None
    }

    fn open(&self, text: &mut Vec<String>);
    fn actions(&self) -> Vec<Self::Action>;
    fn word(&self, action: Self::Action) -> String;
    /// Does it, and adds to `text` what the agent then sees.
    fn act(&mut self, action: Self::Action, text: &mut Vec<String>);
    /// Whether free text is wanted. There is then one action, which types a stock text.
    fn is_typing(&self) -> bool {
        false
    }
    fn type_in(&mut self, _typed: &str, _text: &mut Vec<String>) {}
    /// An index into the wording's outcomes, once the episode is over.
    fn outcome(&self) -> Option<usize>;
    fn score(&self) -> f64 {
        f64::from(self.outcome() == Some(WON))
    }
    fn observation(&self) -> String;
    /// Shorter [facts](mage_core::Environment::facts) than the commands with their replies. The
    /// outcome is added to them.
    fn short_facts(&self) -> Option<Vec<String>> {
        None
    }
    /// The actions of its [demonstrator](mage_core::Demonstrator), in ranks from the best down.
    fn demonstrate(&self) -> Vec<Vec<Self::Action>>;
    /// What the demonstrator types, when free text is wanted.
    fn demonstrate_typing(&self) -> Option<String> {
        None
    }

    /// All that a tutor's note on this episode may claim.
    fn facts(&self) -> Facts;
    /// The tutor's action. It knows only the episode's text and what is `noted`.
    fn tutor(&self, noted: &Facts, rng: &mut Rng) -> Self::Action;
    fn tutor_typing(&self, _rng: &mut Rng) -> String {
        String::new()
    }
}

pub(crate) fn say(text: &mut Vec<String>, phrases: &[&str]) {
    text.extend(phrases.iter().map(|&phrase| phrase.to_owned()));
}
