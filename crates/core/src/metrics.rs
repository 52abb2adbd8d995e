//! Scores over many meta-episodes, and the settings of an evaluation.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{
    Bounds, EpisodeRecord, MetaEpisode, MoveRecord, Opponent, Protocol, Rules, Seats, Split,
    Verdict, choice,
};

choice! {
    /// A change to the agent's memory during evaluation, which tests whether the score depends on
    /// the memory.
    pub enum Intervention as "intervention" {
        /// No episode has any memory.
        Blank = "blank",
        /// Every episode has the memory that was written against another opponent.
        Swap = "swap",
    }
}

/// The settings of an evaluation. A *trial* is one meta-episode, and its chance events depend only
/// on the seed, the split and the trial's index.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    pub opponent: Opponent,
    pub rules: Rules,
    pub seats: Seats,
    pub split: Split,
    pub intervention: Option<Intervention>,
    pub seed: u64,
}

/// A running mean and variance, by Welford's method.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Moments {
    count: usize,
    mean: f64,
    sum_of_squares: f64,
}

impl Moments {
    /// Adds one value.
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let change = value - self.mean;
        self.mean += change / self.count as f64;
        self.sum_of_squares += change * (value - self.mean);
    }

    /// Adds all the values that `other` has seen.
    pub fn merge(&mut self, other: &Self) {
        let change = other.mean - self.mean;
        let share = other.count as f64 / (self.count + other.count).max(1) as f64;
        self.sum_of_squares += other.sum_of_squares + change * change * self.count as f64 * share;
        self.mean += change * share;
        self.count += other.count;
    }

    /// Whether no value has been added.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The mean and its standard error, or `None` if there is no value.
    pub fn estimate(&self) -> Option<Estimate> {
        (!self.is_empty()).then(|| Estimate { mean: self.mean, stderr: self.stderr() })
    }

    /// The mean, which is 0 if there is no value.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The sample standard deviation, which is 0 for fewer than two values.
    pub fn deviation(&self) -> f64 {
        (self.sum_of_squares / (self.count.max(2) - 1) as f64).sqrt()
    }

    /// The standard error of the mean.
    pub fn stderr(&self) -> f64 {
        self.deviation() / (self.count.max(1) as f64).sqrt()
    }
}

impl Extend<f64> for Moments {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.add(value));
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        moments.extend(values);
        moments
    }
}

/// A mean and its standard error.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub mean: f64,
    pub stderr: f64,
}

/// The statistics of the nth episode over all trials.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct EpisodeScore {
    /// The number of trials that played this episode.
    pub trials: usize,
    pub mean: f64,
    pub stderr: f64,
    pub win_rate: f64,
    pub loss_rate: f64,
    /// The mean entropy of the agent's moves, in bits.
    pub entropy: f64,
    /// How far the reward is below the best response's.
    pub regret: Option<Estimate>,
    /// The mean number of distinct pairs of situation and move that have been tried by the end of
    /// this episode.
    pub coverage: f64,
}

/// The number of notes, and the shares of them that are well formed and true. Both shares are 0
/// when no note was written.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ReflectionScore {
    pub count: usize,
    pub well_formed: f64,
    #[serde(rename = "true")]
    pub truthful: f64,
}

/// Counts how often the agent follows its own plans. A move counts only if there was more than one
/// legal move.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanTally {
    /// The moves that were made with a note in the memory.
    with_note: usize,
    /// Of the moves made with a note, those that the last note's plan covers.
    covered: usize,
    /// Of the covered moves, those that agree with the plan.
    kept: usize,
}

impl PlanTally {
    /// Counts the moves of one meta-episode.
    pub fn add(&mut self, meta: &MetaEpisode) {
        let moves = meta.records().iter().flat_map(|record| &record.moves);
        for (made, context) in moves.zip(meta.move_contexts().iter().flatten()) {
            self.with_note += usize::from(context.had_note && made.legal.len() > 1);
            if let Some(planned) = &context.planned {
                self.covered += 1;
                self.kept += usize::from(planned.permitted[made.action]);
            }
        }
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: Self) {
        self.with_note += other.with_note;
        self.covered += other.covered;
        self.kept += other.kept;
    }

