//! The memory that a run needs on each device, worked out from its settings alone.

use mage_model::{Config, Precision};
use serde::Serialize;

use super::Recipe;
use crate::rollout::cache_room;

/// In bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Footprint {
    /// With the copy that the KL penalty is taken against, where that is another.
    pub weights: u64,
    /// Gradients, and AdamW's two moments.
    pub optimizer: u64,
    /// The KV cache of the rollouts.
    pub rollouts: u64,
    /// What the passes keep for their gradients, and their logits.
    pub passes: u64,
}

impl Footprint {
    /// Of a pretrained model. A CPU has so many `threads`, each with a cache and a pass of its own;
    /// a GPU has none.
    pub fn new(
        config: &Config,
        recipe: &Recipe,
        precision: Precision,
        threads: Option<usize>,
    ) -> Self {
        let (all, lanes) = (config.parameters() as u64, threads.unwrap_or(1) as u64);
        let (weights, trained) = match recipe.model.lora() {
            Some(lora) => (all * precision.bytes(), lora.parameters(config) as u64),
            // The float32 weights and the base model's; in bf16, a copy of each besides.
            None if precision == Precision::F32 => (4 * all, all),
            None => (4 * all + 2 * all * precision.bytes(), all),
        };
        let [width, hidden] = [config.hidden_size, config.intermediate_size];
        let heads = (config.num_attention_heads + config.num_key_value_heads) * config.head_size();
        // The inputs that a layer's operations keep, and a quarter more for the gradients in flight.
        let layer = (4 * width + 3 * heads + 3 * hidden) * 5 / 4;
        let token = (config.num_hidden_layers * layer + 2 * config.vocab_size) as u64;
        let cached = config.cache_bytes() + 4 * (width + 3 * hidden) as u64;
        Self {
            weights: weights + 4 * trained,
            optimizer: 4 * trained * (3 + lanes),
            rollouts: lanes.min(recipe.mage.groups as u64)
                * cache_room(threads.is_some()) as u64
                * cached,
            passes: lanes
                * recipe.mage.pass_tokens.unwrap_or(super::recipe::PASS_TOKENS) as u64
                * 4
                * token,
        }
    }

    /// Rollouts and passes take turns, but neither an allocator nor a GPU's pool is quick to hand
    /// the memory of one to the other.
    pub fn total(&self) -> u64 {
        self.weights + self.optimizer + self.rollouts + self.passes
    }
}
