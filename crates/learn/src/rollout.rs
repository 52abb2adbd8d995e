//! Plays many meta-episodes at once, with one forward pass for all that are waiting.

use mage_core::{MetaEpisode, Seed};
use mage_model::{Model, Session};

use crate::{Asking, Result, answer::Trace};

pub(crate) struct Rollout {
    pub meta: MetaEpisode,
    /// One for each step.
    pub traces: Vec<Trace>,
    sampling: Seed,
}

impl Rollout {
    pub fn new(meta: MetaEpisode, sampling: Seed) -> Self {
        Self { meta, traces: Vec::new(), sampling }
    }

    fn ask(&mut self, model: &Model, session: &mut Session) -> Result<Option<Asking>> {
        self.meta.run_opponent();
        let question = self.meta.question(self.sampling);
        question.map(|question| Asking::new(model, session, &question)).transpose()
    }
}

pub(crate) async fn play_all(model: &Model, rollouts: &mut [Rollout]) -> Result<()> {
    let mut session = Session::new(&model.decoder);
    let mut waiting = Vec::new();
    for rollout in rollouts {
        waiting.extend(rollout.ask(model, &mut session)?.map(|asking| (rollout, asking)));
    }
    while !waiting.is_empty() {
        let askings = waiting.iter_mut().map(|(_, asking)| asking);
        let answers = Asking::advance_all(model, &mut session, askings).await?;
        for ((rollout, asking), answer) in std::mem::take(&mut waiting).into_iter().zip(answers) {
            let next = match answer {
                None => Some(asking),
                Some(answer) => {
                    rollout.meta.answer(answer)?;
                    rollout.traces.push(asking.trace);
                    rollout.ask(model, &mut session)?
                }
            };
            waiting.extend(next.map(|asking| (rollout, asking)));
        }
    }
    Ok(())
}

/// How many meta-episodes share a session. A CPU wants their keys to stay in its cache; a GPU wants
/// few, large passes.
pub(crate) fn session_size(model: &Model) -> usize {
    if model.decoder.is_on_cpu() { 32 } else { 1024 }
}
