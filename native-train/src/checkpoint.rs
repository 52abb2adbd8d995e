//! Checks that a checkpoint belongs to the run whose folder holds it.

use anyhow::Result;
use mage_learn::train::{CheckpointSummary, Recipe};
use mage_model::Config;

use crate::{
    error::bad_input,
    layout::RECIPE,
    recipe_diff::{Difference, describe, differences},
};

/// The settings that make a run the run that it is. No edit of its recipe can change them later.
const IDENTITY: [&str; 16] = [
    "game",
    "other_games",
    "method",
    "seed",
    "model.layers",
    "model.width",
    "model.heads",
    "model.kv_heads",
    "model.hidden",
    "model.qk_norm",
    "model.vocabulary",
    "model.rope_theta",
    "model.embedding_scale",
    "model.lora_rank",
    "model.lora_alpha",
    "warm_start.teacher",
];

/// Refuses the checkpoint of another run than that of `recipe`. Otherwise gives the settings that have
/// been changed since the checkpoint was saved.
pub fn check_recipe(checkpoint: &CheckpointSummary, recipe: &Recipe) -> Result<Vec<Difference>> {
    let saved = checkpoint.recipe.clone().unwrap_or_else(|| implied_recipe(checkpoint, recipe));
    let is_foreign = |difference: &Difference| match &*difference.key {
        // A bridged game's command changes when its files are moved.
        "game" => !(saved.game.contains(':') && recipe.game.contains(':')),
        "base" => saved.base.is_some() != recipe.base.is_some(),
        "warm_start.steps" => checkpoint.step > saved.warm_start.steps.min(recipe.warm_start.steps),
        key => IDENTITY.contains(&key),
    };
    let (foreign, changed): (Vec<_>, _) =
        differences(&saved, recipe).into_iter().partition(is_foreign);
    if foreign.is_empty() {
        return Ok(changed);
    }
    Err(bad_input(format!(
        "it belongs to another run than the {RECIPE} beside it ({}); put back this run's own, or \
         remove it to start again",
        describe(&foreign)
    )))
}

/// Refuses a checkpoint whose model cannot have come from the run's initial model.
pub fn check_initial_model(checkpoint: &CheckpointSummary, initial: &Config) -> Result<()> {
    // The context may have been widened since.
    let max_position_embeddings = initial.max_position_embeddings;
    if (Config { max_position_embeddings, ..checkpoint.config.clone() }) != *initial {
        return Err(bad_input("its model has another shape than the one that `base` now names"));
    }
    Ok(())
}

/// `recipe`, with the settings that can be read off a checkpoint that holds no recipe of its own.
fn implied_recipe(checkpoint: &CheckpointSummary, recipe: &Recipe) -> Recipe {
    let (mut implied, config) = (recipe.clone(), &checkpoint.config);
    let model = &mut implied.model;
    if recipe.base.is_none() {
        (model.layers, model.width) = (config.num_hidden_layers, config.hidden_size);
        (model.heads, model.kv_heads) = (config.num_attention_heads, config.num_key_value_heads);
        model.hidden = config.intermediate_size;
    }
    if model.lora() != checkpoint.lora {
        (model.lora_rank, model.lora_alpha) = checkpoint.lora.map(|it| (it.rank, it.alpha)).unzip();
    }
    implied
}
