//! Grouped-query attention in which each query has its own list of the keys that it sees. Up to four
//! heads go through the keys together, because each addition of a sum waits for the one before it, and
//! several independent sums keep the processor busy.
//!
//! The SIMD is explicit here. Left to itself, the compiler vectorises across the keys, and gathers
//! them one number at a time.
#![expect(
    clippy::needless_range_loop,
    reason = "a closure might not be inlined, and lose the SIMD"
)]

use std::array::from_fn;

use fearless_simd::{Level, dispatch, f32x4, f32x8, prelude::*};

use crate::lanes::exponentiate;

/// The layout of the attention heads, and the keys that each query sees.
#[derive(Debug, Clone, Copy)]
pub struct Attention<'a> {
    /// The number of query heads.
    pub heads: usize,
    /// The number of key heads, and of value heads. It must divide `heads`.
    pub kv_heads: usize,
    /// The number of dimensions of one head.
    pub head_size: usize,
    /// For each query, the rows of the keys and values that it sees.
    pub visible: &'a [Vec<usize>],
}

/// Calls a function with two constants: how many heads are computed together, and how many vectors
/// of each at a time. The head sizes of the pocket models and of SmolLM2 are literals, so that the
/// innermost loops are unrolled.
macro_rules! sized {
    ($function:ident($op:ident, $($argument:expr),*)) => {
        dispatch!(Level::new(), simd => match ($op.heads % 4, $op.head_size) {
            (0, 16) => $function::<_, 4, WIDE>(simd, $op, 16, $($argument),*),
            (0, size) if WIDE > 1 && size % 16 == 0 => $function::<_, 4, WIDE>(simd, $op, size, $($argument),*),
            (0, size) => $function::<_, 4, 1>(simd, $op, size, $($argument),*),
            (_, 64) if $op.heads % 3 == 0 => $function::<_, 3, WIDE>(simd, $op, 64, $($argument),*),
            (_, size) => $function::<_, 1, 1>(simd, $op, size, $($argument),*),
        })
    };
}

/// How many vectors of a head are computed at a time. WebAssembly has registers for only one.
const WIDE: usize = if cfg!(target_family = "wasm") { 1 } else { 2 };

/// For each visible key, its attention weight in each of the heads that are computed together.
type Weights = Vec<[f32; 4]>;

impl Attention<'_> {
    /// Computes attention from `inputs`, which are the queries, keys and values. `out` has the
    /// shape of the queries. `scratch` is a buffer that can be reused from call to call.
    pub fn forward(self, inputs: [&[f32]; 3], out: &mut [f32], scratch: &mut Vec<[f32; 4]>) {
        sized!(forward(self, inputs, out, scratch));
    }
}

#[inline(always)]
fn forward<S: Simd, const G: usize, const V: usize>(
    simd: S,
    op: Attention,
    size: usize,
    [queries, keys, values]: [&[f32]; 3],
    out: &mut [f32],
    weights: &mut Weights,
) {
    for (index, out) in out.chunks_exact_mut(G * size).enumerate() {
        let heads = Heads::<S, G, V>::nth(simd, op, size, index);
        heads.attention_weights(queries, keys, weights);
        heads.weighted_sum(weights, values, out);
    }
}

/// `G` adjacent heads of one query, each of which is computed `V` vectors at a time.
struct Heads<'a, S, const G: usize, const V: usize> {
    simd: S,
    size: usize,
    scale: f32,
    /// The offset of the first of these heads in the queries.
    start: usize,
    visible: &'a [usize],
    /// For each of these heads, the offset of its key head in a row of keys.
    offsets: [usize; G],
    /// The length of a row of keys.
    stride: usize,
}

impl<'a, S: Simd, const G: usize, const V: usize> Heads<'a, S, G, V> {
    #[inline(always)]
    fn nth(simd: S, op: Attention<'a>, size: usize, index: usize) -> Self {
        // A 64-bit division takes several times as long.
        let (all, shared) = (op.heads as u32, op.heads as u32 / op.kv_heads as u32);
        let (query, first) = ((index * G) as u32 / all, (index * G) as u32 % all);
        Self {
            simd,
            size,
            scale: (size as f32).sqrt().recip(),
            start: index * G * size,
            visible: &op.visible[query as usize],
            offsets: from_fn(|head| ((first + head as u32) / shared) as usize * size),
            stride: op.kv_heads * size,
        }
    }

