//! The memory that a run needs on each device, worked out from its settings alone.

use mage_model::{Config, Precision};
use serde::Serialize;

use super::recipe::{MICRO_BATCH_TOKENS, Recipe, TRANSCRIPTS_PER_TREE};
use crate::decode::kv_cache_tokens;

/// A pocket model's meta-episode is taken to fill its context, up to this many tokens.
const POCKET_META_EPISODE_TOKENS: usize = 512;

/// An estimate of the bytes that a run needs on each device.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Footprint {
    /// The model's weights, and the reference model's if it is a separate copy.
    pub weights: u64,
    /// The gradients, and AdamW's two moments.
    pub optimizer: u64,
    /// The KV cache of the rollouts.
    pub rollouts: u64,
    /// The activations and logits of the micro-batches.
    pub passes: u64,
}

impl Footprint {
    /// The footprint of training a pretrained model. On a CPU, each of the `threads` has a KV cache
    /// and a micro-batch of its own. For a GPU, `threads` is none.
    pub fn new(
        config: &Config,
        recipe: &Recipe,
        precision: Precision,
        threads: Option<usize>,
    ) -> Self {
        let (all, workers) = (config.parameters() as u64, threads.unwrap_or(1) as u64);
        let (weights, trained) = match recipe.model.lora() {
            Some(lora) => (all * precision.bytes(), lora.parameters(config) as u64),
            // The reference model is in float32. In bf16, it and the policy each have a bf16 copy
            // too.
            None if precision == Precision::F32 => (4 * all, all),
            None => (4 * all + 2 * all * precision.bytes(), all),
        };
        let [width, hidden] = [config.hidden_size, config.intermediate_size];
        let heads = (config.num_attention_heads + config.num_key_value_heads) * config.head_size();
        // The inputs that a layer's operations keep, and a quarter more for the gradients in
        // flight.
        let layer = (4 * width + 3 * heads + 3 * hidden) * 5 / 4;
        let token = (config.num_hidden_layers * layer + 2 * config.vocab_size) as u64;
        let cached = config.cache_bytes() + 4 * (width + 3 * hidden) as u64;
        Self {
            weights: weights + 4 * trained,
            optimizer: 4 * trained * (3 + workers),
            rollouts: workers.min(recipe.mage.groups as u64)
                * kv_cache_tokens(threads.is_some()) as u64
                * cached,
            passes: workers
                * recipe.mage.pass_tokens.unwrap_or(MICRO_BATCH_TOKENS) as u64
                * 4
                * token,
        }
    }

    /// The footprint of training a new pocket model. It is rough, since the length of the game's
    /// text is not known before the game is played.
    pub fn of_pocket_model(recipe: &Recipe, precision: Precision, threads: Option<usize>) -> Self {
        let (config, mut recipe) = (recipe.model.expected_config(), recipe.for_method());
        let (mage, warm_start) = (&mut recipe.mage, recipe.warm_start);
        let tokens = config.max_position_embeddings.min(POCKET_META_EPISODE_TOKENS);
        let trees = mage.groups.div_ceil(mage.minibatches.max(1));
        let trees = trees.max(warm_start.meta_episodes.div_ceil(TRANSCRIPTS_PER_TREE));
        // On a CPU a micro-batch is one token tree, and the gradients of all are held at once. On a
        // GPU they make one micro-batch.
        let trees_per_pass = if threads.is_some() { 1 } else { trees };
        let tree_tokens = tokens * mage.group_size.max(TRANSCRIPTS_PER_TREE);
        mage.pass_tokens.get_or_insert(trees_per_pass * tree_tokens);
        let mut footprint = Self::new(&config, &recipe, precision, threads.map(|it| it.min(trees)));
        let copy = 4 * config.parameters() as u64;
        // The best weights are kept too.
        footprint.weights += copy;
        footprint.optimizer += copy * threads.map_or(0, |it| trees.saturating_sub(it)) as u64;
        let cached = recipe.mage.groups * tree_tokens;
        footprint.rollouts = footprint.rollouts.min(cached as u64 * config.cache_bytes());
        footprint
    }

    /// The sum of all four parts. Rollouts and micro-batches take turns, but they are both counted,
    /// since neither an allocator nor a GPU's pool is quick to reuse the memory of one for the
    /// other.
    pub fn total(&self) -> u64 {
        self.weights + self.optimizer + self.rollouts + self.passes
    }
}