    /// Of the moves that the last note's plan covers, the share that agree with it. It is 0 if no
    /// move is covered.
    pub fn kept(self) -> f64 {
        self.kept as f64 / self.covered.max(1) as f64
    }

    /// Of the moves made with a note, the share that the last note's plan covers.
    pub fn coverage(self) -> f64 {
        self.covered as f64 / self.with_note.max(1) as f64
    }
}

/// The result of an evaluation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub trials: usize,
    pub episodes: Vec<EpisodeScore>,
    /// The share of trials that won at least one episode.
    pub pass_at_k: f64,
    /// The second episode's mean reward minus the first's.
    pub adaptation_speed: Option<Estimate>,
    /// What a best response would win against the policy that the final memory induces.
    pub exploitability: Option<Estimate>,
    /// The mean reward of the best policy that ignores who the opponent is.
    pub floor: Option<f64>,
    /// The mean reward of the best response to each opponent. In a single-agent world it is the
    /// best possible `pass_at_k`.
    pub ceiling: Option<f64>,
    pub reflections: ReflectionScore,
}

impl Report {
    /// The mean reward of an episode, counted from 0.
    pub fn scored(&self, episode: usize) -> Option<Estimate> {
        self.episodes.get(episode).map(|score| Estimate { mean: score.mean, stderr: score.stderr })
    }

    /// The mean reward of an episode with the noise of the deals removed, which is the ceiling
    /// minus the regret. If the game gives neither, this is the same as [`scored`](Self::scored).
    pub fn expected(&self, episode: usize) -> Option<Estimate> {
        match self.ceiling.zip(self.episodes.get(episode)?.regret) {
            Some((ceiling, regret)) => Some(Estimate { mean: ceiling - regret.mean, ..regret }),
            None => self.scored(episode),
        }
    }

    /// The figure by which a policy is judged: Pass@k under `retry`, and the final episode's reward
    /// under `fresh`. If the regret is known, its negative replaces the reward, because it ranks
    /// policies in the same order with far less noise.
    pub fn objective(&self, protocol: Protocol) -> f64 {
        match (protocol, self.episodes.last()) {
            (Protocol::Fresh, Some(last)) => last.regret.map_or(last.mean, |regret| -regret.mean),
            _ => self.pass_at_k,
        }
    }

    /// Pass@k, with its standard error.
    pub fn pass(&self) -> Estimate {
        let (mean, others) = (self.pass_at_k, self.trials.max(2) - 1);
        Estimate { mean, stderr: (mean * (1.0 - mean) / others as f64).sqrt() }
    }
}

#[derive(Debug, Clone, Default)]
struct EpisodeTally {
    reward: Moments,
    entropy: Moments,
    regret: Moments,
    coverage: Moments,
    wins: usize,
    losses: usize,
}

/// Accumulates meta-episodes into a [`Report`], in constant memory.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    trials: usize,
    passes: usize,
    episodes: Vec<EpisodeTally>,
    /// The second episode's reward minus the first's, in the trials that played both.
    adaptation: Moments,
    /// The first episode's reward, in those same trials.
    first_of_two: Moments,
    exploitability: Moments,
    best_pass: Moments,
    reflections: usize,
    well_formed: usize,
    truthful: usize,
    plans: PlanTally,
}

impl Tally {
    /// Adds a trial from its records, and counts any reward above 0 as a win.
    /// [`add_played`](Self::add_played) asks the game what a win is.
    pub fn add(&mut self, episodes: &[EpisodeRecord]) {
        self.count(episodes, |episode| episodes[episode].reward() > 0.0);
    }

    /// Adds a finished meta-episode as one trial.
    pub fn add_played(&mut self, meta: &MetaEpisode) {
        self.count(meta.records(), |episode| meta.environments()[episode].is_won());
        self.plans.add(meta);
    }

