//! Whoever answers in the agent's seat: a model on a device of ours, or one that runs elsewhere.

use mage_core::{Answer, InputError, Question};
use mage_model::Model;

use crate::{
    Result,
    rollout::{Rollout, play_all, session_size},
};

/// A model that is not ours to run, such as one behind a server.
pub trait RemotePolicy: Sync {
    /// An answer to each, in their order. A move without probabilities is one that the model did
    /// not choose, and no student learns it.
    fn answer(&self, questions: &[Question]) -> std::result::Result<Vec<Answer>, InputError>;
}

#[derive(Clone, Copy)]
pub(crate) enum Player<'a> {
    Model(&'a Model),
    Other(&'a dyn RemotePolicy),
}

impl Player<'_> {
    /// How many meta-episodes go together, and whether such batches may run side by side.
    pub fn batching(self) -> (usize, bool) {
        match self {
            Self::Model(model) => (session_size(model), model.decoder.is_on_cpu()),
            Self::Other(_) => (usize::MAX, false),
        }
    }

    pub async fn play_all(self, rollouts: &mut [Rollout]) -> Result<()> {
        let respondent = match self {
            Self::Model(model) => return play_all(model, rollouts).await,
            Self::Other(respondent) => respondent,
        };
        loop {
            let asked = rollouts.iter_mut().filter_map(|it| Some((it.question()?, it)));
            let (questions, waiting): (Vec<_>, Vec<_>) = asked.unzip();
            if questions.is_empty() {
                return Ok(());
            }
            for (rollout, answer) in waiting.into_iter().zip(respondent.answer(&questions)?) {
                rollout.answer(answer)?;
            }
        }
    }
}
