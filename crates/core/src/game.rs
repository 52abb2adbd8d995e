//! What a game must provide: a [`Game`] builds a [`Population`], from which a [`Task`] is drawn for
//! each meta-episode, which starts an [`Environment`] for each episode.

use std::{any::Any, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Demonstrator, Rng, Seed, TutorScript, UnknownChoice, choice};

choice! {
    pub enum Seat as "seat" { First = "first", Second = "second" }
}

impl Seat {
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
    pub fn each(self) -> &'static [Seat] {
        match self {
            Self::First => &[Seat::First],
            Self::Second => &[Seat::Second],
            Self::Both => Seat::ALL,
        }
    }

    /// The seat of the nth trial or group: both seats take turns.
    pub fn nth(self, index: usize) -> Seat {
        self.each()[index % self.each().len()]
    }
}

choice! {
    pub enum Protocol as "protocol" {
        /// Every episode is played, with new chance outcomes. The final one counts.
        Fresh = "fresh",
        /// Every episode restarts the same deal, until the first win.
        Retry = "retry",
    }
}

choice! {
    pub enum Split as "split" { Train = "train", Validation = "validation", Test = "test", Ood = "ood" }
}

/// Input that a user got wrong. The message names the place, the cause and the valid choices.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InputError(pub String);

impl From<UnknownChoice> for InputError {
    fn from(error: UnknownChoice) -> Self {
        Self(error.to_string())
    }
}

/// An opponent as a user names it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Opponent {
    Named(String),
    File { name: String, text: String },
}

#[derive(Debug, Clone, Copy)]
pub struct OpponentInfo {
    pub name: &'static str,
    pub about: &'static str,
}

/// What a score is read against.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The best play that ignores who the opponent is.
    pub floor: f64,
    /// The best response to each opponent.
    pub ceiling: f64,
}

pub trait Game: Sync {
    /// The name in flags, files and URLs.
    fn name(&self) -> &'static str;
    fn title(&self) -> &'static str;
    /// What a reward measures.
    fn unit(&self) -> &'static str;
    /// The rules, for a pretrained model, which has not learned them from a warm start.
    fn rules(&self) -> String {
        format!(
            "You are playing {} for several episodes. Get the highest {} in the last one.",
            self.title(),
            self.unit()
        )
    }
    /// Whether the agent is alone. Its "opponents" are then families of tasks, and a file holds tasks.
    fn is_solo(&self) -> bool {
        false
    }
    fn default_protocol(&self) -> Protocol {
        if self.is_solo() { Protocol::Retry } else { Protocol::Fresh }
    }
    /// The named opponents, the default one first.
    fn opponents(&self) -> &'static [OpponentInfo];
    /// The opponent that no preset trains against: the default of the `ood` split.
    fn unseen_opponent(&self) -> &'static str;
    /// The opponent of a method that trains against only one.
    fn fixed_opponent(&self) -> &'static str;
    /// A regular expression for the phrases of a [tutor's](TutorScript) text. No token of a model that
    /// the tutor teaches spans two. A game without a tutor has no use for it.
    fn phrase_pattern(&self) -> &'static str {
        r" ?\w+|\W"
    }
    /// Every phrase of the game's text, if the game cares to list them. Each is then one token of a
    /// pocket model. Otherwise the tokens are learned from a sample of the text.
    fn phrases(&self) -> Vec<String> {
        Vec::new()
    }
    /// Why a game that is run by another program has stopped. From then on its episodes end at once,
    /// and mean nothing.
    fn fault(&self) -> Option<String> {
        None
    }
    /// Opponents with their weights, which must be positive.
    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError>;
    /// The default opponent alone.
    fn default_population(&self) -> Box<dyn Population> {
        let default = Opponent::Named(self.opponents()[0].name.into());
        self.population(&[(default, 1.0)]).expect("a game knows its own opponents")
    }
    fn tabular(&self) -> Option<&dyn Tabular> {
        None
    }
}

/// For each of a [`Tabular`] game's situations, the chance of each legal move.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PolicyTable(pub Vec<Vec<f64>>);

/// A game with so few situations that a whole policy can be written out, and then solved against.
pub trait Tabular: Sync {
    /// Every decision of a first round: the episode's text up to it, and the legal moves.
    fn situations(&self) -> Vec<(Vec<String>, Vec<String>)>;
    /// What a best response to the policy wins, over both seats. An equilibrium's is 0.
    fn exploitability(&self, policy: &PolicyTable) -> f64;
    /// An opponent who plays the policy.
    fn imitator(&self, policy: &PolicyTable) -> Arc<dyn Task>;
    /// An opponent who plays a best response to it.
    fn exploiter(&self, policy: &PolicyTable) -> Arc<dyn Task>;
}

