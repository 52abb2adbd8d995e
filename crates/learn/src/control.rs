//! The strongest untrained control: a base model at its best temperature, with its best plan forced.
//! Both are chosen on validation seeds. What training adds is measured against this.

use std::collections::BTreeMap;

use mage_core::{
    Game, GenericTeacher, MemoryMode, MetaEpisode, Policy, Rng, Split, Tutor,
    metrics::{Evaluation, Tally},
    note::{Habit, MOST_RULES, Note, Plan, Rule, before_last_sentence},
};
use mage_model::{Model, Tokenizer};

use crate::{Evaluator, Result, writes_generic_notes};

const TEMPERATURES: [f64; 4] = [0.0, 0.25, 0.5, 1.0];
/// The search for a plan tries only the rules that were drawn most often, and at most this many.
const MOST_CANDIDATES: usize = 96;
/// Once each of them has been tried alone, only so many of the best are tried beside other rules.
const MOST_FINALISTS: usize = 24;
const MOST_TUTORS_PLANS: usize = 16;

/// How a base model is to play.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Control {
    pub temperature: f64,
    /// The plan that is [forced](MetaEpisode::force_plan), unless the model does best with its own plans.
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
        let search = Search { evaluator: Evaluator::new(game, settings.clone())?, trials };
        let forced = match writes_generic_notes(&base.tokenizer) {
            _ if settings.rules.memory != MemoryMode::Reflection => Vec::new(),
            true => {
                let plans = search.generic_plans(knows_rules(&base.tokenizer))?;
                plans.iter().map(Plan::to_string).collect()
            }
            false if base.tokenizer.manner().is_none() => search.tutors_plans()?,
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

/// A demonstrator's plans have no rules, so its pupil has no token for the word that begins one.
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

fn commonest<T: Ord>(items: impl Iterator<Item = T>, most: usize) -> Vec<T> {
    let mut counts = BTreeMap::<T, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter().take(most).map(|(item, _)| item).collect()
}

/// Plans with rules are too many to try with the model. They are tried with the script that the model
/// imitates, which is far quicker, and the model then plays the best ones.
struct Search {
    evaluator: Evaluator,
    trials: usize,
}

impl Search {
    /// The plans that the game's tutor draws most often.
    fn tutors_plans(&self) -> Result<Vec<String>> {
        let played = self.evaluator.play_scripted(Tutor, 0..self.trials)?;
        let plans = notes(&played).map(|note| note[before_last_sentence(note).len()..].to_owned());
        Ok(commonest(plans, MOST_TUTORS_PLANS))
    }

    /// Each habit alone, and with the rules that are found by adding the best one until none helps.
    fn generic_plans(&self, with_rules: bool) -> Result<Vec<Plan>> {
        let mut plans = Vec::from(Habit::ALL.map(|habit| Plan::new(Vec::new(), habit)));
        if with_rules {
            let played = self.evaluator.play_scripted(GenericTeacher::new, 0..self.trials)?;
            let rules = notes(&played).filter_map(Note::parse).flat_map(|note| note.plan.rules);
            let candidates = commonest(rules, MOST_CANDIDATES);
            for habit in Habit::ALL {
                let plan = self.grow(habit, candidates.clone())?;
                plans.extend((!plan.rules.is_empty()).then_some(plan));
            }
        }
        Ok(plans)
    }

    fn grow(&self, habit: Habit, mut candidates: Vec<Rule>) -> Result<Plan> {
        let mut plan = Plan::new(Vec::new(), habit);
        let mut score = self.score(&plan)?;
        while plan.rules.len() < MOST_RULES {
            let scored = |rule: Rule| {
                let rules = [&plan.rules[..], std::slice::from_ref(&rule)].concat();
                Ok((self.score(&Plan::new(rules, habit))?, rule))
            };
            let mut ranked = candidates.into_iter().map(scored).collect::<Result<Vec<_>>>()?;
            ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
            let mut ranked = ranked.into_iter().take(MOST_FINALISTS);
            let Some((better, rule)) = ranked.next().filter(|best| best.0 > score) else { break };
            score = better;
            plan.rules.push(rule);
            candidates = ranked.map(|(_, rule)| rule).collect();
        }
        Ok(plan)
    }

    fn score(&self, plan: &Plan) -> Result<f64> {
        let player = |rng: Rng| Follower { teacher: GenericTeacher::new(rng), plan };
        Ok(objective(&self.evaluator.play_scripted(player, 0..self.trials)?))
    }
}

/// The generic teacher, with one plan in all of its notes.
struct Follower<'a> {
    teacher: GenericTeacher,
    plan: &'a Plan,
}

impl Policy for Follower<'_> {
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
