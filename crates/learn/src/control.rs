//! The strongest untrained control: a base model at its best temperature, with its best plan forced.
//! Both are chosen on validation seeds. What training adds is measured against this.

use std::collections::BTreeMap;

use mage_core::{
    Dice, Game, GenericTeacher, MemoryMode, MetaEpisode, Policy, Split,
    metrics::{Evaluation, Tally},
    note::{Habit, MOST_RULES, Note, Plan, Rule},
};
use mage_model::Model;

use crate::{Evaluator, Result, writes_generic_notes};

const TEMPERATURES: [f64; 4] = [0.0, 0.25, 0.5, 1.0];
/// The search for a plan tries only the rules that were drawn most often, and at most this many.
const MOST_CANDIDATES: usize = 96;

/// How a base model is to play.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Control {
    pub temperature: f64,
    /// The text of the [plan](Plan) that is forced, unless the model does best with its own plans.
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
        let mut plans = vec![None];
        if writes_generic_notes(&base.tokenizer) && settings.rules.memory == MemoryMode::Reflection
        {
            let search = Search { evaluator: Evaluator::new(game, settings.clone())?, trials };
            plans.extend(Habit::ALL.map(|habit| Some(Plan::new(Vec::new(), habit))));
            plans.extend(search.best_plans()?.into_iter().map(Some));
        }
        let (mut model, mut best) = (base.clone(), None::<(f64, Self)>);
        for plan in plans {
            let text = plan.as_ref().map(Plan::to_string);
            let evaluator = Evaluator::new(game, settings.clone())?.with_plan(plan);
            for temperature in TEMPERATURES {
                model.settings.temperature = temperature;
                let score = objective(&evaluator.play(&model, 0..trials).await?);
                if best.as_ref().is_none_or(|(best, _)| score > *best) {
                    best = Some((score, Self { temperature, plan: text.clone() }));
                }
            }
        }
        Ok(best.expect("there is always a candidate").1)
    }
}

fn objective(played: &[MetaEpisode]) -> f64 {
    let mut tally = Tally::default();
    played.iter().for_each(|meta| tally.add_played(meta));
    played.first().map_or(0.0, |meta| tally.report(None).objective(meta.rules().protocol))
}

/// Plans with rules are too many to try with the model. They are tried with the script that the model
/// imitates, which is far quicker, and the model then plays the best ones.
struct Search {
    evaluator: Evaluator,
    trials: usize,
}

impl Search {
    /// For each habit, the plan that is found by adding the best rule until none helps.
    fn best_plans(&self) -> Result<Vec<Plan>> {
        let (candidates, mut plans) = (self.candidates()?, Vec::new());
        for habit in Habit::ALL {
            let mut plan = Plan::new(Vec::new(), habit);
            let mut score = self.score(&plan)?;
            while plan.rules.len() < MOST_RULES {
                let kept = plan.rules.clone();
                for rule in candidates.iter().filter(|rule| !kept.contains(rule)) {
                    let longer = Plan::new([&kept[..], std::slice::from_ref(rule)].concat(), habit);
                    let longer_score = self.score(&longer)?;
                    if longer_score > score {
                        (plan, score) = (longer, longer_score);
                    }
                }
                if plan.rules.len() == kept.len() {
                    break;
                }
            }
            plans.extend((!plan.rules.is_empty()).then_some(plan));
        }
        Ok(plans)
    }

    fn candidates(&self) -> Result<Vec<Rule>> {
        let mut counts = BTreeMap::<Rule, usize>::new();
        for meta in self.evaluator.play_scripted(GenericTeacher::new, 0..self.trials)? {
            let notes = meta.records().iter().flat_map(|record| &record.reflection);
            for rule in notes.filter_map(|it| Note::parse(&it.text)).flat_map(|it| it.plan.rules) {
                *counts.entry(rule).or_default() += 1;
            }
        }
        let mut rules: Vec<Rule> = counts.keys().cloned().collect();
        rules.sort_by_key(|rule| std::cmp::Reverse(counts[rule]));
        rules.truncate(MOST_CANDIDATES);
        Ok(rules)
    }

    fn score(&self, plan: &Plan) -> Result<f64> {
        let player = |dice: Dice| Follower { teacher: GenericTeacher::new(dice), plan };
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
