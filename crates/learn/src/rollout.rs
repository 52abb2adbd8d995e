//! Rollouts: meta-episodes that the model plays, many at a time.

use std::sync::Arc;

use mage_core::{Answer, Game, MetaEpisode, NextStep, Question, Replay, Seed};
use mage_model::Model;

use crate::{
    GenerationRequest, PromptFormat, Result,
    decode::{QuestionSource, answer_all, kv_cache_tokens},
    trace::Trace,
};

/// A meta-episode, with the tokens that the model read and sampled in it.
pub(crate) struct Rollout {
    pub meta: MetaEpisode,
    /// A trace for each move and each note, in the order played.
    pub traces: Vec<Trace>,
    /// How many of its prompts lost part of their memory.
    pub truncated_prompts: usize,
    /// A plan that replaces the plan in each note that the agent writes.
    pub forced_plan: Option<Arc<str>>,
    sampling_seed: Seed,
}

impl Rollout {
    pub fn new(meta: MetaEpisode, sampling_seed: Seed) -> Self {
        Self { meta, traces: Vec::new(), truncated_prompts: 0, forced_plan: None, sampling_seed }
    }

    /// Plays the agent's move, or stores its note.
    pub fn answer(&mut self, answer: Answer) -> Result<()> {
        let plan =
            self.forced_plan.as_ref().filter(|_| self.meta.next_step() == NextStep::Reflection);
        self.meta.answer(answer)?;
        plan.inspect(|plan| self.meta.force_plan(plan));
        Ok(())
    }
}

impl QuestionSource for Rollout {
    /// Lets the opponent move first, if it is the opponent's turn.
    fn next_question(&mut self) -> Option<Question> {
        self.meta.run_opponent();
        self.meta.question(self.sampling_seed)
    }

    fn take_answer(&mut self, answer: Answer, request: GenerationRequest) -> Result<()> {
        self.answer(answer)?;
        self.truncated_prompts += usize::from(request.is_truncated());
        self.traces.push(request.trace);
        Ok(())
    }
}

/// Plays each rollout to its end.
pub(crate) async fn play_all(model: &Model, rollouts: &mut [Rollout]) -> Result<()> {
    // A pocket model's tokens take far less memory, so its KV cache may hold more of them. The
    // cache is rebuilt when it is three quarters full.
    let factor = if PromptFormat::of(&model.tokenizer).is_chat() { 1 } else { 8 };
    let cache_limit = factor * kv_cache_tokens(model.decoder.is_on_cpu()) / 4 * 3;
    answer_all(model, rollouts, cache_limit).await
}

/// Plays `count` more members of the group that `replay` belongs to. They meet the same opponent
/// and have the same luck, but sample their own moves and notes.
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
