//! Scores a run on validation seeds as it trains, since a run can get worse towards its end.

use mage_core::{
    Game, Opponent, Split,
    metrics::{Evaluation, Tally},
};
use mage_model::Model;
use serde::{Deserialize, Serialize};

use super::Recipe;
use crate::{Evaluator, Result};

/// A validation plays this many trials at a time, which bounds its memory.
const BATCH: usize = 512;

/// A validation's [objective](mage_core::metrics::Report::objective), and the step that it followed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Validated {
    pub step: usize,
    pub score: f64,
}

/// Plays the same trials each time, against the opponents that the run trains against. `model` is at
/// the temperature at which it will be played.
pub(super) async fn score(
    model: &Model,
    game: &'static dyn Game,
    opponents: &[(Opponent, f64)],
    recipe: &Recipe,
) -> Result<f64> {
    let settings = Evaluation {
        opponent: opponents[0].0.clone(),
        rules: recipe.rules,
        seats: recipe.mage.seats,
        split: Split::Validation,
        intervention: None,
        seed: recipe.seed,
    };
    let (evaluator, mut tally) = (Evaluator::among(game, settings, opponents)?, Tally::default());
    let trials = recipe.mage.validation_trials();
    for first in (0..trials).step_by(BATCH) {
        let played = evaluator.play(model, first..trials.min(first + BATCH)).await?;
        played.iter().for_each(|meta| tally.add_played(meta));
    }
    Ok(tally.report(None).objective(recipe.rules.protocol))
}
