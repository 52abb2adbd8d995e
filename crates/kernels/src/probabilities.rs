//! The steps of sampling a token from a row of logits, which may have any length.

use fearless_simd::{Level, dispatch, f32x8, prelude::*};

use crate::lanes::{eight, exponentiate};

/// Weights are summed in float32 within a block, and in float64 across blocks.
const BLOCK: usize = 64;

/// Whether no value is infinite or NaN.
pub fn all_finite(values: &[f32]) -> bool {
    // Only an infinity and a NaN have every bit of the exponent set.
    const EXPONENT: u32 = 0x7f80_0000;
    let larger = |most: u32, value: &f32| most.max(value.to_bits() & EXPONENT);
    dispatch!(Level::new(), _simd => values.iter().fold(0, larger)) != EXPONENT
}

/// Replaces logits with the numerators of their softmax, the largest of which is 1, and gives the
/// sum of those.
pub fn softmax_numerators(row: &mut [f32], inverse_temperature: f32) -> f64 {
    dispatch!(Level::new(), simd => softmax_numerators_with(simd, row, inverse_temperature))
}

#[inline(always)]
fn softmax_numerators_with<S: Simd>(simd: S, row: &mut [f32], inverse_temperature: f32) -> f64 {
    let (whole, rest) = row.as_chunks_mut::<8>();
    let mut last = [f32::MIN; 8];
    last[..rest.len()].copy_from_slice(rest);
    let mut tops = eight(simd, &last);
    for logits in &*whole {
        tops = tops.max_precise(eight(simd, logits));
    }
    let top = tops.reduce_max();
    exponentiate(simd, whole.as_flattened_mut(), top, inverse_temperature);
    exponentiate(simd, &mut last, top, inverse_temperature);
    rest.copy_from_slice(&last[..rest.len()]);
    let mut sum = 0.0;
    for block in row.chunks(BLOCK) {
        sum += sum_of(simd, block);
    }
    sum
}

#[inline(always)]
fn sum_of<S: Simd>(simd: S, block: &[f32]) -> f64 {
    let ((whole, rest), mut sums) = (block.as_chunks::<8>(), f32x8::splat(simd, 0.0));
    for weights in whole {
        sums += eight(simd, weights);
    }
    f64::from(sums.reduce_sum() + rest.iter().sum::<f32>())
}

/// The first index at which the running sum of `weights` exceeds `threshold`, or the last index if
/// it never does.
pub fn pick(weights: &[f32], threshold: f64) -> usize {
    dispatch!(Level::new(), simd => pick_with(simd, weights, threshold))
}

#[inline(always)]
fn pick_with<S: Simd>(simd: S, weights: &[f32], mut threshold: f64) -> usize {
    for (index, block) in weights.chunks(BLOCK).enumerate() {
        let sum = sum_of(simd, block);
        if threshold < sum {
            let passes = |weight: &f32| {
                threshold -= f64::from(*weight);
                threshold < 0.0
            };
            return index * BLOCK + block.iter().position(passes).unwrap_or(block.len() - 1);
        }
        threshold -= sum;
    }
    weights.len() - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_index_is_picked_over_an_interval_as_long_as_its_weight() {
        let weights: Vec<f32> = (0..150).map(|at| (at % 4) as f32).collect();
        let mut counts = vec![0.0; weights.len()];
        for threshold in 0..weights.iter().sum::<f32>() as u32 {
            counts[pick(&weights, f64::from(threshold))] += 1.0;
        }
        assert_eq!(counts, weights);
    }

    #[test]
    fn weights_are_in_proportion_to_the_exponentials() {
        let mut row: Vec<f32> = (1..=100).map(|at| (at as f32).ln() / 2.0).collect();
        assert!((softmax_numerators(&mut row, 2.0) - 50.5).abs() < 1e-4);
        assert!((row[24] - 0.25).abs() < 1e-6 && row[99] == 1.0);
    }

    #[test]
    fn one_bad_number_is_found() {
        assert!(all_finite(&[f32::MAX, f32::MIN, 0.0]));
        for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            assert!(!all_finite(&[[1.0; 40].as_slice(), &[bad]].concat()));
        }
    }
}