    #[inline(always)]
    fn four(&self, values: &[f32; 4]) -> f32x4<S> {
        f32x4::load_array_ref(self.simd, values)
    }

    #[inline(always)]
    fn eight(&self, values: &[f32], nth: usize) -> f32x8<S> {
        f32x8::from_slice(self.simd, &values[8 * nth..][..8])
    }

    /// A head's part of the queries, or of anything of their shape.
    #[inline(always)]
    fn own<'b>(&self, all: &'b [f32], head: usize) -> &'b [f32] {
        &all[self.start + head * self.size..][..self.size]
    }

    /// The dot products of these heads of `left` with each visible row of `rows`.
    #[inline(always)]
    fn dots(&self, left: &[f32], rows: &[f32], dots: &mut Weights) {
        let left: [_; G] = from_fn(|head| self.own(left, head));
        dots.resize(self.visible.len(), [0.0; 4]);
        for (dots, &row) in dots.iter_mut().zip(self.visible) {
            let row = &rows[row * self.stride..][..self.stride];
            let mut lanes = [f32x4::splat(self.simd, 0.0); 4];
            for head in 0..G {
                let right = &row[self.offsets[head]..][..self.size];
                let mut sums = self.eight(left[head], 0) * self.eight(right, 0);
                for nth in 1..self.size / 8 {
                    sums = self.eight(left[head], nth).mul_add(self.eight(right, nth), sums);
                }
                let (low, high) = sums.split();
                lanes[head] = low + high;
            }
            let [a, b, c, d] = lanes;
            let (one, other) = (a.zip_low(c) + a.zip_high(c), b.zip_low(d) + b.zip_high(d));
            (one.zip_low(other) + one.zip_high(other)).store_array(dots);
        }
    }

    /// Writes to `weights` each head's softmax over the visible keys.
    #[inline(always)]
    fn attention_weights(&self, queries: &[f32], keys: &[f32], weights: &mut Weights) {
        self.dots(queries, keys, weights);
        let (mut top, mut sum) = (f32x4::splat(self.simd, f32::MIN), f32x4::splat(self.simd, 0.0));
        for weight in weights.iter() {
            top = top.max_precise(self.four(weight));
        }
        for weight in weights.iter_mut() {
            (self.four(weight) - top).store_array(weight);
        }
        weights.resize(weights.len().next_multiple_of(2), [0.0; 4]);
        exponentiate(self.simd, weights.as_flattened_mut(), 0.0, self.scale);
        weights.truncate(self.visible.len());
        for weight in weights.iter() {
            sum += self.four(weight);
        }
        let inverse_sum = f32x4::splat(self.simd, 1.0) / sum;
        for weight in weights.iter_mut() {
            (self.four(weight) * inverse_sum).store_array(weight);
        }
    }

    /// Writes to `out` each head's weighted sum of the visible `rows`.
    #[inline(always)]
    fn weighted_sum(&self, weights: &Weights, rows: &[f32], out: &mut [f32]) {
        for first in (0..self.size).step_by(8 * V) {
            let mut sums = [[f32x8::splat(self.simd, 0.0); V]; G];
            for (weight, &row) in weights.iter().zip(self.visible) {
                let row = &rows[row * self.stride..][..self.stride];
                for head in 0..G {
                    let values = &row[self.offsets[head] + first..][..8 * V];
                    for nth in 0..V {
                        sums[head][nth] =
                            self.eight(values, nth).mul_add(weight[head], sums[head][nth]);
                    }
                }
            }
            for head in 0..G {
                for nth in 0..V {
                    sums[head][nth]
                        .store_slice(&mut out[head * self.size + first + 8 * nth..][..8]);
                }
            }
        }
    }
}
