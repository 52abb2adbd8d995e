//! Plays many meta-episodes at once, with one forward pass for all that are waiting.

use std::sync::Arc;

use mage_core::{Answer, Game, MetaEpisode, Question, Replay, Seed, Want};
use mage_model::{Model, Session};

use crate::{GenerationRequest, Result, answer::Trace};

pub(crate) struct Rollout {
    pub meta: MetaEpisode,
    /// One for each step.
    pub traces: Vec<Trace>,
    /// The prompts from which some of the memory was left out.
    pub forgetful: usize,
    /// The plan that takes the place of each that the agent writes.
    pub forced_plan: Option<Arc<str>>,
    sampling: Seed,
}

impl Rollout {
    pub fn new(meta: MetaEpisode, sampling: Seed) -> Self {
        Self { meta, traces: Vec::new(), forgetful: 0, forced_plan: None, sampling }
    }

    pub fn answer(&mut self, answer: Answer) -> Result<()> {
        let plan = self.forced_plan.as_ref().filter(|_| self.meta.want() == Want::Reflection);
        self.meta.answer(answer)?;
        plan.inspect(|plan| self.meta.force_plan(plan));
        Ok(())
    }

    /// Lets the opponent move, and gives what is then wanted of the agent.
    pub fn question(&mut self) -> Option<Question> {
        self.meta.run_opponent();
        self.meta.question(self.sampling)
    }

    fn ask(&mut self, model: &Model, session: &mut Session) -> Result<Option<GenerationRequest>> {
        self.question()
            .map(|question| GenerationRequest::new(model, session, &question))
            .transpose()
    }
}

pub(crate) async fn play_all(model: &Model, rollouts: &mut [Rollout]) -> Result<()> {
    let mut session = Session::new(&model.decoder);
    let (mut waiting, mut logits) = (Vec::new(), Vec::new());
    for rollout in rollouts {
        waiting.extend(rollout.ask(model, &mut session)?.map(|asking| (rollout, asking)));
    }
    // Past episodes, and a chat model's answered questions, are dead branches. A cache that is three
    // quarters full starts again from those that live. A pocket model's tokens cost far less.
    let times = if model.tokenizer.manner().is_some() { 1 } else { 8 };
    let full = times * cache_room(model.decoder.is_on_cpu()) / 4 * 3;
    let mut limit = full;
    while !waiting.is_empty() {
        if session.tree().size() > limit {
            session = Session::new(&model.decoder);
            waiting.iter_mut().for_each(|(_, asking)| asking.join(&mut session));
            limit = full.max(2 * session.tree().size());
        }
        let askings = waiting.iter_mut().map(|(_, asking)| asking);
        let answers =
            GenerationRequest::advance_all(model, &mut session, askings, &mut logits).await?;
        for ((rollout, asking), answer) in std::mem::take(&mut waiting).into_iter().zip(answers) {
            let next = match answer {
                None => Some(asking),
                Some(answer) => {
                    rollout.answer(answer)?;
                    rollout.forgetful += usize::from(asking.is_truncated());
                    rollout.traces.push(asking.trace);
                    rollout.ask(model, &mut session)?
                }
            };
            waiting.extend(next.map(|asking| (rollout, asking)));
        }
    }
    Ok(())
}

/// So many more members of the group that `replay` is one of: the same opponent and the same luck,
/// with other sampling and with their own notes.
pub async fn play_peers(
    model: &Model,
    game: &dyn Game,
    replay: &Replay,
    count: usize,
) -> Result<Vec<MetaEpisode>> {
    let start =
        |member| Ok(Rollout::new(replay.start(game)?, replay.luck.named("peer").nth(member)));
    let mut rollouts = (0..count).map(start).collect::<Result<Vec<_>>>()?;
    play_all(model, &mut rollouts).await?;
    Ok(rollouts.into_iter().map(|rollout| rollout.meta).collect())
}

/// How many meta-episodes share a session. A CPU wants their keys to stay in its cache; a GPU wants
/// few, large passes.
pub(crate) fn session_size(model: &Model) -> usize {
    let sizes = if model.tokenizer.manner().is_some() { [32, 8] } else { [1024, 32] };
    sizes[usize::from(model.decoder.is_on_cpu())]
}

/// The tokens of a chat model's session. It takes more only if its prompts alone need more.
pub(crate) fn cache_room(on_cpu: bool) -> usize {
    if on_cpu { 1 << 13 } else { 1 << 16 }
}
