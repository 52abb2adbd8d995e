//! Rewards, returns and advantages.
//!
//! A *step* is a move or a reflection. Results list a meta-episode's steps in the order played:
//! the moves of episode 1, its reflection, the moves of episode 2, and so on.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::{EpisodeRecord, MoveRecord, bonus::Bonus, choice, metrics::Moments};

choice! {
    /// How the episodes' rewards R(1) to R(N) become the rewards that training maximises.
    pub enum Reward as "reward" {
        /// D(1) = R(1) and D(n) = R(n) − R(n−1): the agent is paid for improving.
        Differential = "differential",
        /// R(n).
        Cumulative = "cumulative",
        /// R(n), with nothing carried over an episode boundary.
        Single = "single",
        /// Every step's return is R(N).
        Final = "final",
    }
}

/// The settings of credit assignment.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Credit {
    pub reward: Reward,
    /// γ inside an episode.
    pub gamma_step: f64,
    /// γ across an episode boundary.
    pub gamma_episode: f64,
    /// The weight w of GiGPO's step term.
    pub step_weight: f64,
    /// Divides each term by its standard deviation in the group.
    pub divide_by_std: bool,
    /// As in the paper's code: the episode term of a move comes from its own episode's reward,
    /// and a reflection's reward is 0.
    pub own_episode: bool,
}

impl Default for Credit {
    fn default() -> Self {
        Self {
            reward: Reward::Differential,
            gamma_step: 0.95,
            gamma_episode: 0.6,
            step_weight: 1.0,
            divide_by_std: false,
            own_episode: false,
        }
    }
}

/// GiGPO's anchor state. Steps of a group that have the same anchor share a baseline.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Anchor<'a> {
    Observation(&'a str),
    ReflectionAfter(usize),
}

struct Step<'a> {
    episode: usize,
    anchor: Anchor<'a>,
}

fn steps(episodes: &[EpisodeRecord]) -> impl Iterator<Item = Step<'_>> {
    episodes.iter().enumerate().flat_map(move |(episode, record)| {
        let moves = record
            .moves
            .iter()
            .map(move |step| Step { episode, anchor: Anchor::Observation(&step.observation) });
        moves.chain(
            record
                .reflection
                .iter()
                .map(move |_| Step { episode, anchor: Anchor::ReflectionAfter(episode) }),
        )
    })
}

impl Credit {
    /// The reward on the last move of each episode.
    pub fn rewards(&self, episodes: &[EpisodeRecord]) -> Vec<f64> {
        let reward = |n: usize| episodes[n].reward();
        let shaped = |n: usize| match self.reward {
            Reward::Differential if n > 0 => reward(n) - reward(n - 1),
            Reward::Final if n + 1 < episodes.len() => 0.0,
            _ => reward(n),
        };
        (0..episodes.len()).map(shaped).collect()
    }

    /// Each step's return G, computed backwards. A reflection takes the G of the first move after it.
    pub fn returns(&self, episodes: &[EpisodeRecord]) -> Vec<f64> {
        let (inside, across) = match self.reward {
            Reward::Final => (1.0, 1.0),
            Reward::Single => (self.gamma_step, 0.0),
            _ => (self.gamma_step, self.gamma_episode),
        };
        let mut returns = Vec::new();
        let mut g = 0.0;
        for (record, reward) in episodes.iter().zip(self.rewards(episodes)).rev() {
            returns.extend(record.reflection.as_ref().map(|_| g));
            // An episode in which the agent had no move still passes its reward back.
            g = reward + across * g;
            for from_last in 0..record.moves.len() {
                g *= if from_last == 0 { 1.0 } else { inside };
                returns.push(g);
            }
        }
        returns.reverse();
        returns
    }

    /// Each step's advantage, for the meta-episodes of one group. Every baseline is computed within
    /// the group, so none mixes opponents. A step's `bonus` is added to its own return, and to no
    /// other.
    pub fn advantages(&self, group: &[&[EpisodeRecord]], bonus: Bonus) -> Vec<Vec<f64>> {
        let rewards: Vec<_> = group.iter().map(|episodes| self.rewards(episodes)).collect();
        let (members, steps): (Vec<usize>, Vec<Step>) = (group.iter().enumerate())
            .flat_map(|(member, episodes)| steps(episodes).map(move |step| (member, step)))
            .unzip();

        let episode_term = if self.own_episode {
            self.centre(members.iter().zip(&steps).map(|(&member, step)| match step.anchor {
                Anchor::Observation(_) => ((), rewards[member][step.episode]),
                Anchor::ReflectionAfter(_) => ((), 0.0),
            }))
        } else {
            let totals = self.centre(rewards.iter().map(|rewards| ((), rewards.iter().sum())));
            members.iter().map(|&member| totals[member]).collect()
        };
        let returns = group.iter().flat_map(|episodes| self.returns(episodes));
        let bonuses = group.iter().flat_map(|episodes| bonus.of(episodes));
        let returns = returns.zip(bonuses).map(|(g, bonus)| g + bonus);
        let step_term = self.centre(steps.iter().map(|step| step.anchor).zip(returns));

        let mut advantages = vec![Vec::new(); group.len()];
        for (at, member) in members.into_iter().enumerate() {
            advantages[member].push(episode_term[at] + self.step_weight * step_term[at]);
        }
        advantages
    }

    /// A term that this project adds to the paper's advantage. For each step it is the reward of
    /// the step's own round minus the group's mean for that round, times the weight of the episode.
    ///
    /// The rollouts of a group get the same deal in a round, so this term has little noise. It is 0
    /// for a reflection, and in an episode of one round.
    pub fn round_terms(
        &self,
        group: &[&[EpisodeRecord]],
        weight_of_episode: impl Fn(usize) -> f64,
    ) -> Vec<Vec<f64>> {
        let mut rounds = HashMap::<_, Moments>::new();
        for (episode, record) in group.iter().flat_map(|episodes| episodes.iter().enumerate()) {
            for (round, &reward) in record.round_rewards.iter().enumerate() {
                rounds.entry((episode, round)).or_default().add(reward);
            }
        }
        let of_episode = |(episode, record): (usize, &EpisodeRecord)| {
            let has_rounds = rounds.contains_key(&(episode, 1));
            let term = |made: &MoveRecord| {
                let reward = record.round_rewards.get(made.round).filter(|_| has_rounds)?;
                Some(weight_of_episode(episode) * (reward - rounds[&(episode, made.round)].mean()))
            };
            let moves = record.moves.iter().map(|made| term(made).unwrap_or(0.0));
            moves.chain(record.reflection.iter().map(|_| 0.0)).collect::<Vec<_>>()
        };
        group.iter().map(|it| it.iter().enumerate().flat_map(of_episode).collect()).collect()
    }

    /// Each value minus the mean of those with the same key. Values that are alone, or all equal,
    /// give exactly zero.
    fn centre<K: Copy + Eq + std::hash::Hash>(
        &self,
        values: impl Iterator<Item = (K, f64)>,
    ) -> Vec<f64> {
        let values: Vec<_> = values.collect();
        let mut peers = HashMap::<K, Moments>::new();
        for &(key, value) in &values {
            peers.entry(key).or_default().add(value);
        }
        let centred = |(key, value): &(K, f64)| match (peers[key].mean(), peers[key].deviation()) {
            (_, deviation) if deviation < 1e-9 => 0.0,
            (mean, deviation) if self.divide_by_std => (value - mean) / deviation,
            (mean, _) => value - mean,
        };
        values.iter().map(centred).collect()
    }
}
