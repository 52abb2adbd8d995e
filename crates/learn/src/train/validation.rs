//! Scores a run on validation seeds as it trains, since a run can get worse towards its end.

use mage_core::{
    Opponent, Split,
    metrics::{Evaluation, Report, Tally},
};

use super::run::Run;
use crate::{Evaluator, Result};

/// A validation plays this many trials at a time, which bounds its memory.
const BATCH_SIZE: usize = 512;

/// The scores of the run's current weights. Every validation plays the same trials against the
/// training opponents, and samples as the saved model will.
pub(super) async fn validate(run: &Run) -> Result<Report> {
    let (recipe, game, mut model) = (&run.mage_recipe, run.tasks.game, run.policy(0));
    model.tokenizer = run.state.tokenizer.clone();
    model.settings.temperature = recipe.model.temperature;
    let fixed = [(Opponent::Named(game.fixed_opponent().into()), 1.0)];
    let opponents = if recipe.mage.one_opponent { &fixed } else { &run.tasks.opponents[..] };
    let settings = Evaluation {
        opponent: opponents[0].0.clone(),
        rules: recipe.rules,
        seats: recipe.mage.seats,
        split: Split::Validation,
        intervention: None,
        seed: recipe.seed,
    };
    let (evaluator, mut tally) = (Evaluator::against(game, settings, opponents)?, Tally::default());
    let trials = recipe.mage.validation_trials();
    for first in (0..trials).step_by(BATCH_SIZE) {
        let played = evaluator.play(&model, first..trials.min(first + BATCH_SIZE)).await?;
        played.iter().for_each(|meta| tally.add_played(meta));
    }
    Ok(tally.report(None))
}
