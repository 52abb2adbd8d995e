//! The interface that a game implements. A [`Game`] builds a [`Population`] of opponents. For each
//! meta-episode a [`Task`] is drawn from the population, and for each episode the task starts an
//! [`Environment`].

use std::{any::Any, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    Demonstrator, Rng, Seed, TutorScript, UnknownChoice, Verdict, choice, record::ROUNDING,
    text::lines,
};

choice! {
    /// Whether a player moves first or second.
    pub enum Seat as "seat" { First = "first", Second = "second" }
}

impl Seat {
    /// The other player's seat.
    pub fn other(self) -> Self {
        match self {
            Self::First => Self::Second,
            Self::Second => Self::First,
        }
    }
}

choice! {
    /// The seats that the agent takes over many meta-episodes.
    pub enum Seats as "seat" { First = "first", Second = "second", Both = "both" }
}

impl Seats {
    /// The seats that this setting includes.
    pub fn each(self) -> &'static [Seat] {
        match self {
            Self::First => &[Seat::First],
            Self::Second => &[Seat::Second],
            Self::Both => Seat::ALL,
        }
    }

    /// The seat of the nth trial or group. With `both`, the two seats alternate.
    pub fn nth(self, index: usize) -> Seat {
        self.each()[index % self.each().len()]
    }
}

choice! {
    /// How the episodes of a meta-episode relate to each other.
    pub enum Protocol as "protocol" {
        /// Every episode is played, with new chance outcomes. The final one counts.
        Fresh = "fresh",
        /// Every episode restarts the same deal, until the first win.
        Retry = "retry",
    }
}

choice! {
    /// A set of tasks. `ood` (out of distribution) holds kinds of task that training never draws.
    pub enum Split as "split" { Train = "train", Validation = "validation", Test = "test", Ood = "ood" }
}

/// An error in a user's input. The message names the place, the cause and the valid choices.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InputError(pub String);

impl From<UnknownChoice> for InputError {
    fn from(error: UnknownChoice) -> Self {
        Self(error.to_string())
    }
}

/// An opponent as a user gives it: the name of a built-in one, or a file that defines one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Opponent {
    Named(String),
    File { name: String, text: String },
}

/// A built-in opponent's name and its one-line description, for help texts and menus.
#[derive(Debug, Clone, Copy)]
pub struct OpponentInfo {
    pub name: &'static str,
    pub about: &'static str,
}

/// The two reference scores between which an adaptive agent should lie.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The mean reward of the best policy that ignores who the opponent is.
    pub floor: f64,
    /// The mean reward of the best response to each opponent.
    pub ceiling: f64,
}

/// A game: its names, its opponents and its rules.
pub trait Game: Sync {
    /// The name in flags, files and URLs.
    fn name(&self) -> &'static str;
    /// The name that people read, such as "Kuhn poker".
    fn title(&self) -> &'static str;
    /// The unit of a reward, such as "chips per hand".
    fn unit(&self) -> &'static str;
    /// The rules in a few sentences. They are the system prompt of a chat model, which has had no
    /// warm start to learn them from.
    fn rules(&self) -> String {
        format!(
            "You are playing {} for several episodes. Get the highest {} in the last one.",
            self.title(),
            self.unit()
        )
    }
    /// Whether this is a single-agent world. Its "opponents" are then families of tasks, and an
    /// opponent file holds tasks.
    fn is_solo(&self) -> bool {
        false
    }
    /// The protocol that is used when the user names none.
    fn default_protocol(&self) -> Protocol {
        if self.is_solo() { Protocol::Retry } else { Protocol::Fresh }
    }
    /// The named opponents. The first one is the default.
    fn opponents(&self) -> &'static [OpponentInfo];
    /// The opponent that no preset trains against. It is the default opponent of the `ood` split.
    fn unseen_opponent(&self) -> &'static str;
    /// The opponent of a method that trains against only one opponent.
    fn fixed_opponent(&self) -> &'static str;
    /// A regular expression that splits a [tutor's](TutorScript) text into phrases. In a model that
    /// the tutor teaches, no token spans two phrases. A game without a tutor does not need it.
    fn phrase_pattern(&self) -> &'static str {
        r" ?\w+|\W"
    }
    /// Optionally, every phrase of the game's text. Each is then one token of a pocket model. If
    /// the list is empty, the tokens are learned from a sample of the text.
    fn phrases(&self) -> Vec<String> {
        Vec::new()
    }
    /// The error of a game that another program runs, once that program has failed. From then on
    /// every episode ends at once, and its result must be discarded.
    fn fault(&self) -> Option<String> {
        None
    }
    /// Builds the population of these opponents. Each has a sampling weight, which must be
    /// positive.
    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError>;
    /// The population that holds only the default opponent.
    fn default_population(&self) -> Box<dyn Population> {
        let default = Opponent::Named(self.opponents()[0].name.into());
        self.population(&[(default, 1.0)]).expect("a game knows its own opponents")
    }
    /// The game as a [`Tabular`] one, if it is small enough to be solved exactly.
    fn tabular(&self) -> Option<&dyn Tabular> {
        None
    }
}

