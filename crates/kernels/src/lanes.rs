//! SIMD helpers that the kernels share: loads, a dot product and the exponential.

use fearless_simd::{f32x8, f32x16, prelude::*};

#[inline(always)]
pub(crate) fn eight<S: Simd>(simd: S, values: &[f32; 8]) -> f32x8<S> {
    f32x8::load_array_ref(simd, values)
}

#[inline(always)]
pub(crate) fn eights(values: &[f32]) -> std::slice::Iter<'_, [f32; 8]> {
    values.as_chunks().0.iter()
}

#[inline(always)]
pub(crate) fn eights_mut(values: &mut [f32]) -> std::slice::IterMut<'_, [f32; 8]> {
    values.as_chunks_mut().0.iter_mut()
}

#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut sums = f32x8::splat(simd, 0.0);
    for (a, b) in eights(a).zip(eights(b)) {
        sums += eight(simd, a) * eight(simd, b);
    }
    sums.reduce_sum()
}

/// Computes eˣ as 2ᵏ·eʳ with |r| ≤ ½ ln 2. It clamps x to ±40, which keeps the products that follow
/// away from subnormal numbers, on which a CPU is very slow.
#[inline(always)]
pub(crate) fn exp<S: Simd, V>(simd: S, x: V) -> V
where
    V: SimdFloat<S, Element = f32, Bits: SimdInt<S, Element = u32>>,
{
    // Adding this leaves a float's nearest integer in its low bits.
    const SHIFT: f32 = (3 << 22) as f32;
    let (low, high) = (V::splat(simd, -40.0), V::splat(simd, 40.0));
    let x = x.simd_lt(low).select(low, x);
    let x = x.simd_gt(high).select(high, x);
    let shifted = x.mul_add(V::splat(simd, std::f32::consts::LOG2_E), V::splat(simd, SHIFT));
    let r = (shifted - SHIFT).mul_add(V::splat(simd, -std::f32::consts::LN_2), x);
    let mut series = V::splat(simd, 1.0 / 720.0);
    for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(r, V::splat(simd, term));
    }
    series * V::from_bits((shifted.to_bits() + 127) << 23)
}

/// Replaces each value x with exp((x − `top`) × `inverse_temperature`).
#[inline(always)]
pub(crate) fn exponentiate<S: Simd>(
    simd: S,
    values: &mut [f32],
    top: f32,
    inverse_temperature: f32,
) {
    // Sixteen lanes are two independent vectors, whose instructions the processor can overlap.
    let (whole, rest) = values.as_chunks_mut::<16>();
    for x in whole {
        exp(simd, (f32x16::load_array_ref(simd, x) - top) * inverse_temperature).store_array(x);
    }
    for x in eights_mut(rest) {
        exp(simd, (eight(simd, x) - top) * inverse_temperature).store_array(x);
    }
}

#[test]
fn exp_agrees_with_the_standard_library() {
    let given: Vec<f32> = (-4000..4000).map(|step| step as f32 / 100.0).collect();
    let (mut found, level) = (given.clone(), fearless_simd::Level::new());
    fearless_simd::dispatch!(level, simd => exponentiate(simd, &mut found, 0.0, 1.0));
    for (x, found) in given.into_iter().zip(found) {
        assert!((found / x.exp() - 1.0).abs() < 3e-6, "{x}");
    }
}
