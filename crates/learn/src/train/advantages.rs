//! Pairs each move and note of a group with its advantage. The paper's rewards, returns and
//! advantages themselves are in [`mage_core::credit`].

use std::borrow::Cow;

use mage_core::{EpisodeRecord, MetaEpisode, metrics::Moments};

use super::{
    batch::GroupBatch,
    recipe::{MageSettings, Recipe},
};
use crate::rollout::Rollout;

/// Takes the traces out of a group's rollouts, and gives each its advantage.
pub(super) fn group_advantages(group: &mut [Rollout], recipe: &Recipe) -> GroupBatch {
    let settings = &recipe.mage;
    let records: Vec<_> = group.iter().map(|it| rewarded_episodes(&it.meta, settings)).collect();
    let records: Vec<&[EpisodeRecord]> = records.iter().map(AsRef::as_ref).collect();
    let mut advantages = recipe.credit.advantages(&records, recipe.bonus).concat();
    if settings.round_credit.or(settings.early_round_credit).is_some() {
        let weight = |episode| settings.round_credit_in(episode, recipe.rules);
        let terms = recipe.credit.round_terms(&records, weight).concat();
        advantages.iter_mut().zip(terms).for_each(|(advantage, term)| *advantage += term);
    }
    group.iter_mut().flat_map(|rollout| rollout.traces.drain(..)).zip(advantages).collect()
}

/// Divides every advantage by the standard deviation of the whole batch. This steadies the step
/// size, and moves no group's baseline.
pub(super) fn normalise_advantages(batch: &mut [GroupBatch]) {
    let advantages: Moments = batch.iter().flatten().map(|(_, advantage)| *advantage).collect();
    let scale = advantages.deviation().max(1e-6).recip();
    batch.iter_mut().flatten().for_each(|(_, advantage)| *advantage *= scale);
}

/// The episodes with the rewards that training uses: their own, or with `wins_only` 1 for a win and
/// 0 for anything else.
pub(super) fn rewarded_episodes<'a>(
    meta: &'a MetaEpisode,
    settings: &MageSettings,
) -> Cow<'a, [EpisodeRecord]> {
    let mut records = Cow::from(meta.records());
    if settings.wins_only == Some(true) {
        for (episode, environment) in meta.environments().iter().enumerate() {
            let rounds = &mut records.to_mut()[episode].round_rewards;
            *rounds = vec![0.0; rounds.len().max(1) - 1];
            rounds.push(environment.is_won().into());
        }
    }
    records
}