/// For each of a [`Tabular`] game's situations, the probability of each legal move.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PolicyTable(pub Vec<Vec<f64>>);

/// A game with so few situations that a whole policy can be written out and a best response to it
/// computed.
pub trait Tabular: Sync {
    /// The observation without anything that only tells how far the meta-episode has come, such as
    /// the episode's number.
    fn situations(&self) -> Vec<(Vec<String>, Vec<String>)>;
    /// What a best response wins against the policy, averaged over both seats. It is 0 for an
    /// equilibrium.
    fn exploitability(&self, policy: &PolicyTable) -> f64;
    /// An opponent who plays the policy.
    fn imitator(&self, policy: &PolicyTable) -> Arc<dyn Task>;
    /// An opponent who plays a best response to the policy.
    fn exploiter(&self, policy: &PolicyTable) -> Arc<dyn Task>;
}

/// A distribution over tasks. In a two-player game a task is an opponent.
pub trait Population: Send + Sync {
    /// Draws a task of this split. The same seed must give the same task.
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task>;
    /// Draws a training task that is easier than most, for a curriculum. By default it draws any
    /// training task.
    fn draw_easy(&self, seed: Seed) -> Arc<dyn Task> {
        self.draw(seed, Split::Train)
    }
    /// The floor and the ceiling of an episode's reward under `fresh`, if they can be computed.
    fn bounds(&self, seats: Seats, rounds: usize) -> Option<Bounds>;
}

/// The opponent or level that stays the same through a meta-episode. The agent has to discover it
/// by playing.
pub trait Task: Send + Sync {
    /// A description that distinguishes this task from every other, so it includes everything that
    /// was drawn at random.
    fn describe(&self) -> String;
    /// Starts an episode.
    fn start(&self, setup: Setup) -> Box<dyn Environment>;
    /// The name of this kind of task. It leaves out what was drawn at random.
    fn family(&self) -> String {
        self.describe()
    }
    /// The expected reward of the best response in one episode, if it can be computed.
    fn ceiling(&self, _seat: Seat) -> Option<f64> {
        None
    }
    /// The best possible Pass@k for k episodes, if it can be computed. That is the probability of
    /// at least one win for an optimal player who sees only what the agent sees and forgets
    /// nothing.
    fn best_pass(&self, _episodes: usize) -> Option<f64> {
        None
    }
}

/// The settings and seeds of one episode.
#[derive(Debug, Clone, Copy)]
pub struct Setup {
    /// The index of the episode in its meta-episode, counted from 0.
    pub episode: usize,
    /// The agent's seat.
    pub seat: Seat,
    /// The number of hands in the episode, for a game that is played in hands.
    pub rounds: usize,
    /// The seed of chance events, such as deals. Under `retry` it is the same in every episode.
    pub chance: Seed,
    /// The seed of the opponent's random choices.
    pub opponent: Seed,
}

/// Who moves next in an episode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Agent,
    Opponent,
    Over,
}

/// An episode in which each round is one move of the agent, and then one of the opponent, who has
/// not seen it. The model learns to say which move it expects. Its plans have no rules, because a
/// rule cannot describe a mixed strategy.
pub trait Simultaneous {
    /// For each of the opponent's moves, the sentence in which the agent says that it expects that
    /// move.
    fn expectations(&self) -> Vec<String>;
    /// The opponent's move in each finished round, as an index into those sentences.
    fn revealed_moves(&self) -> Vec<usize>;
}

