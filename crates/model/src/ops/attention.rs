//! Grouped-query attention in which each query has its own list of the keys that it sees.

use std::sync::Arc;

use burn::tensor::{Tensor, TensorData, activation::softmax};

#[cfg(feature = "cpu")]
use super::cpu::CpuKernel;
use super::{Op, select_rows};
use crate::{Config, TokenTree};

/// The portable form takes this many queries at a time, against all the keys that any of them sees.
const BLOCK: usize = 256;
/// The portable form pads the number of keys to a multiple of this, so that a GPU compiles few
/// shaders.
const KEY_STEP: usize = 64;

#[derive(Debug, Clone)]
pub(crate) struct Attention {
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    /// For each query, the rows of the keys and values that it sees.
    pub visible: Arc<[Vec<usize>]>,
    #[cfg(feature = "cpu")]
    blocks: Arc<std::sync::OnceLock<mage_kernels::Blocks>>,
    #[cfg(feature = "gpu")]
    pub(super) uploads: super::gpu::Uploads,
}

impl Attention {
    /// Attention for the nodes of `tree` from index `first` on, each of which sees itself and its
    /// ancestors.
    pub fn of(config: &Config, tree: &TokenTree, first: usize) -> Self {
        let heads = [config.num_attention_heads, config.num_key_value_heads, config.head_size()];
        Self::new(heads, (first..tree.size()).map(|node| tree.ancestry(node).collect()).collect())
    }

    pub fn new([heads, kv_heads, head_size]: [usize; 3], visible: Arc<[Vec<usize>]>) -> Self {
        Self {
            heads,
            kv_heads,
            head_size,
            visible,
            #[cfg(feature = "cpu")]
            blocks: Arc::default(),
            #[cfg(feature = "gpu")]
            uploads: Default::default(),
        }
    }

    pub(super) fn scale(&self) -> f32 {
        (self.head_size as f32).sqrt().recip()
    }

    #[cfg(feature = "cpu")]
    fn on_slices(&self) -> mage_kernels::Attention<'_> {
        let Self { heads, kv_heads, head_size, .. } = *self;
        mage_kernels::Attention { heads, kv_heads, head_size, visible: &self.visible }
    }

    #[cfg(feature = "cpu")]
    fn blocks(&self) -> &mage_kernels::Blocks {
        self.blocks.get_or_init(|| mage_kernels::Blocks::new(&self.visible))
    }

    /// Masked attention for one block of queries, in the portable form.
    fn block(
        &self,
        queries: Tensor<2>,
        keys_and_values: [Tensor<2>; 2],
        visible: &[Vec<usize>],
    ) -> Tensor<2> {
        let mut rows = visible.concat();
        rows.sort_unstable();
        rows.dedup();
        let (count, seen) = (visible.len(), rows.len().next_multiple_of(KEY_STEP));
        let mut mask = vec![-1e9f32; count * seen];
        for (mask, visible) in mask.chunks_exact_mut(seen).zip(visible) {
            visible.iter().for_each(|row| mask[rows.partition_point(|other| other < row)] = 0.0);
        }
        let mask =
            Tensor::<3>::from_data(TensorData::new(mask, [1, count, seen]), &queries.device());
        rows.resize(seen, 0);

        // The query heads that share a key head are stacked, as if they were more queries of one head.
        let (size, group_size) = (self.head_size, self.heads / self.kv_heads);
        let [keys, values] = keys_and_values.map(|all| {
            let picked = select_rows(all, rows.iter().copied());
            picked.reshape([seen, self.kv_heads, size]).swap_dims(0, 1)
        });
        let queries = (queries * self.scale()).reshape([count, self.heads, size]).swap_dims(0, 1);
        let queries = queries.reshape([self.kv_heads, group_size * count, size]);
        let scores = queries.matmul(keys.swap_dims(1, 2)).reshape([self.heads, count, seen]);
        let weights = softmax(scores + mask, 2).reshape([self.kv_heads, group_size * count, seen]);
        let mixed = weights.matmul(values).reshape([self.heads, count, size]);
        mixed.swap_dims(0, 1).reshape([count, self.heads * size])
    }
}

impl Op<3> for Attention {
    fn portable(&self, [queries, keys, values]: [Tensor<2>; 3]) -> Tensor<2> {
        let block = |(index, visible): (usize, &[Vec<usize>])| {
            let queries = queries.clone().narrow(0, index * BLOCK, visible.len());
            self.block(queries, [keys.clone(), values.clone()], visible)
        };
        let mut blocks: Vec<_> = self.visible.chunks(BLOCK).enumerate().map(block).collect();
        if blocks.len() == 1 { blocks.remove(0) } else { Tensor::cat(blocks, 0) }
    }
}

#[cfg(feature = "cpu")]
impl CpuKernel<3> for Attention {
    fn forward(&self, inputs: [&[f32]; 3]) -> Vec<f32> {
        self.blocks().forward(self.on_slices(), inputs)
    }

    fn backward(&self, inputs: [&[f32]; 3], gradient: &[f32]) -> [Vec<f32>; 3] {
        self.blocks().backward(self.on_slices(), inputs, gradient)
    }
}