    /// How well the plans were kept in the trials that [`add_played`](Self::add_played) added.
    pub fn plans(&self) -> PlanTally {
        self.plans
    }

    /// Adds the best possible Pass@k on this task, if it is known. The mean of these values is the
    /// report's ceiling.
    pub fn add_best_pass(&mut self, meta: &MetaEpisode) {
        meta.task()
            .best_pass(meta.rules().episodes)
            .into_iter()
            .for_each(|p| self.best_pass.add(p));
    }

    fn count(&mut self, episodes: &[EpisodeRecord], is_won: impl Fn(usize) -> bool) {
        self.trials += 1;
        self.passes += usize::from((0..episodes.len()).any(&is_won));
        self.episodes.resize_with(self.episodes.len().max(episodes.len()), Default::default);
        if let [first, second, ..] = episodes {
            self.adaptation.add(second.reward() - first.reward());
            self.first_of_two.add(first.reward());
        }
        let mut tried = HashSet::new();
        for (episode, (tally, record)) in self.episodes.iter_mut().zip(episodes).enumerate() {
            tried.extend(record.moves.iter().map(MoveRecord::choice));
            tally.coverage.add(tried.len() as f64);
            record.regret.into_iter().for_each(|regret| tally.regret.add(regret));
            tally.reward.add(record.reward());
            tally.entropy.add(record.entropy());
            tally.wins += usize::from(is_won(episode));
            tally.losses += usize::from(record.reward() < 0.0);
            if let Some(reflection) = &record.reflection {
                self.reflections += 1;
                self.well_formed += usize::from(reflection.verdict != Verdict::Malformed);
                self.truthful += usize::from(reflection.verdict == Verdict::True);
            }
        }
    }

    /// Adds one trial's exploitability.
    pub fn add_exploitability(&mut self, value: f64) {
        self.exploitability.add(value);
    }

    /// Under `retry` only the trials that lost play a second episode. Their own gain would be
    /// positive for any policy, so the first episode's mean is taken over all trials.
    fn adaptation_speed(&self) -> Option<Estimate> {
        let (first, second) = (self.episodes.first()?.reward, self.episodes.get(1)?.reward);
        if first.count == second.count {
            return self.adaptation.estimate();
        }
        let [first_variance, second_variance, gain_variance] =
            [self.first_of_two, second, self.adaptation].map(|it| it.deviation().powi(2));
        let covariance = (first_variance + second_variance - gain_variance) / 2.0;
        let variance = first.stderr().powi(2) + second.stderr().powi(2)
            - 2.0 * covariance / first.count as f64;
        Some(Estimate { mean: second.mean - first.mean, stderr: variance.max(0.0).sqrt() })
    }

    /// The statistics of the trials so far.
    pub fn report(&self, bounds: Option<Bounds>) -> Report {
        let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        let score = |tally: &EpisodeTally| EpisodeScore {
            trials: tally.reward.count,
            mean: tally.reward.mean(),
            stderr: tally.reward.stderr(),
            win_rate: share(tally.wins, tally.reward.count),
            loss_rate: share(tally.losses, tally.reward.count),
            entropy: tally.entropy.mean(),
            regret: tally.regret.estimate().or_else(|| {
                let (reward, ceiling) = (tally.reward.estimate()?, bounds?.ceiling);
                Some(Estimate { mean: ceiling - reward.mean, ..reward })
            }),
            coverage: tally.coverage.mean(),
        };
        Report {
            trials: self.trials,
            episodes: self.episodes.iter().map(score).collect(),
            pass_at_k: share(self.passes, self.trials),
            adaptation_speed: self.adaptation_speed(),
            exploitability: self.exploitability.estimate(),
            floor: bounds.map(|bounds| bounds.floor),
            ceiling: bounds.map(|b| b.ceiling).or(self.best_pass.estimate().map(|best| best.mean)),
            reflections: ReflectionScore {
                count: self.reflections,
                well_formed: share(self.well_formed, self.reflections),
                truthful: share(self.truthful, self.reflections),
            },
        }
    }
}