/// One episode of a game. The page downcasts it to the game's own type in order to draw a board.
pub trait Environment: Any + Send + Sync {
    /// Who moves next.
    fn turn(&self) -> Turn;
    /// The legal moves of the player whose turn it is, worded as that player would say them. No
    /// move may be a prefix of another, and the list is empty once the episode is over.
    fn legal(&self) -> Vec<String>;
    /// Plays the move at this index of [`legal`](Self::legal).
    fn play(&mut self, action: usize);
    /// Whether the agent's move is free text, such as a query. [`legal`](Self::legal) then holds one
    /// stock text, for players who cannot type.
    fn is_typing(&self) -> bool {
        false
    }
    /// Plays a move that is free text.
    fn type_in(&mut self, _text: &str) {}
    /// The move that the task's own opponent makes now, as an index into [`legal`](Self::legal).
    fn opponent_move(&self) -> usize;
    /// Everything that the agent has seen and done, in pieces of text. Pieces are only ever added
    /// at the end, and each of the agent's moves is added exactly as [`legal`](Self::legal) words
    /// it.
    fn text(&self) -> &[String];
    /// Everything that a person in the opponent's seat has seen, as lines for display.
    fn opponent_text(&self) -> Vec<String>;
    /// A key for the agent's present state. Steps of a group that have the same key share a
    /// baseline in the advantage.
    fn observation(&self) -> String;
    /// The observation, less anything that only tells how far the meta-episode has come.
    fn situation(&self) -> String {
        self.observation()
    }
    /// The regret of a finished episode: the expected reward that the agent's moves lost, each
    /// compared with the best move against this opponent. Its mean is the ceiling minus the mean
    /// reward, but it has much less noise.
    fn regret(&self) -> Option<f64> {
        None
    }
    /// The probability that an equilibrium gives each of the [legal](Self::legal) moves. A game that
    /// knows an equilibrium must give it in every position. It is a baseline, and teaches no model.
    fn equilibrium(&self) -> Option<Vec<f64>> {
        None
    }
    /// What each finished round added to the episode's reward.
    fn round_rewards(&self) -> Vec<f64>;
    /// Whether the episode was a success. A game that gives partial scores should override this.
    fn is_won(&self) -> bool {
        self.round_rewards().iter().sum::<f64>() >= ROUNDING
    }
    /// The facts that a note may quote about the episode so far, in order. Each fact begins with a
    /// line break. By default the facts are the lines of the text. A game may word them more
    /// briefly, but they must say only what the agent saw, and not what it means.
    fn facts(&self) -> Vec<String> {
        lines(self.text())
    }
    /// Starts the episode that follows this finished one, in a game whose state lasts through a
    /// meta-episode, such as an opponent's memory. With `None`, the [task](Task::start) starts it.
    fn next_episode(&self, _setup: Setup) -> Option<Box<dyn Environment>> {
        None
    }
    /// Whether each note takes the place of the one before it. The agent then reads only its latest
    /// memory, so a meta-episode of any length has prompts of the same size, and the
    /// [facts](Self::facts) may sum up earlier episodes too.
    fn has_running_note(&self) -> bool {
        false
    }
    /// The episode as a [`Simultaneous`] one, if the opponent chooses without seeing the agent's
    /// move.
    fn simultaneous(&self) -> Option<&dyn Simultaneous> {
        None
    }
    /// The script that can show a warm start how an episode is played, if the game has one.
    fn demonstrator(&self) -> Option<&dyn Demonstrator> {
        None
    }
    /// The game's own tutor, if it has one.
    fn tutor(&self) -> Option<&dyn TutorScript> {
        None
    }

    // A game that was written for version 0.1 implements its tutor as the five methods below, so the
    // tutor is always reached through them.

    /// Fact-checks a note in the tutor's format. A new game implements [`tutor`](Self::tutor) instead.
    fn check(&self, reflection: &str) -> Verdict {
        self.tutor().map_or(Verdict::Malformed, |tutor| tutor.check_note(reflection))
    }
    /// Draws the tutor's move, as an index into the legal moves. A new game implements [`tutor`](Self::tutor) instead.
    fn tutor_move(&self, notes: &[&str], rng: &mut Rng) -> usize {
        match self.tutor() {
            Some(tutor) => tutor.draw_moves(notes, rng, 1)[0],
            None => rng.below(self.legal().len()),
        }
    }
    /// Draws `count` of the tutor's moves for the same situation. A new game implements [`tutor`](Self::tutor) instead.
    fn tutor_moves(&self, notes: &[&str], rng: &mut Rng, count: usize) -> Vec<usize> {
        match self.tutor() {
            Some(tutor) => tutor.draw_moves(notes, rng, count),
            None => (0..count).map(|_| self.tutor_move(notes, rng)).collect(),
        }
    }
    /// Draws the tutor's typed move. A new game implements [`tutor`](Self::tutor) instead.
    fn tutor_typing(&self, rng: &mut Rng) -> String {
        self.tutor().map(|tutor| tutor.draw_typed_move(rng)).unwrap_or_default()
    }
    /// Draws the tutor's note on this episode. A new game implements [`tutor`](Self::tutor) instead.
    fn tutor_reflection(&self, notes: &[&str], rng: &mut Rng) -> String {
        self.tutor().map(|tutor| tutor.draw_note(notes, rng)).unwrap_or_default()
    }
}
