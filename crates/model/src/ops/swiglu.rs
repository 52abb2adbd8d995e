//! SwiGLU, the MLP's activation: gate × σ(gate) × up.

use burn::tensor::{Tensor, activation::sigmoid};

use super::Op;
#[cfg(feature = "cpu")]
use super::cpu::CpuKernel;

#[derive(Debug, Clone, Copy)]
pub(crate) struct SwiGlu;

impl Op<2> for SwiGlu {
    fn portable(&self, [gate, up]: [Tensor<2>; 2]) -> Tensor<2> {
        sigmoid(gate.clone()) * gate * up
    }
}

#[cfg(feature = "cpu")]
impl CpuKernel<2> for SwiGlu {
    fn forward(&self, [gate, up]: [&[f32]; 2]) -> Vec<f32> {
        let mut out = up.to_vec();
        mage_kernels::swiglu(gate, &mut out);
        out
    }

    fn backward(&self, [gate, up]: [&[f32]; 2], gradient: &[f32]) -> [Vec<f32>; 2] {
        mage_kernels::swiglu_backward(gate, up, gradient)
    }
}
