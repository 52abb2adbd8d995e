//! The operations that treat each row on its own: RMSNorm, RoPE and SwiGLU.

use fearless_simd::{Level, dispatch, f32x4, f32x8, prelude::*};

use crate::lanes::{dot, eight, eights, eights_mut, exp};

#[inline(always)]
fn inverse_rms<S: Simd>(simd: S, row: &[f32], epsilon: f32) -> f32 {
    (dot(simd, row, row) / row.len() as f32 + epsilon).sqrt().recip()
}

/// Applies RMSNorm in place to each row of `x`, whose rows are as long as the norm `weight`.
pub fn rms_norm(x: &mut [f32], weight: &[f32], epsilon: f32) {
    dispatch!(Level::new(), simd => for row in x.chunks_exact_mut(weight.len()) {
        let scale = inverse_rms(simd, row, epsilon);
        for (x, weight) in eights_mut(row).zip(eights(weight)) {
            (eight(simd, x) * scale * eight(simd, weight)).store_array(x);
        }
    });
}

/// The gradients of [`rms_norm`]'s `x` and `weight`, from the `gradient` of its result.
pub fn rms_norm_backward(
    x: &[f32],
    weight: &[f32],
    epsilon: f32,
    gradient: &[f32],
) -> [Vec<f32>; 2] {
    let width = weight.len();
    let (mut d_x, mut d_weight) = (gradient.to_vec(), vec![0.0; width]);
    let rows = x.chunks_exact(width).zip(d_x.chunks_exact_mut(width));
    dispatch!(Level::new(), simd => for (row, d_row) in rows {
        let scale = inverse_rms(simd, row, epsilon);
        let gradients = eights_mut(d_row).zip(eights_mut(&mut d_weight));
        for ((x, weight), (d, d_weight)) in eights(row).zip(eights(weight)).zip(gradients) {
            let scaled = eight(simd, d) * scale;
            (eight(simd, d_weight) + scaled * eight(simd, x)).store_array(d_weight);
            (scaled * eight(simd, weight)).store_array(d);
        }
        let along = dot(simd, d_row, row) * scale * scale / width as f32;
        for (d, x) in eights_mut(d_row).zip(eights(row)) {
            (eight(simd, d) - eight(simd, x) * along).store_array(d);
        }
    });
    [d_x, d_weight]
}

/// Applies RoPE in place to each of one token's `heads`. Each dimension of a head's first half is
/// paired with one of its second half, and `angles` holds the pairs' cosines and then their sines.
/// A `direction` of −1 gives the inverse rotation, which is also the backward pass.
pub fn rope(heads: &mut [f32], angles: &[f32], direction: f32) {
    let (cosines, sines) = angles.as_chunks::<4>().0.split_at(angles.len() / 8);
    let mut rest = heads.as_chunks_mut::<4>().0;
    dispatch!(Level::new(), simd => while let Some(head) = rest.split_off_mut(..2 * cosines.len()) {
        let (first, second) = head.split_at_mut(cosines.len());
        for ((first, second), (cos, sin)) in first.iter_mut().zip(second).zip(cosines.iter().zip(sines)) {
            let (a, b) = (f32x4::load_array(simd, *first), f32x4::load_array(simd, *second));
            let (cos, sin) = (f32x4::load_array(simd, *cos), f32x4::load_array(simd, *sin) * direction);
            (a * cos - b * sin).store_array(first);
            (b * cos + a * sin).store_array(second);
        }
    });
}

#[inline(always)]
fn sigmoid<S: Simd>(simd: S, x: f32x8<S>) -> f32x8<S> {
    f32x8::splat(simd, 1.0) / (exp(simd, -x) + 1.0)
}

/// SwiGLU: multiplies `up` by gate × σ(gate).
pub fn swiglu(gate: &[f32], up: &mut [f32]) {
    dispatch!(Level::new(), simd => for (up, gate) in eights_mut(up).zip(eights(gate)) {
        let gate = eight(simd, gate);
        (eight(simd, up) * gate * sigmoid(simd, gate)).store_array(up);
    });
}

/// The gradients of [`swiglu`]'s `gate` and `up`, from the `gradient` of its result.
pub fn swiglu_backward(gate: &[f32], up: &[f32], gradient: &[f32]) -> [Vec<f32>; 2] {
    let (mut d_gate, mut d_up) = (up.to_vec(), gradient.to_vec());
    let lanes = eights_mut(&mut d_gate).zip(eights_mut(&mut d_up)).zip(eights(gate));
    dispatch!(Level::new(), simd => for ((d_gate, d_up), gate) in lanes {
        let (gate, up) = (eight(simd, gate), eight(simd, d_gate));
        let open = sigmoid(simd, gate);
        let passed = eight(simd, d_up) * open;
        (passed * up * (gate * (-open + 1.0) + 1.0)).store_array(d_gate);
        (passed * gate).store_array(d_up);
    });
    [d_gate, d_up]
}
