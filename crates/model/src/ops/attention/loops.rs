//! Attention as loops for the CPU. Four heads go through the keys together where they can: each sum is
//! a chain in which a step waits for the one before, and four chains keep the processor busy.

use std::array::from_fn;

use super::Attention;
use crate::math::{add_scaled, exp, products, total};

/// Eight running sums for each of `G` heads.
type Lanes<const G: usize> = [[f32; 8]; G];

/// `G` neighbouring heads of one query.
struct Heads<'a, const G: usize> {
    size: usize,
    scale: f32,
    /// Where they start among the queries.
    start: usize,
    visible: &'a [usize],
    /// Where each one's key head starts in a row of keys, and the length of that row.
    offsets: [usize; G],
    stride: usize,
}

impl<'a, const G: usize> Heads<'a, G> {
    #[inline(always)]
    fn nth(op: &'a Attention, size: usize, index: usize) -> Self {
        let (query, first) = (index * G / op.heads, index * G % op.heads);
        Self {
            size,
            scale: op.scale(),
            start: index * G * size,
            visible: &op.visible[query],
            offsets: from_fn(|head| (first + head) / (op.heads / op.kv_heads) * size),
            stride: op.kv_heads * size,
        }
    }

    /// Each one's part of the queries, or of anything of their shape.
    #[inline(always)]
    fn own<'b>(&self, all: &'b [f32]) -> [&'b [f32]; G] {
        from_fn(|head| &all[self.start + head * self.size..][..self.size])
    }

    /// Where a head's key, or value, lies in this row.
    #[inline(always)]
    fn at(&self, row: usize, head: usize) -> std::ops::Range<usize> {
        let start = row * self.stride + self.offsets[head];
        start..start + self.size
    }

    /// The dot products of their own part of `left` with each row that they see. The lanes are summed
    /// in a pass of their own, because the compiler vectorises neither half when they are together.
    #[inline(always)]
    fn dots(
        &self,
        left: &[f32],
        rows: &[f32],
        lanes: &mut Vec<Lanes<G>>,
        dots: &mut Vec<[f32; G]>,
    ) {
        let left = self.own(left);
        lanes.resize(self.visible.len(), [[0.0; 8]; G]);
        dots.resize(self.visible.len(), [0.0; G]);
        for (lanes, &row) in lanes.iter_mut().zip(self.visible) {
            for head in 0..G {
                lanes[head] = products(left[head], &rows[self.at(row, head)]);
            }
        }
        dots.as_flattened_mut()
            .iter_mut()
            .zip(lanes.as_flattened())
            .for_each(|(dot, lanes)| *dot = total(*lanes));
    }

    /// The softmax over the keys that they see.
    #[inline(always)]
    fn weigh(
        &self,
        queries: &[f32],
        keys: &[f32],
        lanes: &mut Vec<Lanes<G>>,
        weights: &mut Vec<[f32; G]>,
    ) {
        let (mut top, mut sum) = ([f32::MIN; G], [0.0; G]);
        self.dots(queries, keys, lanes, weights);
        for weight in weights.iter_mut() {
            *weight = weight.map(|dot| self.scale * dot);
            top = from_fn(|head| if weight[head] > top[head] { weight[head] } else { top[head] });
        }
        weights.iter_mut().for_each(|weight| *weight = from_fn(|head| weight[head] - top[head]));
        weights.as_flattened_mut().iter_mut().for_each(|weight| *weight = exp(*weight));
        weights.iter().for_each(|weight| sum = from_fn(|head| sum[head] + weight[head]));
        let share = sum.map(f32::recip);
        weights.iter_mut().for_each(|weight| *weight = from_fn(|head| weight[head] * share[head]));
    }

    /// Writes to `out` the weighted sums of the rows that they see.
    #[inline(always)]
    fn mix(&self, weights: &[[f32; G]], rows: &[f32], out: &mut [f32]) {
        for lanes in (0..self.size).step_by(8) {
            let mut sums = [[0.0; 8]; G];
            for (weight, &row) in weights.iter().zip(self.visible) {
                for head in 0..G {
                    add_scaled(
                        &mut sums[head],
                        weight[head],
                        &rows[self.at(row, head).start + lanes..][..8],
                    );
                }
            }
            (0..G)
                .for_each(|head| out[head * self.size + lanes..][..8].copy_from_slice(&sums[head]));
        }
    }
}

