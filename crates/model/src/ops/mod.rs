//! The decoder's operations.
//!
//! The portable form of each is made of burn's tensor operations and runs on any device. The CPU
//! form is one loop with its own gradient, because on the CPU each tensor operation is a pass over
//! memory and an allocation. The GPU form is a kernel of ours. Tests hold them all equal.

mod attention;
#[cfg(feature = "cpu")]
mod cpu;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
#[cfg(feature = "cpu")]
mod int8;
mod norm;
mod product;
mod rotary;
mod swiglu;

pub(crate) use attention::Attention;
use burn::tensor::{Device, Int, Tensor, TensorData};
#[cfg(feature = "gpu")]
use gpu::Kernel;
#[cfg(feature = "cpu")]
pub(crate) use int8::int8_product;
pub(crate) use norm::RmsNorm;
#[cfg(any(test, feature = "gpu"))]
pub(crate) use product::Product;
pub use product::product;
pub(crate) use rotary::{Rotary, angles};
pub(crate) use swiglu::SwiGlu;

/// Whether `device` is the CPU, with or without autodiff.
pub fn is_cpu(device: &Device) -> bool {
    #[cfg(feature = "cpu")]
    return *device == Device::flex();
    #[cfg(not(feature = "cpu"))]
    {
        let _ = device;
        false
    }
}

#[cfg(not(feature = "gpu"))]
pub(crate) trait Kernel<const N: usize> {}

#[cfg(not(feature = "gpu"))]
impl<T, const N: usize> Kernel<N> for T {}

/// An operation on `N` matrices whose result has a row for each of the first one's.
pub(crate) trait Op<const N: usize>:
    Kernel<N> + Clone + Send + std::fmt::Debug + 'static
{
    fn portable(&self, inputs: [Tensor<2>; N]) -> Tensor<2>;

    /// The result's, unless it is the first input's.
    #[cfg(feature = "cpu")]
    fn width(&self) -> Option<usize> {
        None
    }

    #[cfg(feature = "cpu")]
    fn forward(&self, inputs: [&[f32]; N]) -> Vec<f32>;

    /// The gradient of each input, from that of the result.
    #[cfg(all(feature = "cpu", feature = "autodiff"))]
    fn backward(&self, inputs: [&[f32]; N], gradient: &[f32]) -> [Vec<f32>; N];

    fn apply(&self, inputs: [Tensor<2>; N]) -> Tensor<2> {
        #[cfg(feature = "cpu")]
        if is_cpu(&inputs[0].device()) {
            return cpu::apply(self, inputs);
        }
        #[cfg(feature = "gpu")]
        if !is_cpu(&inputs[0].device()) {
            return gpu::apply(self, inputs);
        }
        self.portable(inputs)
    }
}

pub(crate) fn select_rows(matrix: Tensor<2>, rows: impl Iterator<Item = usize>) -> Tensor<2> {
    #[cfg(all(feature = "gpu", feature = "autodiff"))]
    if matrix.is_autodiff() && !is_cpu(&matrix.device()) {
        return gpu::apply(&gpu::Select(rows.map(|row| [row]).collect()), [matrix]);
    }
    let indices = indices(rows, &matrix.device());
    matrix.select(0, indices)
}

pub(crate) fn indices(rows: impl Iterator<Item = usize>, device: &Device) -> Tensor<1, Int> {
    let rows: Vec<i32> = rows.map(|row| row as i32).collect();
    let shape = [rows.len()];
    Tensor::from_data(TensorData::new(rows, shape), device)
}
