//! The operations in which each row keeps to itself.

use fearless_simd::{Level, dispatch, f32x4, f32x8, prelude::*};

use crate::lanes::{dot, eight, eights, eights_mut, exp};

#[inline(always)]
fn scale_of<S: Simd>(simd: S, row: &[f32], epsilon: f32) -> f32 {
    (dot(simd, row, row) / row.len() as f32 + epsilon).sqrt().recip()
}

/// RMS normalisation, times `gain`, of each stretch of `x` that is as long as `gain`.
pub fn normalise(x: &mut [f32], gain: &[f32], epsilon: f32) {
    dispatch!(Level::new(), simd => for row in x.chunks_exact_mut(gain.len()) {
        let scale = scale_of(simd, row, epsilon);
        for (x, gain) in eights_mut(row).zip(eights(gain)) {
            (eight(simd, x) * scale * eight(simd, gain)).store_array(x);
        }
    });
}

/// The gradients of `x` and of `gain`.
pub fn normalise_backward(
    x: &[f32],
    gain: &[f32],
    epsilon: f32,
    gradient: &[f32],
) -> [Vec<f32>; 2] {
    let width = gain.len();
    let (mut d_x, mut d_gain) = (gradient.to_vec(), vec![0.0; width]);
    let rows = x.chunks_exact(width).zip(d_x.chunks_exact_mut(width));
    dispatch!(Level::new(), simd => for (row, d_row) in rows {
        let scale = scale_of(simd, row, epsilon);
        let sought = eights_mut(d_row).zip(eights_mut(&mut d_gain));
        for ((x, gain), (d, d_gain)) in eights(row).zip(eights(gain)).zip(sought) {
            let scaled = eight(simd, d) * scale;
            (eight(simd, d_gain) + scaled * eight(simd, x)).store_array(d_gain);
            (scaled * eight(simd, gain)).store_array(d);
        }
        let along = dot(simd, d_row, row) * scale * scale / width as f32;
        for (d, x) in eights_mut(d_row).zip(eights(row)) {
            (eight(simd, d) - eight(simd, x) * along).store_array(d);
        }
    });
    [d_x, d_gain]
}

/// Rotates each of one token's `heads`, whose first half pairs with its second. `angles` holds the
/// pairs' cosines and then their sines. A `direction` of −1 turns back.
pub fn turn(heads: &mut [f32], angles: &[f32], direction: f32) {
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
pub fn gate(gate: &[f32], up: &mut [f32]) {
    dispatch!(Level::new(), simd => for (up, gate) in eights_mut(up).zip(eights(gate)) {
        let gate = eight(simd, gate);
        (eight(simd, up) * gate * sigmoid(simd, gate)).store_array(up);
    });
}

/// The gradients of `gate` and of `up`.
pub fn gate_backward(gate: &[f32], up: &[f32], gradient: &[f32]) -> [Vec<f32>; 2] {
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
