//! The trait that a single-agent world implements.

use mage_core::{InputError, Rng, Seed};

use super::tutor::Tutor;

/// The [outcome](World::outcome) of an episode that is won. Every other outcome is a failure.
pub const WON: usize = 0;

/// The start of the [text of every action](World::action_text) in a world.
pub const PROMPT: &str = "\n>";

/// A single-agent world. A value is one task, together with the state of one episode of it. Every
/// episode starts from a clone of the task as it was generated.
///
/// [`Solo`](crate::Solo) turns a world into a [`Game`](mage_core::Game). `tests/example_world` in
/// this crate is a complete example.
pub trait World: Clone + Send + Sync + 'static {
    /// Something that the agent can do.
    type Action: Copy + PartialEq;

    /// See [`Game::name`](mage_core::Game::name).
    const NAME: &'static str;
    /// See [`Game::title`](mage_core::Game::title).
    const TITLE: &'static str;
    /// See [`Game::rules`](mage_core::Game::rules).
    const RULES: &'static str;
    /// A sentence for each way in which an episode can end, with a space before it. The win is first.
    const OUTCOMES: &'static [&'static str] = &[" I won.", " I lost."];
    /// Whether the world implements [`demonstrate`](Self::demonstrate).
    const HAS_DEMONSTRATOR: bool = false;
    /// The scripted tutor of a built-in world, which is kept as a baseline. A new world has none.
    #[doc(hidden)]
    const TUTOR: Option<Tutor<Self, Self::Action>> = None;

    /// Draws a task that can be solved. If `ood` is set, the task is for the out-of-distribution
    /// split, and should be of a kind that is never drawn otherwise.
    ///
    /// The other tasks are divided among the train, validation and test splits by their
    /// [`split_key`](Self::split_key). A world needs a hundred or more distinct tasks, so that no
    /// split is empty. Drawing from an empty split panics.
    fn generate(rng: &mut Rng, ood: bool) -> Self;
    /// Reads the tasks in a user's file. There must be at least one. By default files are refused.
    fn from_file(name: &str, _text: &str) -> Result<Vec<Self>, InputError> {
        Err(InputError(format!("{name}: {} reads no task files; sokoban does", Self::NAME)))
    }
    /// A description of the whole task, including what is hidden from the agent.
    fn describe(&self) -> String;
    /// The hash that decides the task's split. Tasks that are nearly the same should share it.
    fn split_key(&self) -> u64 {
        fingerprint(&self.describe())
    }
    /// How hard the task is, for the curriculum and the `easy` and `hard` families. Only the order
    /// of the values matters.
    fn difficulty(&self) -> usize {
        0
    }
    /// See [`Task::best_pass`](mage_core::Task::best_pass).
    fn best_pass(&self, _episodes: usize) -> Option<f64> {
        None
    }

    /// Appends what the agent sees before its first action. The text begins with a line break.
    fn write_opening(&self, text: &mut Vec<String>);
    /// The legal actions. There must be at least one until the episode is over.
    fn actions(&self) -> Vec<Self::Action>;
    /// The action as the agent writes it, such as `"\n> open the door,"`. The text begins with
    /// [`PROMPT`], and may not be a prefix of another legal action's text.
    fn action_text(&self, action: Self::Action) -> String;
    /// Takes the action, and appends what the agent then sees to `text`.
    fn step(&mut self, action: Self::Action, text: &mut Vec<String>);
    /// Whether the next move is free text. There is then one legal action, which types a stock text.
    fn is_typing(&self) -> bool {
        false
    }
    /// Takes a move that is free text, and appends what the agent then sees to `text`.
    fn type_in(&mut self, _typed: &str, _text: &mut Vec<String>) {}
    /// How the episode ended, as an index into [`OUTCOMES`](Self::OUTCOMES). It is `None` until then.
    fn outcome(&self) -> Option<usize>;
    /// The reward of a finished episode. By default it is 1 for a win and 0 otherwise.
    fn score(&self) -> f64 {
        f64::from(self.outcome() == Some(WON))
    }
    /// See [`Environment::observation`](mage_core::Environment::observation).
    fn observation(&self) -> String;

    /// The [facts](mage_core::Environment::facts) that a note may quote, to which the outcome is
    /// added. By default each action with its reply is a fact. Override this if those are long.
    fn short_facts(&self) -> Option<Vec<String>> {
        None
    }
    /// See [`Game::phrases`](mage_core::Game::phrases).
    fn phrases() -> Vec<String> {
        Vec::new()
    }
    /// The actions of the [demonstrator](mage_core::Demonstrator), grouped in ranks from best to
    /// worst. It is used only if [`HAS_DEMONSTRATOR`](Self::HAS_DEMONSTRATOR) is set.
    fn demonstrate(&self) -> Vec<Vec<Self::Action>> {
        vec![self.actions()]
    }
    /// What the demonstrator types when the move is free text.
    fn demonstrate_typing(&self) -> Option<String> {
        None
    }
}

/// A hash that is the same on every platform and in every release.
pub(crate) fn fingerprint(content: &str) -> u64 {
    Seed(0).named(content).0
}

/// Appends each phrase to `text` as a piece of its own.
pub(crate) fn say(text: &mut Vec<String>, phrases: &[&str]) {
    text.extend(phrases.iter().map(|&phrase| phrase.to_owned()));
}
