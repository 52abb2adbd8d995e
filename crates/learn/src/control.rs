//! The strongest untrained control: a base model at its best temperature, with its best plan
//! forced. Both are chosen on validation seeds. What training adds is measured against this.

use std::collections::BTreeMap;

use mage_core::{
    Game, GenericTeacher, MemoryMode, MetaEpisode, Policy, Rng, Split, Tutor,
    metrics::{Evaluation, Tally},
    note::{Fallback, MAX_RULES, Note, Plan, Rule, before_last_sentence},
};
use mage_model::{Model, Tokenizer};

use crate::{Evaluator, PromptFormat, Result, writes_generic_notes};

const TEMPERATURES: [f64; 4] = [0.0, 0.25, 0.5, 1.0];
/// The search for a plan tries only the rules that were drawn most often, and at most this many.
const MAX_CANDIDATES: usize = 96;
/// After each rule has been tried alone, only this many of the best are combined with other rules.
const MAX_FINALISTS: usize = 24;
/// For a tutor-taught model, this many of the tutor's commonest plans are tried.
const MAX_TUTOR_PLANS: usize = 16;

/// The temperature and the plan with which a base model plays as a control.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Control {
    /// The sampling temperature.
    pub temperature: f64,
    /// The plan that is [forced](MetaEpisode::force_plan), unless the model does best with its own
    /// plans.
    pub plan: Option<String>,
}

impl Control {
    /// Scores each candidate on `trials` validation trials of `evaluation`, and gives the best.
    pub async fn strongest(
        base: &Model,
        game: &'static dyn Game,
        evaluation: &Evaluation,
        trials: usize,
    ) -> Result<Self> {
        let settings =
            Evaluation { split: Split::Validation, intervention: None, ..evaluation.clone() };
        let search = PlanSearch { evaluator: Evaluator::new(game, settings.clone())?, trials };
        let forced = match writes_generic_notes(&base.tokenizer) {
            _ if settings.rules.memory != MemoryMode::Reflection => Vec::new(),
            true => {
                let plans = search.generic_plans(knows_rules(&base.tokenizer))?;
                plans.iter().map(Plan::to_string).collect()
            }
            false if !PromptFormat::of(&base.tokenizer).is_chat() => search.tutor_plans()?,
            false => Vec::new(),
        };
        let (mut model, mut best) = (base.clone(), None::<(f64, Self)>);
        for plan in std::iter::once(None).chain(forced.into_iter().map(Some)) {
            let evaluator = Evaluator::new(game, settings.clone())?.with_plan(plan.as_deref());
            for temperature in TEMPERATURES {
                model.settings.temperature = temperature;
                let score = objective(&evaluator.play(&model, 0..trials).await?);
                if best.as_ref().is_none_or(|(best, _)| score > *best) {
                    best = Some((score, Self { temperature, plan: plan.clone() }));
                }
            }
        }
        Ok(best.expect("there is always a candidate").1)
    }
}

/// Whether the model was taught plans with rules. A demonstrator's plans have none, so a model that
/// it taught has no token for the word that begins a rule.
fn knows_rules(tokenizer: &Tokenizer) -> bool {
    tokenizer.encode(["\nWhen"]).is_ok_and(|tokens| tokens.len() == 1)
}

fn objective(played: &[MetaEpisode]) -> f64 {
    let mut tally = Tally::default();
    played.iter().for_each(|meta| tally.add_played(meta));
    played.first().map_or(0.0, |meta| tally.report(None).objective(meta.rules().protocol))
}

fn notes(played: &[MetaEpisode]) -> impl Iterator<Item = &str> {
    let records = played.iter().flat_map(MetaEpisode::records);
    records.filter_map(|record| Some(record.reflection.as_ref()?.text.as_str()))
}

fn commonest<T: Ord>(items: impl Iterator<Item = T>, limit: usize) -> Vec<T> {
    let mut counts = BTreeMap::<T, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter().take(limit).map(|(item, _)| item).collect()
}

/// The search for candidate plans. There are too many plans with rules to try them with the model,
/// so they are tried with the far quicker script that the model imitates. The model plays only the
/// best.
struct PlanSearch {
    evaluator: Evaluator,
    trials: usize,
}

impl PlanSearch {
    /// The plans that the game's tutor draws most often.
    fn tutor_plans(&self) -> Result<Vec<String>> {
        let played = self.evaluator.play_scripted(Tutor, 0..self.trials)?;
        let plans = notes(&played).map(|note| note[before_last_sentence(note).len()..].to_owned());
        Ok(commonest(plans, MAX_TUTOR_PLANS))
    }

    /// A plan for each fallback without rules, and another with the rules that a greedy search
    /// finds.
    fn generic_plans(&self, with_rules: bool) -> Result<Vec<Plan>> {
        let mut plans = Vec::from(Fallback::ALL.map(|fallback| Plan::new(Vec::new(), fallback)));
        if with_rules {
            let played = self.evaluator.play_scripted(GenericTeacher::new, 0..self.trials)?;
            let rules = notes(&played).filter_map(Note::parse).flat_map(|note| note.plan.rules);
            let candidates = commonest(rules, MAX_CANDIDATES);
            for fallback in Fallback::ALL {
                let plan = self.grow(fallback, candidates.clone())?;
                plans.extend((!plan.rules.is_empty()).then_some(plan));
            }
        }
        Ok(plans)
    }

    /// Adds the best remaining rule to the plan, until no rule raises its score.
    fn grow(&self, fallback: Fallback, mut candidates: Vec<Rule>) -> Result<Plan> {
        let mut plan = Plan::new(Vec::new(), fallback);
        let mut score = self.score(&plan)?;
        while plan.rules.len() < MAX_RULES {
            let scored = |rule: Rule| {
                let rules = [&plan.rules[..], std::slice::from_ref(&rule)].concat();
                Ok((self.score(&Plan::new(rules, fallback))?, rule))
            };
            let mut ranked = candidates.into_iter().map(scored).collect::<Result<Vec<_>>>()?;
            ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
            let mut ranked = ranked.into_iter().take(MAX_FINALISTS);
            let Some((better, rule)) = ranked.next().filter(|best| best.0 > score) else { break };
            score = better;
            plan.rules.push(rule);
            candidates = ranked.map(|(_, rule)| rule).collect();
        }
        Ok(plan)
    }

    fn score(&self, plan: &Plan) -> Result<f64> {
        let player = |rng: Rng| FixedPlanTeacher { teacher: GenericTeacher::new(rng), plan };
        Ok(objective(&self.evaluator.play_scripted(player, 0..self.trials)?))
    }
}

/// The generic teacher, with one plan in all of its notes.
struct FixedPlanTeacher<'a> {
    teacher: GenericTeacher,
    plan: &'a Plan,
}

impl Policy for FixedPlanTeacher<'_> {
    fn choose(&mut self, meta: &MetaEpisode, legal: &[String]) -> usize {
        self.teacher.choose(meta, legal)
    }

    fn reflect(&mut self, meta: &MetaEpisode) -> String {
        Note::with_plan(&self.teacher.quote(meta), self.plan)
    }

    fn type_in(&mut self, meta: &MetaEpisode) -> Option<String> {
        self.teacher.type_in(meta)
    }
}
