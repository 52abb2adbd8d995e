//! The player in the agent's seat: a local model, or one that runs elsewhere.

use mage_core::{Answer, InputError, Question};
use mage_model::Model;

use crate::{
    Result,
    decode::{QuestionSource, decode_batch_size},
    rollout::{Rollout, play_all},
};

/// A model that runs elsewhere, such as one behind a server.
pub trait RemotePolicy: Sync {
    /// Answers the questions in their order. A move without probabilities is a fallback that the
    /// model did not choose, and distillation leaves it out.
    fn answer(&self, questions: &[Question]) -> std::result::Result<Vec<Answer>, InputError>;
}

#[derive(Clone, Copy)]
pub(crate) enum Player<'a> {
    Local(&'a Model),
    Remote(&'a dyn RemotePolicy),
}

impl Player<'_> {
    /// How many meta-episodes make a batch, and whether batches may run in parallel.
    pub fn batching(self) -> (usize, bool) {
        match self {
            Self::Local(model) => (decode_batch_size(model), model.decoder.is_on_cpu()),
            Self::Remote(_) => (usize::MAX, false),
        }
    }

    pub async fn play_all(self, rollouts: &mut [Rollout]) -> Result<()> {
        let remote = match self {
            Self::Local(model) => return play_all(model, rollouts).await,
            Self::Remote(remote) => remote,
        };
        loop {
            let asked = rollouts.iter_mut().filter_map(|it| Some((it.next_question()?, it)));
            let (questions, waiting): (Vec<_>, Vec<_>) = asked.unzip();
            if questions.is_empty() {
                return Ok(());
            }
            for (rollout, answer) in waiting.into_iter().zip(remote.answer(&questions)?) {
                rollout.answer(answer)?;
            }
        }
    }
}
