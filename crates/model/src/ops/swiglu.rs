//! The gated activation: gate × σ(gate) × up.

use burn::tensor::{Tensor, activation::sigmoid};

use super::Op;
#[cfg(feature = "cpu")]
use crate::math::exp;

#[derive(Debug, Clone, Copy)]
pub(crate) struct SwiGlu;

impl Op<2> for SwiGlu {
    fn portable(&self, [gate, up]: [Tensor<2>; 2]) -> Tensor<2> {
        sigmoid(gate.clone()) * gate * up
    }

    #[cfg(feature = "cpu")]
    fn forward(&self, [gate, up]: [&[f32]; 2]) -> Vec<f32> {
        forward(gate, up)
    }

    #[cfg(all(feature = "cpu", feature = "autodiff"))]
    fn backward(&self, [gate, up]: [&[f32]; 2], gradient: &[f32]) -> [Vec<f32>; 2] {
        backward(gate, up, gradient)
    }
}

#[cfg(feature = "cpu")]
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn forward(gate: &[f32], up: &[f32]) -> Vec<f32> {
    let mut out = up.to_vec();
    for (out, &gate) in out.iter_mut().zip(gate) {
        *out *= gate / (1.0 + exp(-gate));
    }
    out
}

#[cfg(all(feature = "cpu", feature = "autodiff"))]
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn backward(gate: &[f32], up: &[f32], gradient: &[f32]) -> [Vec<f32>; 2] {
    let (mut d_gate, mut d_up) = (up.to_vec(), gradient.to_vec());
    for ((d_gate, d_up), &gate) in d_gate.iter_mut().zip(&mut d_up).zip(gate) {
        let open = 1.0 / (1.0 + exp(-gate));
        *d_gate *= *d_up * open * (1.0 + gate * (1.0 - open));
        *d_up *= gate * open;
    }
    [d_gate, d_up]
}
