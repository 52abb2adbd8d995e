//! [`mage_core::credit`] for `mage_rl.credit`, which checks the lists before they come here.

use mage_core::{
    EpisodeRecord, MoveRecord, Reflection, Verdict,
    bonus::Bonus,
    credit::{Credit, Reward},
};
use pyo3::prelude::*;

use crate::error::to_python;

/// What credit assignment reads of an episode: the rewards of its rounds, the observation and the
/// round of each move, and whether a note followed.
type Episode = (Vec<f64>, Vec<(usize, usize)>, bool);

fn records(episodes: Vec<Episode>) -> Vec<EpisodeRecord> {
    let made = |(observation, round): (usize, usize)| MoveRecord {
        observation: observation.to_string(),
        round,
        ..MoveRecord::default()
    };
    let record = |(round_rewards, moves, has_note): Episode| EpisodeRecord {
        round_rewards,
        moves: moves.into_iter().map(made).collect(),
        reflection: has_note.then(|| Reflection { text: String::new(), verdict: Verdict::True }),
        ..EpisodeRecord::default()
    };
    episodes.into_iter().map(record).collect()
}

fn with_group<T>(group: Vec<Vec<Episode>>, compute: impl FnOnce(&[&[EpisodeRecord]]) -> T) -> T {
    let group: Vec<_> = group.into_iter().map(records).collect();
    compute(&Vec::from_iter(group.iter().map(Vec::as_slice)))
}

/// The settings of credit assignment. Those that are not given are the trainer's defaults.
#[pyclass(frozen, name = "Credit", module = "mage_rl._native")]
pub struct NativeCredit(Credit);

#[pymethods]
impl NativeCredit {
    #[new]
    #[pyo3(signature = (
        reward, gamma_step=None, gamma_episode=None, step_weight=None, divide_by_std=false,
        own_episode=false
    ))]
    fn new(
        reward: &str,
        gamma_step: Option<f64>,
        gamma_episode: Option<f64>,
        step_weight: Option<f64>,
        divide_by_std: bool,
        own_episode: bool,
    ) -> PyResult<Self> {
        let default = Credit::default();
        Ok(Self(Credit {
            reward: reward.parse::<Reward>().map_err(to_python)?,
            gamma_step: gamma_step.unwrap_or(default.gamma_step),
            gamma_episode: gamma_episode.unwrap_or(default.gamma_episode),
            step_weight: step_weight.unwrap_or(default.step_weight),
            divide_by_std,
            own_episode,
        }))
    }

    fn rewards(&self, episodes: Vec<Episode>) -> Vec<f64> {
        self.0.rewards(&records(episodes))
    }

    fn returns(&self, episodes: Vec<Episode>) -> Vec<f64> {
        self.0.returns(&records(episodes))
    }

    fn advantages(&self, group: Vec<Vec<Episode>>) -> Vec<Vec<f64>> {
        with_group(group, |group| self.0.advantages(group, Bonus::default()))
    }

    fn round_terms(&self, group: Vec<Vec<Episode>>, weights: Vec<f64>) -> Vec<Vec<f64>> {
        let weight = |episode: usize| weights.get(episode).copied().unwrap_or(0.0);
        with_group(group, |group| self.0.round_terms(group, weight))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NativeCredit>()
}
