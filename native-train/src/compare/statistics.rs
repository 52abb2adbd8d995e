//! Turns the outcomes of the trials into means and paired differences, overall and by opponent.

use std::collections::BTreeMap;

use anyhow::Result;
use mage_core::{
    Bounds, Game, MetaEpisode, Opponent, Protocol,
    metrics::{Evaluation, Moments},
};

use super::{
    figures::{Group, Score, Trial},
    intervals::{agresti_min, student, wilson},
};
use crate::error::bad_input;

/// Results are split among at most this many families of task, unless the game names them all as
/// opponents. In some games each task is a family of its own.
const MAX_FAMILIES: usize = 20;

/// What one arm scored in one trial, after each episode. The last value is the trial's score.
pub fn outcome(meta: &MetaEpisode) -> Vec<f64> {
    match meta.rules().protocol {
        Protocol::Fresh => meta.records().iter().map(|record| record.reward()).collect(),
        Protocol::Retry => {
            let first_win = meta.environments().iter().position(|episode| episode.is_won());
            let is_won_by = |episode| first_win.is_some_and(|first| first <= episode);
            (0..meta.rules().episodes).map(|episode| f64::from(is_won_by(episode))).collect()
        }
    }
}

/// An [`outcome`] that holds each episode's regret.
pub fn regrets(meta: &MetaEpisode) -> Result<Vec<f64>> {
    let regrets: Option<_> = meta.records().iter().map(|record| record.regret).collect();
    regrets.ok_or_else(|| bad_input("--regret needs opponents whose best response is known"))
}

/// A trial, with what every arm made of it.
pub struct Played {
    pub trial: Trial,
    /// The [`outcome`] of each arm.
    pub outcomes: Vec<Vec<f64>>,
    /// The best possible Pass@k on the trial's task, if the trial is scored by Pass@k.
    pub best_pass: Option<f64>,
}

/// All that was played.
pub struct Results<'a> {
    pub game: &'a dyn Game,
    pub evaluation: &'a Evaluation,
    pub arms: Vec<&'a str>,
    pub opponents: &'a [Opponent],
    /// For each opponent, its trials in order.
    pub played: &'a [Vec<Played>],
    /// Whether the outcomes are [`regrets`], which the bounds of a reward do not apply to.
    pub is_regret: bool,
}

impl Results<'_> {
    /// Trials of the same number share their deals, whoever the opponent is, so they are not
    /// independent. They are therefore averaged over the opponents, and count as one.
    pub fn overall(&self) -> Result<Group> {
        let of_seed = |trial| self.played.iter().map(|trials| &trials[trial]).collect();
        let seeds = (0..self.played[0].len()).map(of_seed).collect();
        self.group("overall", self.opponents, seeds)
    }

    /// A group for each of several opponents, or for each family that was drawn from a single one.
    pub fn by_opponent(&self) -> Result<Vec<Group>> {
        if let [trials] = self.played {
            return self.by_family(trials);
        }
        let group = |(opponent, trials): (&Opponent, &Vec<Played>)| {
            let seeds = trials.iter().map(|played| vec![played]).collect();
            self.group(&trials[0].trial.opponent, std::slice::from_ref(opponent), seeds)
        };
        self.opponents.iter().zip(self.played).map(group).collect()
    }

    fn by_family(&self, trials: &[Played]) -> Result<Vec<Group>> {
        // The game's own order comes first. Shorter names put "difficulty 9" before "difficulty 10".
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for played in trials {
            let name = played.trial.family.as_str();
            let place = self.game.opponents().iter().position(|known| known.name == name);
            families.entry((place, name.len(), name)).or_default().push(vec![played]);
        }
        let unnamed = families.keys().filter(|(place, ..)| place.is_none()).count();
        if families.len() < 2 || unnamed > MAX_FAMILIES {
            return Ok(Vec::new());
        }
        let group = |((place, _, name), seeds): ((Option<_>, _, &str), _)| {
            let opponent = place.map(|_| Opponent::Named(name.to_owned()));
            self.group(name, opponent.as_slice(), seeds)
        };
        families.into_iter().map(group).collect()
    }

    /// `seeds` has the trials of each seed. `opponents` is whom they were drawn from, if that is known.
    fn group(&self, name: &str, opponents: &[Opponent], seeds: Vec<Vec<&Played>>) -> Result<Group> {
        let values = |value: &dyn Fn(&Played) -> f64| -> Vec<f64> {
            let of_seed = |trials: &Vec<&Played>| {
                trials.iter().map(|played| value(played)).sum::<f64>() / trials.len() as f64
            };
            seeds.iter().map(of_seed).collect()
        };
        let is_win_or_loss =
            self.evaluation.rules.protocol == Protocol::Retry && seeds[0].len() == 1;
        let mean = if is_win_or_loss { wilson } else { student };
        let difference = if is_win_or_loss { agresti_min } else { student };
        let score = |(arm, name): (usize, &&str)| Score {
            arm: (*name).to_owned(),
            score: mean(&values(&|played| played.trial.scores[arm])),
            difference: (arm > 0)
                .then(|| difference(&values(&|it| it.trial.scores[arm] - it.trial.scores[0]))),
            episodes: (0..self.evaluation.rules.episodes)
                .map(|episode| mean(&values(&|played| played.outcomes[arm][episode])))
                .collect(),
        };
        let bounds = self.bounds(opponents)?;
        let best_pass: Option<Moments> = seeds.iter().flatten().map(|it| it.best_pass).collect();
        Ok(Group {
            name: name.to_owned(),
            trials: seeds.len(),
            floor: bounds.map(|bounds| bounds.floor),
            ceiling: bounds.map(|bounds| bounds.ceiling).or(best_pass.map(|best| best.mean())),
            scores: self.arms.iter().enumerate().map(score).collect(),
        })
    }

    /// The bounds of an episode's reward against an even mixture of the opponents.
    fn bounds(&self, opponents: &[Opponent]) -> Result<Option<Bounds>> {
        let Evaluation { rules, seats, .. } = *self.evaluation;
        if self.is_regret || opponents.is_empty() || rules.protocol == Protocol::Retry {
            return Ok(None);
        }
        let members: Vec<_> = opponents.iter().map(|opponent| (opponent.clone(), 1.0)).collect();
        Ok(self.game.population(&members)?.bounds(seats, rules.hands))
    }
}
