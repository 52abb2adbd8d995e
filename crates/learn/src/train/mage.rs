//! The experience of one MAGE update: groups of meta-episodes, played and credited.

use std::borrow::Cow;

use mage_core::{
    EpisodeRecord, MetaEpisode, Seed,
    metrics::{Moments, PlanTally, Report, Tally},
};
use mage_model::Model;

use super::{
    demonstration::predictions,
    fleet::share,
    gradient::Bundle,
    labels::label,
    matchmaker::{Matchmaker, Standings},
};
use crate::{
    Error, Result,
    rollout::{Rollout, play_all, session_size},
    spread::{side_by_side, spread},
    tabulate::tabulate,
    writes_generic_notes,
};

pub(super) struct Experience {
    /// One for each group.
    pub bundles: Vec<Bundle>,
    pub report: Report,
    pub plans: PlanTally,
    /// The mean deviation of the final reward within a group. At 0 there is nothing to learn from.
    pub reward_spread: f64,
    /// The matchmaker's, after this update.
    pub standings: Standings,
    /// Whether a memory was cut.
    pub forgets: bool,
}

/// The episodes as they are paid.
fn paid(meta: &MetaEpisode, wins_only: bool) -> Cow<'_, [EpisodeRecord]> {
    let mut records = Cow::from(meta.records());
    for (episode, environment) in meta.environments().iter().enumerate().filter(|_| wins_only) {
        let rounds = &mut records.to_mut()[episode].round_rewards;
        *rounds = vec![0.0; rounds.len().max(1) - 1];
        rounds.push(environment.is_won().into());
    }
    records
}

/// There is a copy of the model for each device.
pub(super) async fn gather(models: &[Model], matchmaker: Matchmaker<'_>) -> Result<Experience> {
    let (recipe, settings, update) = (matchmaker.recipe, matchmaker.recipe.mage, matchmaker.update);
    // A group shares its opponent and its luck. Only the agent's own sampling differs.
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
        let (model, groups) = (&models[device], share(&groups, device, models.len()));
        let play = async |groups: &&[usize]| {
            let mut rollouts: Vec<_> = groups.iter().flat_map(start_group).collect();
            play_all(model, &mut rollouts).await?;
            Ok(rollouts)
        };
        let batches: Vec<_> =
            groups.chunks(session_size(model).div_ceil(settings.group_size)).collect();
        spread(&batches, model.decoder.is_on_cpu(), play).await
    };
    let mut played: Vec<_> =
        side_by_side(models.len(), play_on).await?.into_iter().flatten().collect();
    Error::check(matchmaker.game)?;

    let forgets = played.iter().flatten().any(|rollout| rollout.forgetful > 0);
    let mut standings = matchmaker.standings.clone();
    let is_due = recipe.aids.league > 0.0 && (update + 1).is_multiple_of(recipe.aids.league_every);
    if let Some(game) = matchmaker.game.tabular().filter(|_| is_due) {
        standings
            .league
            .extend(tabulate(&models[0], game, std::slice::from_ref(&played[0][0].meta)).await?);
    }

    let (mut bundles, mut tally, mut spreads) = (Vec::new(), Tally::default(), Moments::default());
    for group in played.iter_mut().flat_map(|batch| batch.chunks_mut(settings.group_size)) {
        if recipe.aids.curriculum > 0.0 {
            standings.record(&group.iter().map(|rollout| &rollout.meta).collect::<Vec<_>>());
        }
        group.iter().for_each(|rollout| tally.add_played(&rollout.meta));
        let wins_only = settings.wins_only == Some(true);
        let records: Vec<_> = group.iter().map(|rollout| paid(&rollout.meta, wins_only)).collect();
        let records: Vec<&[EpisodeRecord]> = records.iter().map(AsRef::as_ref).collect();
        let finals = records.iter().map(|episodes| episodes[episodes.len() - 1].reward());
        spreads.add(finals.collect::<Moments>().deviation());
        let mut advantages = recipe.credit.advantages(&records, recipe.bonus).concat();
        if settings.round_credit.or(settings.early_round_credit).is_some() {
            let weight = |episode| settings.round_credit_in(episode, recipe.rules);
            let terms = recipe.credit.round_terms(&records, weight).concat();
            advantages.iter_mut().zip(terms).for_each(|(advantage, term)| *advantage += term);
        }
        let traces = group.iter_mut().flat_map(|rollout| rollout.traces.drain(..));
        bundles.push(traces.zip(advantages).collect::<Bundle>());
    }

    // One scale for the whole batch keeps the step size steady, and moves no baseline.
    let advantages: Moments = bundles.iter().flatten().map(|(_, advantage)| *advantage).collect();
    let scale = advantages.deviation().max(1e-6).recip();
    bundles.iter_mut().flatten().for_each(|(_, advantage)| *advantage *= scale);

    let (model, groups) = (&models[0], played.iter().flat_map(|it| it.chunks(settings.group_size)));
    for (bundle, group) in bundles.iter_mut().zip(groups) {
        let mut rest = &mut bundle[..];
        for Rollout { meta, .. } in group.iter().filter(|_| writes_generic_notes(&model.tokenizer))
        {
            let steps = rest.split_off_mut(..meta.steps()).expect("each step has its trace");
            label(meta, steps, &model.tokenizer, &settings)?;
        }
        for Rollout { meta, .. } in group {
            bundle.extend(predictions(model, meta, settings.prediction.unwrap_or(0.0))?);
        }
    }
    Ok(Experience {
        bundles,
        report: tally.report(None),
        plans: tally.plans(),
        reward_spread: spreads.mean(),
        standings,
        forgets,
    })
}
