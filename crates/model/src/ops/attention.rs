//! Grouped-query attention in which each query has its own list of the keys that it sees.

use std::sync::Arc;

use burn::tensor::{Tensor, TensorData, activation::softmax};

use super::{Op, select_rows};

/// The portable form takes this many queries at a time, against all the keys that any of them sees.
const BLOCK: usize = 256;
/// It pads those keys to a multiple of this, so that a GPU compiles few shaders.
const KEY_STEP: usize = 64;

#[derive(Debug, Clone)]
pub(crate) struct Attention {
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    /// For each query, the rows of the keys and values that it sees.
    pub visible: Arc<[Vec<usize>]>,
}

impl Attention {
    fn scale(&self) -> f32 {
        (self.head_size as f32).sqrt().recip()
    }

    fn block(
        &self,
        queries: Tensor<2>,
        memory: [Tensor<2>; 2],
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

        // The heads that share a key head are stacked along its queries.
        let (size, shared) = (self.head_size, self.heads / self.kv_heads);
        let [keys, values] = memory.map(|all| {
            let picked = select_rows(all, rows.iter().copied());
            picked.reshape([seen, self.kv_heads, size]).swap_dims(0, 1)
        });
        let queries = (queries * self.scale()).reshape([count, self.heads, size]).swap_dims(0, 1);
        let queries = queries.reshape([self.kv_heads, shared * count, size]);
        let scores = queries.matmul(keys.swap_dims(1, 2)).reshape([self.heads, count, seen]);
        let weights = softmax(scores + mask, 2).reshape([self.kv_heads, shared * count, seen]);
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

    #[cfg(feature = "cpu")]
    fn forward(&self, inputs: [&[f32]; 3]) -> Vec<f32> {
        loops::forward(self, inputs)
    }

    #[cfg(all(feature = "cpu", feature = "autodiff"))]
    fn backward(&self, inputs: [&[f32]; 3], gradient: &[f32]) -> [Vec<f32>; 3] {
        loops::backward(self, inputs, gradient)
    }
}

#[cfg(feature = "cpu")]
mod loops {
    use super::Attention;
    use crate::math::{add_scaled, dot, exp};

    /// One head of one query.
    struct Head<'a> {
        size: usize,
        /// Where it starts among the queries.
        start: usize,
        visible: &'a [usize],
        /// Where its key head starts in a row of keys, and the length of that row.
        offset: usize,
        stride: usize,
    }

    impl Head<'_> {
        /// Where each key, or value, that it sees starts.
        #[inline(always)]
        fn keys(&self) -> impl Iterator<Item = usize> {
            self.visible.iter().map(|row| row * self.stride + self.offset)
        }

        #[inline(always)]
        fn weigh(&self, scale: f32, query: &[f32], keys: &[f32], weights: &mut Vec<f32>) {
            weights.clear();
            weights.resize(self.visible.len().next_multiple_of(8), f32::MIN);
            let mut top = f32::MIN;
            for (weight, at) in weights.iter_mut().zip(self.keys()) {
                *weight = scale * dot(query, &keys[at..][..self.size]);
                top = if *weight > top { *weight } else { top };
            }
            weights.iter_mut().for_each(|weight| *weight = exp(*weight - top));
            let share = weights.iter().sum::<f32>().recip();
            weights.iter_mut().for_each(|weight| *weight *= share);
        }
    }

    #[inline(always)]
    fn head(op: &Attention, size: usize, query: usize, head: usize) -> Head<'_> {
        Head {
            size,
            start: (query * op.heads + head) * size,
            visible: &op.visible[query],
            offset: head / (op.heads / op.kv_heads) * size,
            stride: op.kv_heads * size,
        }
    }

    // Naming the pocket models' head size lets the compiler unroll the innermost loops for it.
    #[multiversion::multiversion(targets("x86_64+avx2"))]
    pub(super) fn forward(op: &Attention, inputs: [&[f32]; 3]) -> Vec<f32> {
        match op.head_size {
            16 => forward_sized(op, 16, inputs),
            size => forward_sized(op, size, inputs),
        }
    }

    #[inline(always)]
    fn forward_sized(
        op: &Attention,
        size: usize,
        [queries, keys, values]: [&[f32]; 3],
    ) -> Vec<f32> {
        let (mut out, mut weights) = (vec![0.0; queries.len()], Vec::new());
        for (index, out) in out.chunks_exact_mut(size).enumerate() {
            let head = head(op, size, index / op.heads, index % op.heads);
            head.weigh(op.scale(), &queries[head.start..][..size], keys, &mut weights);
            for (&weight, at) in weights.iter().zip(head.keys()) {
                add_scaled(out, weight, &values[at..][..size]);
            }
        }
        out
    }

    #[cfg(feature = "autodiff")]
    #[multiversion::multiversion(targets("x86_64+avx2"))]
    pub(super) fn backward(op: &Attention, inputs: [&[f32]; 3], gradient: &[f32]) -> [Vec<f32>; 3] {
        match op.head_size {
            16 => backward_sized(op, 16, inputs, gradient),
            size => backward_sized(op, size, inputs, gradient),
        }
    }

    #[cfg(feature = "autodiff")]
    #[inline(always)]
    fn backward_sized(
        op: &Attention,
        size: usize,
        inputs: [&[f32]; 3],
        gradient: &[f32],
    ) -> [Vec<f32>; 3] {
        let [queries, keys, values] = inputs;
        let [mut d_queries, mut d_keys, mut d_values] = inputs.map(|input| vec![0.0; input.len()]);
        let (scale, mut weights, mut d_weights) = (op.scale(), Vec::new(), Vec::new());
        for (index, d_query) in d_queries.chunks_exact_mut(size).enumerate() {
            let head = head(op, size, index / op.heads, index % op.heads);
            let (query, d_out) = (&queries[head.start..][..size], &gradient[head.start..][..size]);
            head.weigh(scale, query, keys, &mut weights);
            d_weights.resize(weights.len(), 0.0);
            let mut mean = 0.0;
            for ((d_weight, &weight), at) in d_weights.iter_mut().zip(&weights).zip(head.keys()) {
                *d_weight = dot(d_out, &values[at..][..size]);
                mean += weight * *d_weight;
                add_scaled(&mut d_values[at..][..size], weight, d_out);
            }
            for ((d_weight, weight), at) in d_weights.iter().zip(&weights).zip(head.keys()) {
                let d_score = scale * weight * (d_weight - mean);
                add_scaled(d_query, d_score, &keys[at..][..size]);
                add_scaled(&mut d_keys[at..][..size], d_score, query);
            }
        }
        [d_queries, d_keys, d_values]
    }
}