// Naming the head sizes of the pocket models and of SmolLM2 lets the compiler unroll the innermost loops.
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub(super) fn forward(op: &Attention, inputs: [&[f32]; 3]) -> Vec<f32> {
    match (op.heads % 4, op.head_size) {
        (0, 16) => forward_sized::<4>(op, 16, inputs),
        (0, size) => forward_sized::<4>(op, size, inputs),
        (_, 64) if op.heads.is_multiple_of(3) => forward_sized::<3>(op, 64, inputs),
        (_, size) => forward_sized::<1>(op, size, inputs),
    }
}

#[inline(always)]
fn forward_sized<const G: usize>(
    op: &Attention,
    size: usize,
    [queries, keys, values]: [&[f32]; 3],
) -> Vec<f32> {
    let (mut out, mut lanes, mut weights) = (vec![0.0; queries.len()], Vec::new(), Vec::new());
    for (index, out) in out.chunks_exact_mut(G * size).enumerate() {
        let heads = Heads::<G>::nth(op, size, index);
        heads.weigh(queries, keys, &mut lanes, &mut weights);
        heads.mix(&weights, values, out);
    }
    out
}

#[cfg(feature = "autodiff")]
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub(super) fn backward(op: &Attention, inputs: [&[f32]; 3], gradient: &[f32]) -> [Vec<f32>; 3] {
    match (op.heads % 4, op.head_size) {
        (0, 16) => backward_sized::<4>(op, 16, inputs, gradient),
        (0, size) => backward_sized::<4>(op, size, inputs, gradient),
        (_, 64) if op.heads.is_multiple_of(3) => backward_sized::<3>(op, 64, inputs, gradient),
        (_, size) => backward_sized::<1>(op, size, inputs, gradient),
    }
}

#[cfg(feature = "autodiff")]
#[inline(always)]
fn backward_sized<const G: usize>(
    op: &Attention,
    size: usize,
    inputs: [&[f32]; 3],
    gradient: &[f32],
) -> [Vec<f32>; 3] {
    let [queries, keys, values] = inputs;
    let [mut d_queries, mut d_keys, mut d_values] = inputs.map(|input| vec![0.0; input.len()]);
    let (mut lanes, mut weights, mut slopes) = (Vec::new(), Vec::new(), Vec::new());
    for (index, d_query) in d_queries.chunks_exact_mut(G * size).enumerate() {
        let heads = Heads::<G>::nth(op, size, index);
        let (query, d_out, mut mean) = (heads.own(queries), heads.own(gradient), [0.0; G]);
        heads.weigh(queries, keys, &mut lanes, &mut weights);
        // The slopes are first those in the weights, and then those in the scores.
        heads.dots(gradient, values, &mut lanes, &mut slopes);
        for ((slope, weight), &row) in slopes.iter().zip(&weights).zip(heads.visible) {
            for head in 0..G {
                add_scaled(&mut d_values[heads.at(row, head)], weight[head], d_out[head]);
            }
            mean = from_fn(|head| mean[head] + weight[head] * slope[head]);
        }
        for ((slope, weight), &row) in slopes.iter_mut().zip(&weights).zip(heads.visible) {
            *slope = from_fn(|head| heads.scale * weight[head] * (slope[head] - mean[head]));
            for head in 0..G {
                add_scaled(&mut d_keys[heads.at(row, head)], slope[head], query[head]);
            }
        }
        heads.mix(&slopes, keys, d_query);
    }
    [d_queries, d_keys, d_values]
}
