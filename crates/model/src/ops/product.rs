//! A linear layer: rows × weightᵀ.

use burn::tensor::Tensor;
#[cfg(feature = "cpu")]
use mage_kernels::Panels;

use super::Op;
#[cfg(feature = "cpu")]
use super::cpu::CpuKernel;
use crate::is_cpu;

/// On the CPU, a weight with more cells than this is multiplied by burn's matmul, which splits it
/// into blocks that fit the processor's cache.
const MAX_KERNEL_CELLS: usize = 1 << 18;
/// A weight's gradient is summed over this many rows at a time.
#[cfg(feature = "cpu")]
const ROWS: usize = 96;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Product {
    #[cfg_attr(not(feature = "cpu"), expect(dead_code, reason = "a GPU reads the shapes"))]
    pub outputs: usize,
}

/// `x` times the transpose of `weight`.
pub fn product(x: Tensor<2>, weight: Tensor<2>) -> Tensor<2> {
    let [outputs, inputs] = weight.dims();
    let is_large = is_cpu(&x.device()) && outputs * inputs > MAX_KERNEL_CELLS;
    match is_large || x.is_autodiff() != weight.is_autodiff() {
        true => Product { outputs }.portable([x, weight]),
        false => Product { outputs }.apply([x, weight]),
    }
}

impl Op<2> for Product {
    fn portable(&self, [x, weight]: [Tensor<2>; 2]) -> Tensor<2> {
        x.matmul(weight.transpose())
    }
}

#[cfg(feature = "cpu")]
impl CpuKernel<2> for Product {
    fn output_width(&self) -> Option<usize> {
        Some(self.outputs)
    }

    fn forward(&self, [x, weight]: [&[f32]; 2]) -> Vec<f32> {
        let inputs = weight.len() / self.outputs;
        let mut out = vec![0.0; x.len() / inputs * self.outputs];
        Panels::of_columns(weight, inputs).add_product(x, &mut out);
        out
    }

    fn backward(&self, [x, weight]: [&[f32]; 2], gradient: &[f32]) -> [Vec<f32>; 2] {
        let inputs = weight.len() / self.outputs;
        let [mut d_x, mut d_weight] = [x, weight].map(|input| vec![0.0; input.len()]);
        Panels::of_rows(weight, inputs).add_product(gradient, &mut d_x);
        for (x, gradient) in x.chunks(ROWS * inputs).zip(gradient.chunks(ROWS * self.outputs)) {
            Panels::of_rows(x, inputs).add_transposed_product(gradient, &mut d_weight);
        }
        [d_x, d_weight]
    }
}
