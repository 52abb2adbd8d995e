//! The contents of a comparison, as its JSON has them.

use mage_core::{MemoryMode, Protocol, Seat, Seats, Split, metrics::Intervention};
use mage_report::signed;
use serde::Serialize;

use crate::{endpoint::EndpointCounts, layout::WeightType};

#[derive(Debug, Clone, Serialize)]
pub struct Figures {
    pub format: u32,
    pub game: &'static str,
    /// The game's name for people to read.
    pub title: &'static str,
    /// Whether the opponents are families of tasks.
    pub solo: bool,
    /// What a score is, like "chips per hand in episode 3" or "Pass@3".
    pub measure: String,
    pub protocol: Protocol,
    pub episodes: usize,
    pub hands: usize,
    pub seat: Seats,
    pub split: Split,
    pub seed: u64,
    pub opponents: Vec<String>,
    pub arms: Vec<ArmSettings>,
    pub overall: Group,
    pub by_opponent: Vec<Group>,
    pub trials: Vec<Trial>,
}

impl Figures {
    /// The version of the JSON's format.
    pub const FORMAT: u32 = 1;

    /// The overall results, and then those of each opponent.
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        std::iter::once(&self.overall).chain(&self.by_opponent)
    }

    /// The game and the opponents, like "Kuhn poker against pool".
    pub fn heading(&self) -> String {
        let link = if self.solo { ", tasks:" } else { " against" };
        format!("{}{link} {}", self.title, self.opponents.join(", "))
    }

    /// A score or a bound as text. Pass@k is never negative, so it has no sign.
    pub fn number(&self, score: f64) -> String {
        match self.protocol {
            Protocol::Fresh => signed(score, 3),
            Protocol::Retry => format!("{score:.3}"),
        }
    }

    /// The trials that every arm played.
    pub fn design(&self) -> String {
        let each = if self.opponents.len() > 1 { " against each opponent" } else { "" };
        let Self { split, seed, .. } = self;
        format!(
            "Every arm played the same {}{each} ({split} split, seed {seed})",
            self.overall.size()
        )
    }
}

/// How an arm played. The fields mean what those of `mage eval --json` do.
#[derive(Debug, Clone, Serialize)]
pub struct ArmSettings {
    pub name: String,
    /// The model's path or name. A script and the shipped models have none.
    pub model: Option<String>,
    pub method: String,
    pub memory: MemoryMode,
    pub intervene: Option<Intervention>,
    pub temperature: Option<f64>,
    pub plan: Option<String>,
    pub weights: Option<WeightType>,
    pub forgetful_prompts: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<EndpointCounts>,
}

/// The results of every arm on some of the trials.
#[derive(Debug, Clone, Serialize)]
pub struct Group {
    pub name: String,
    /// The number of seeds. Each gives one value to each mean.
    pub trials: usize,
    pub floor: Option<f64>,
    pub ceiling: Option<f64>,
    pub scores: Vec<Score>,
}

impl Group {
    /// The number of trials, in words.
    pub fn size(&self) -> String {
        format!("{} trial{}", self.trials, if self.trials == 1 { "" } else { "s" })
    }

    /// The floor, if it is below the ceiling. Against a single fixed opponent the two are equal.
    pub fn distinct_floor(&self) -> Option<f64> {
        self.floor.filter(|floor| self.ceiling.is_none_or(|ceiling| ceiling - floor > 1e-6))
    }
}

/// One arm's results in a [`Group`].
#[derive(Debug, Clone, Serialize)]
pub struct Score {
    pub arm: String,
    #[serde(flatten)]
    pub score: Mean,
    /// The arm's score minus the first arm's, trial by trial. The first arm has none.
    pub difference: Option<Mean>,
    /// The mean reward of each episode or, under `retry`, the share of trials won by its end.
    pub episodes: Vec<Mean>,
}

/// A mean over trials. That of a single trial has no standard error and no interval.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Mean {
    pub mean: f64,
    pub stderr: Option<f64>,
    /// The ends of the 95% interval.
    pub interval: Option<[f64; 2]>,
}

/// One seed against one opponent, which every arm played.
#[derive(Debug, Clone, Serialize)]
pub struct Trial {
    /// The number that `mage eval --transcripts` gives this trial.
    pub trial: usize,
    /// The trial's own seed, as in a transcript's replay. It is a string because it has 64 bits.
    pub luck: String,
    pub seat: Seat,
    /// The opponent that the options name.
    pub opponent: String,
    /// The kind of opponent or task that was drawn from it.
    pub family: String,
    /// The score of each arm.
    pub scores: Vec<f64>,
}