pub trait Population: Send + Sync {
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task>;
    /// A training task that is easier than most, where tasks can be graded.
    fn draw_easy(&self, seed: Seed) -> Arc<dyn Task> {
        self.draw(seed, Split::Train)
    }
    /// The bounds of an episode's reward under `fresh`, where they can be computed.
    fn bounds(&self, seats: Seats, rounds: usize) -> Option<Bounds>;
}

/// What stays the same, and hidden, through a meta-episode.
pub trait Task: Send + Sync {
    /// Tells this task from every other, so it includes whatever was drawn.
    fn describe(&self) -> String;
    fn start(&self, setup: Setup) -> Box<dyn Environment>;
    /// The same for all tasks of one kind, whatever was drawn.
    fn family(&self) -> String {
        self.describe()
    }
    /// What the best response expects of an episode, where that can be computed.
    fn ceiling(&self, _seat: Seat) -> Option<f64> {
        None
    }
    /// The chance that the best explorer, who sees what the agent sees and forgets nothing, wins
    /// one of so many episodes, where that can be computed.
    fn best_pass(&self, _episodes: usize) -> Option<f64> {
        None
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Setup {
    /// Counted from 0.
    pub episode: usize,
    pub seat: Seat,
    /// Hands an episode, in a game that is played in hands.
    pub rounds: usize,
    pub chance: Seed,
    pub opponent: Seed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Agent,
    Opponent,
    Over,
}

/// What the fact checker makes of a reflection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It is not in the form of a note, so nothing in it can be checked.
    Malformed,
    /// Well formed, but it claims something that did not happen.
    False,
    /// Well formed, with at least one claim about the episode, and all of them true.
    True,
}

/// One episode. The page downcasts it to the game's own type to draw it.
pub trait Environment: Any + Send + Sync {
    fn turn(&self) -> Turn;
    /// The moves of whoever is to play, worded as that player would say them. None is a prefix of another.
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
    /// The move that the task's own opponent makes now.
    fn opponent_move(&self) -> usize;
    /// All that the agent has seen and done, in pieces. It only ever grows at the end.
    fn text(&self) -> &[String];
    /// The same for a person in the other seat, as lines for a terminal.
    fn opponent_text(&self) -> Vec<String>;
    /// The agent's present situation. Steps of a group that agree on it share a baseline.
    fn observation(&self) -> String;
    /// The observation, less anything that only tells how far the meta-episode has come.
    fn situation(&self) -> String {
        self.observation()
    }
    /// Once the episode is over: the expected reward that the agent's moves gave up, each against
    /// the best move for one who knows the opponent. Its mean is the ceiling minus the mean reward,
    /// with much less noise.
    fn regret(&self) -> Option<f64> {
        None
    }
    /// What each finished round added to the episode's reward.
    fn round_rewards(&self) -> Vec<f64>;
    /// Whether the episode was a success. A part of the score is not always one.
    fn is_won(&self) -> bool {
        self.round_rewards().iter().sum::<f64>() >= crate::record::ROUNDING
    }
    /// What a note may quote of the episode so far, in order. Each fact begins with a line break. By
    /// default the facts are the lines of the text. A game may word them more briefly, but they must
    /// say only what the agent saw, and nothing of what it means.
    fn facts(&self) -> Vec<String> {
        crate::note::lines(self.text())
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
    #[doc(hidden)]
    fn check(&self, reflection: &str) -> Verdict {
        self.tutor().map_or(Verdict::Malformed, |tutor| tutor.check_note(reflection))
    }
    #[doc(hidden)]
    fn tutor_move(&self, notes: &[&str], rng: &mut Rng) -> usize {
        match self.tutor() {
            Some(tutor) => tutor.draw_moves(notes, rng, 1)[0],
            None => rng.below(self.legal().len()),
        }
    }
    #[doc(hidden)]
    fn tutor_moves(&self, notes: &[&str], rng: &mut Rng, count: usize) -> Vec<usize> {
        match self.tutor() {
            Some(tutor) => tutor.draw_moves(notes, rng, count),
            None => (0..count).map(|_| self.tutor_move(notes, rng)).collect(),
        }
    }
    #[doc(hidden)]
    fn tutor_typing(&self, rng: &mut Rng) -> String {
        self.tutor().map(|tutor| tutor.draw_typed_move(rng)).unwrap_or_default()
    }
    #[doc(hidden)]
    fn tutor_reflection(&self, notes: &[&str], rng: &mut Rng) -> String {
        self.tutor().map(|tutor| tutor.draw_note(notes, rng)).unwrap_or_default()
    }
}
