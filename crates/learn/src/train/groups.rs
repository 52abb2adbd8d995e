//! The rollouts of one update, played in groups.

use mage_core::{MetaEpisode, Seed};
use mage_model::Model;

use super::{device_group::shard, matchmaker::Matchmaker};
use crate::{
    Result,
    decode::decode_batch_size,
    error::check_for_fault,
    parallel::{map_devices, parallel_map},
    rollout::{Rollout, play_all},
};

/// Rollouts that share a task, an opponent and their luck. Only the agent's own sampling differs.
pub(super) type Group = Vec<Rollout>;

/// Plays the update's groups. `policy` has a copy of the model on each device, and each device
/// plays whole groups.
pub(super) async fn play_groups(
    policy: &[Model],
    matchmaker: &Matchmaker<'_>,
) -> Result<Vec<Group>> {
    let (recipe, settings, update) = (matchmaker.recipe, matchmaker.recipe.mage, matchmaker.update);
    let start_group = |&group: &usize| {
        let seed = Seed(recipe.seed).named("mage").nth(update).nth(group);
        let seat = settings.seats.nth(update + group);
        matchmaker.tasks(seed).into_iter().enumerate().map(move |(member, task)| {
            let meta = MetaEpisode::new(task, recipe.rules, seat, seed);
            Rollout::new(meta, seed.named("sampling").nth(member))
        })
    };
    let groups: Vec<usize> = (0..settings.groups).collect();
    let play_on = async |device: usize| {
        let (model, groups) = (&policy[device], shard(&groups, device, policy.len()));
        let play = async |groups: &&[usize]| {
            let mut rollouts: Vec<_> = groups.iter().flat_map(start_group).collect();
            play_all(model, &mut rollouts).await?;
            Ok(rollouts)
        };
        let batches: Vec<_> =
            groups.chunks(decode_batch_size(model).div_ceil(settings.group_size)).collect();
        parallel_map(&batches, model.decoder.is_on_cpu(), play).await
    };
    let mut rollouts = map_devices(policy.len(), play_on).await?.into_iter().flatten().flatten();
    check_for_fault(matchmaker.game)?;
    Ok(groups.iter().map(|_| rollouts.by_ref().take(settings.group_size).collect()).collect())
}
