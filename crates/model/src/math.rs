//! Arithmetic that the compiler can vectorise, and that gives the same bits on every platform.

/// Eight running sums, which the compiler keeps in one vector. The lengths are multiples of 8.
#[cfg(feature = "cpu")]
#[inline(always)]
pub(crate) fn products(a: &[f32], b: &[f32]) -> [f32; 8] {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums
}

#[cfg(feature = "cpu")]
#[inline(always)]
pub(crate) fn total(sums: [f32; 8]) -> f32 {
    let sums: [f32; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

#[cfg(feature = "cpu")]
#[inline(always)]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    total(products(a, b))
}

/// `sum += scale * x`. The lengths are multiples of 8.
#[cfg(feature = "cpu")]
#[inline(always)]
pub(crate) fn add_scaled(sum: &mut [f32], scale: f32, x: &[f32]) {
    for (sum, x) in sum.as_chunks_mut::<8>().0.iter_mut().zip(x.as_chunks::<8>().0) {
        *sum = std::array::from_fn(|lane| sum[lane] + scale * x[lane]);
    }
}

/// eˣ as 2ᵏ·eʳ with |r| ≤ ½ ln 2. Unlike a call of `f32::exp`, it vectorises. It stops at e^±40,
/// which keeps the products that follow away from subnormal numbers, where a CPU crawls.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    // Adding this leaves a float's nearest integer in its low bits.
    const SHIFT: f32 = (3 << 22) as f32;
    let x = x.clamp(-40.0, 40.0);
    let shifted = x * std::f32::consts::LOG2_E + SHIFT;
    let r = x - (shifted - SHIFT) * std::f32::consts::LN_2;
    let terms = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.iter().fold(1.0 / 720.0, |sum, term| sum * r + term);
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[test]
fn exp_agrees_with_the_standard_library() {
    for x in (-4000..=4000).map(|step| step as f32 / 100.0) {
        assert!((exp(x) / x.exp() - 1.0).abs() < 3e-6, "{x}");
    }
}
