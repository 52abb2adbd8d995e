//! Attention as matrix products, between a block of queries and all the keys that any of them sees.
//! Adjacent nodes of a token tree see nearly the same keys, so few of the scores are masked.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use crate::{Attention, Panels, lanes::exp};

/// The number of queries in a block.
const BLOCK_QUERIES: usize = 32;

/// A matrix with a row for each key and a column for each query of a block.
type Scores = Vec<[f32; BLOCK_QUERIES]>;

/// The keys and the attention mask of each block of queries, which all the layers of a forward pass
/// share. Attention by blocks is faster than [`Attention::forward`], but a query's rounding depends
/// on the other queries of its block.
#[derive(Debug)]
pub struct Blocks(Vec<(Vec<usize>, Scores)>);

struct Block<'a> {
    op: Attention<'a>,
    first: usize,
    count: usize,
    keys: &'a [usize],
    /// Zero where a query sees a key, and very negative elsewhere.
    mask: &'a Scores,
}

fn add(to: &mut [f32], from: &[f32], scale: f32) {
    for (to, from) in to.as_chunks_mut::<8>().0.iter_mut().zip(from.as_chunks::<8>().0) {
        *to = std::array::from_fn(|lane| to[lane] + scale * from[lane]);
    }
}

impl Block<'_> {
    fn scale(&self) -> f32 {
        (self.op.head_size as f32).sqrt().recip()
    }

    /// Where a head starts in each of the block's queries, or in anything of their shape.
    fn query_starts(&self, head: usize) -> impl Iterator<Item = usize> {
        let Attention { heads, head_size, .. } = self.op;
        (self.first..self.first + self.count).map(move |query| (query * heads + head) * head_size)
    }

    fn key_starts(&self, head: usize) -> impl Iterator<Item = usize> {
        self.keys.iter().map(move |row| (row * self.op.kv_heads + head) * self.op.head_size)
    }

    /// Copies the heads at `starts` into a matrix of `rows` rows, which is padded with zeros.
    fn gather(&self, all: &[f32], starts: impl Iterator<Item = usize>, rows: usize) -> Vec<f32> {
        let (size, mut out) = (self.op.head_size, vec![0.0; rows * self.op.head_size]);
        out.chunks_exact_mut(size)
            .zip(starts)
            .for_each(|(row, start)| add(row, &all[start..], 1.0));
        out
    }

    /// Adds `scale` times each of `rows` to the head of `all` at its start.
    fn scatter(
        &self,
        all: &mut [f32],
        starts: impl Iterator<Item = usize>,
        rows: &[f32],
        scale: f32,
    ) {
        let rows = rows.chunks_exact(self.op.head_size).zip(starts);
        rows.for_each(|(row, start)| add(&mut all[start..], row, scale));
    }

    /// The query heads that share a key head.
    fn sharing(&self, kv_head: usize) -> std::ops::Range<usize> {
        let shared = self.op.heads / self.op.kv_heads;
        kv_head * shared..(kv_head + 1) * shared
    }

    fn attention_weights(&self, queries: &[f32], keys: &[f32], weights: &mut Scores) {
        weights.clone_from(self.mask);
        Panels::of_columns(queries, self.op.head_size)
            .add_product(keys, weights.as_flattened_mut());
        dispatch!(Level::new(), simd => softmax(simd, weights, self.scale()));
    }

    /// For each query, the weighted sum of `rows`.
    fn weighted_sum(&self, weights: &Scores, rows: &Panels) -> Vec<f32> {
        let mut out = vec![0.0; BLOCK_QUERIES * self.op.head_size];
        rows.add_transposed_product(weights.as_flattened(), &mut out);
        out
    }
}

/// Replaces each column of `scores` with the softmax of `scale` times that column.
#[inline(always)]
fn softmax<S: Simd>(simd: S, scores: &mut Scores, scale: f32) {
    for half in [0..16, 16..BLOCK_QUERIES] {
        let (mut top, mut sum) = (f32x16::splat(simd, f32::MIN), f32x16::splat(simd, 0.0));
        for row in scores.iter() {
            top = top.max(f32x16::from_slice(simd, &row[half.clone()]));
        }
        for row in scores.iter_mut() {
            let weight = exp(simd, (f32x16::from_slice(simd, &row[half.clone()]) - top) * scale);
            weight.store_slice(&mut row[half.clone()]);
            sum += weight;
        }
        let inverse_sum = f32x16::splat(simd, 1.0) / sum;
        for row in scores.iter_mut() {
            (f32x16::from_slice(simd, &row[half.clone()]) * inverse_sum)
                .store_slice(&mut row[half.clone()]);
        }
    }
}

/// Turns the `gradients` of the attention weights into the gradients of the scores.
#[inline(always)]
fn softmax_backward<S: Simd>(simd: S, weights: &Scores, gradients: &mut Scores) {
    for half in [0..16, 16..BLOCK_QUERIES] {
        let mut mean = f32x16::splat(simd, 0.0);
        for (weight, gradient) in weights.iter().zip(&*gradients) {
            let weight = f32x16::from_slice(simd, &weight[half.clone()]);
            mean += weight * f32x16::from_slice(simd, &gradient[half.clone()]);
        }
        for (weight, gradient) in weights.iter().zip(&mut *gradients) {
            let gradient = &mut gradient[half.clone()];
            let weight = f32x16::from_slice(simd, &weight[half.clone()]);
            (weight * (f32x16::from_slice(simd, gradient) - mean)).store_slice(gradient);
        }
    }
}

