//! The warm start's data, from whichever teacher the run has.

use mage_core::{Prompt, Seed, Teacher};
use mage_model::Model;

use super::{
    demonstration::Demonstration,
    transcript::{Example, tutor_transcript},
};
use crate::{
    Result,
    train::{batch::GroupBatch, recipe::Recipe, task_set::TaskSet},
};

/// The traces of one transcript for each seed. The transcripts are those of the model that is being
/// distilled, or else those of the recipe's teacher.
pub(super) fn supervised_batch(
    tasks: &TaskSet,
    model: &Model,
    recipe: &Recipe,
    seeds: &[Seed],
) -> Result<GroupBatch> {
    let (mut batch, populations) = (GroupBatch::new(), tasks.all_populations());
    let (rules, settings) = (recipe.rules, recipe.warm_start);
    let draws = settings.draws.unwrap_or(1);
    for &seed in seeds {
        let mut rng = seed.named("game").rng();
        let examples = match (&tasks.distillation, settings.teacher()) {
            (Some(data), _) => data.examples(rng.below(data.count()), draws, &mut rng)?,
            (None, Teacher::Tutor) => tutor_transcript(rng.pick(&populations), rules, seed, draws)?,
            (None, teacher) => {
                let shown = Demonstration::play(rng.pick(&populations), rules, seed, teacher)?;
                batch.extend(shown.traces(model, &settings)?);
                continue;
            }
        };
        for example in examples {
            batch.push((example.trace(model)?, 1.0));
        }
    }
    Ok(batch)
}

/// A typical prompt of the recipe's teacher, on which a saved model's self-check is recorded.
pub(in crate::train) fn probe_text(tasks: &TaskSet, recipe: &Recipe) -> Result<String> {
    let (population, rules) = (&*tasks.population, recipe.rules);
    let text: String = match recipe.warm_start.teacher() {
        Teacher::Tutor => {
            let examples = tutor_transcript(population, rules, Seed(0), 1)?;
            examples.last().into_iter().flat_map(Example::pieces).collect()
        }
        teacher => {
            let shown = Demonstration::play(population, rules, Seed(0), teacher)?;
            shown.meta.prompt().pieces().collect()
        }
    };
    Ok(if text.is_empty() { Prompt::CUE.into() } else { text })
}
