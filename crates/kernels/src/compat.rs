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

impl Panels<'_> {
    #[doc(hidden)]
    #[deprecated = "renamed to `add_transposed_product`"]
    pub fn add_turned_product(&self, left: &[f32], sum: &mut [f32]) {
        self.add_transposed_product(left, sum);
    }
}