impl Blocks {
    /// Builds the blocks. For each query, `visible` lists the rows of the keys and values that it
    /// sees.
    pub fn new(visible: &[Vec<usize>]) -> Self {
        let height = visible.iter().flatten().max().map_or(0, |last| last + 1);
        let mut places = vec![usize::MAX; height];
        let block = |visible: &[Vec<usize>]| {
            let (mut keys, mut mask) = (Vec::new(), Scores::new());
            for (query, rows) in visible.iter().enumerate() {
                for &row in rows {
                    if places[row] == usize::MAX {
                        places[row] = keys.len();
                        keys.push(row);
                        mask.push([-1e30; BLOCK_QUERIES]);
                    }
                    mask[places[row]][query] = 0.0;
                }
            }
            keys.iter().for_each(|&row| places[row] = usize::MAX);
            (keys, mask)
        };
        Self(visible.chunks(BLOCK_QUERIES).map(block).collect())
    }

    fn each<'a>(&'a self, op: Attention<'a>) -> impl Iterator<Item = Block<'a>> {
        self.0.iter().zip((0..).step_by(BLOCK_QUERIES)).map(move |((keys, mask), first)| Block {
            op,
            first,
            count: BLOCK_QUERIES.min(op.visible.len() - first),
            keys,
            mask,
        })
    }

    /// Computes attention. `op.visible` must be the lists that these blocks were built from.
    pub fn forward(&self, op: Attention, [queries, keys, values]: [&[f32]; 3]) -> Vec<f32> {
        let (size, mut out, mut weights) = (op.head_size, vec![0.0; queries.len()], Scores::new());
        for block in self.each(op) {
            // Sequences that are decoded side by side share few keys. Most of the block would then be
            // masked, so each query is computed on its own.
            let visible = &op.visible[block.first..][..block.count];
            if 4 * visible.iter().map(Vec::len).sum::<usize>() < BLOCK_QUERIES * block.keys.len() {
                let own =
                    block.first * op.heads * size..(block.first + block.count) * op.heads * size;
                let inputs = [&queries[own.clone()], keys, values];
                Attention { visible, ..op }.forward(inputs, &mut out[own], &mut Vec::new());
                continue;
            }
            for kv_head in 0..op.kv_heads {
                let [keys, values] = [keys, values]
                    .map(|all| block.gather(all, block.key_starts(kv_head), block.keys.len()));
                let values = Panels::of_rows(&values, size);
                for head in block.sharing(kv_head) {
                    block.attention_weights(
                        &block.gather(queries, block.query_starts(head), BLOCK_QUERIES),
                        &keys,
                        &mut weights,
                    );
                    block.scatter(
                        &mut out,
                        block.query_starts(head),
                        &block.weighted_sum(&weights, &values),
                        1.0,
                    );
                }
            }
        }
        out
    }

    /// The gradients of the queries, keys and values, from the `gradient` of the result.
    pub fn backward(&self, op: Attention, inputs: [&[f32]; 3], gradient: &[f32]) -> [Vec<f32>; 3] {
        let ([queries, keys, values], size) = (inputs, op.head_size);
        let [mut d_queries, mut d_keys, mut d_values] = inputs.map(|input| vec![0.0; input.len()]);
        let (mut weights, mut gradients) = (Scores::new(), Scores::new());
        for block in self.each(op) {
            for kv_head in 0..op.kv_heads {
                let [keys, values] = [keys, values]
                    .map(|all| block.gather(all, block.key_starts(kv_head), block.keys.len()));
                let [mut d_key, mut d_value] = [(); 2].map(|()| vec![0.0; keys.len()]);
                let key_panels = Panels::of_rows(&keys, size);
                for head in block.sharing(kv_head) {
                    let [queries, d_out] = [queries, gradient]
                        .map(|all| block.gather(all, block.query_starts(head), BLOCK_QUERIES));
                    block.attention_weights(&queries, &keys, &mut weights);
                    gradients.clear();
                    gradients.resize(weights.len(), [0.0; BLOCK_QUERIES]);
                    Panels::of_columns(&d_out, size)
                        .add_product(&values, gradients.as_flattened_mut());
                    dispatch!(Level::new(), simd => softmax_backward(simd, &weights, &mut gradients));

                    Panels::of_rows(&d_out, size).add_product(weights.as_flattened(), &mut d_value);
                    Panels::of_rows(&queries, size)
                        .add_product(gradients.as_flattened(), &mut d_key);
                    let d_query = block.weighted_sum(&gradients, &key_panels);
                    block.scatter(
                        &mut d_queries,
                        block.query_starts(head),
                        &d_query,
                        block.scale(),
                    );
                }
                block.scatter(&mut d_keys, block.key_starts(kv_head), &d_key, block.scale());
                block.scatter(&mut d_values, block.key_starts(kv_head), &d_value, 1.0);
            }
        }
        [d_queries, d_keys, d_values]
    }
}
