//! The names of earlier releases. They keep old programs compiling, and nothing here uses them.

use crate::Panels;

#[doc(hidden)]
#[deprecated = "renamed to `rms_norm`"]
pub fn normalise(x: &mut [f32], weight: &[f32], epsilon: f32) {
    crate::rms_norm(x, weight, epsilon);
}

#[doc(hidden)]
#[deprecated = "renamed to `rms_norm_backward`"]
pub fn normalise_backward(
    x: &[f32],
    weight: &[f32],
    epsilon: f32,
    gradient: &[f32],
) -> [Vec<f32>; 2] {
    crate::rms_norm_backward(x, weight, epsilon, gradient)
}

#[doc(hidden)]
#[deprecated = "renamed to `rope`"]
pub fn turn(heads: &mut [f32], angles: &[f32], direction: f32) {
    crate::rope(heads, angles, direction);
}

#[doc(hidden)]
#[deprecated = "renamed to `swiglu`"]
pub fn gate(gate: &[f32], up: &mut [f32]) {
    crate::swiglu(gate, up);
}

#[doc(hidden)]
#[deprecated = "renamed to `swiglu_backward`"]
pub fn gate_backward(gate: &[f32], up: &[f32], gradient: &[f32]) -> [Vec<f32>; 2] {
    crate::swiglu_backward(gate, up, gradient)
}

#[doc(hidden)]
#[deprecated = "renamed to `softmax_numerators`"]
pub fn weigh(row: &mut [f32], inverse_temperature: f32) -> f64 {
    crate::softmax_numerators(row, inverse_temperature)
}

/// The dot product of `x` with each row of `quants`, times that row's scale. The number of rows
/// must be even.
#[doc(hidden)]
#[deprecated = "use `RowMajor::add_product`"]
pub fn int8_dots(x: &[f32], quants: &[i8], scales: &[f32]) -> Vec<f32> {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => paired_dots(x, quants, scales))
}

#[inline(always)]
fn paired_dots(x: &[f32], quants: &[i8], scales: &[f32]) -> Vec<f32> {
    let mut lanes = Vec::with_capacity(scales.len());
    for pair in quants.chunks_exact(2 * x.len()) {
        let (first, second) = pair.split_at(x.len());
        let (mut one, mut other) = ([0f32; 8], [0f32; 8]);
        let weights = first.as_chunks::<8>().0.iter().zip(second.as_chunks::<8>().0);
        for (x, (first, second)) in x.as_chunks::<8>().0.iter().zip(weights) {
            one = std::array::from_fn(|lane| one[lane] + x[lane] * f32::from(first[lane]));
            other = std::array::from_fn(|lane| other[lane] + x[lane] * f32::from(second[lane]));
        }
        lanes.extend([one, other]);
    }
    lanes.iter().zip(scales).map(|(lanes, scale)| lanes.iter().sum::<f32>() * scale).collect()
}

impl Panels<'_> {
    #[doc(hidden)]
    #[deprecated = "renamed to `add_transposed_product`"]
    pub fn add_turned_product(&self, left: &[f32], sum: &mut [f32]) {
        self.add_transposed_product(left, sum);
    }
}
