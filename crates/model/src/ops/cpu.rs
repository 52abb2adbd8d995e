//! CPU kernels, which are loops over slices, and their use on the tensors of burn's CPU back end.

use std::fmt::Debug;

use burn::{backend::flex::FlexTensor, tensor::TensorData};

use super::kernel::{Kernel, Primitive};

/// An operation on `N` row-major matrices, whose result has as many rows as the first of them.
pub(crate) trait CpuKernel<const N: usize>: Clone + Send + Debug + 'static {
    /// The number of columns of the result, if it is not that of the first input.
    fn output_width(&self) -> Option<usize> {
        None
    }

    fn forward(&self, inputs: [&[f32]; N]) -> Vec<f32>;

    /// The gradient of each input, from the gradient of the result.
    fn backward(&self, inputs: [&[f32]; N], gradient: &[f32]) -> [Vec<f32>; N];
}

impl Primitive for FlexTensor {
    fn contiguous(self) -> Self {
        if self.as_slice::<f32>().is_some() { self } else { self.to_contiguous() }
    }
}

fn floats(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().expect("the tensor is contiguous and f32")
}

impl<K: CpuKernel<N>, const N: usize> Kernel<FlexTensor, N> for K {
    fn launch(&self, inputs: &[FlexTensor; N]) -> FlexTensor {
        let [height, width] = inputs[0].layout().shape().dims();
        let shape = [height, self.output_width().unwrap_or(width)];
        FlexTensor::from_data(TensorData::new(self.forward(inputs.each_ref().map(floats)), shape))
    }

    fn launch_backward(&self, inputs: &[FlexTensor; N], gradient: &FlexTensor) -> [FlexTensor; N] {
        let mut gradients = self.backward(inputs.each_ref().map(floats), floats(gradient));
        std::array::from_fn(|index| {
            let values = std::mem::take(&mut gradients[index]);
            FlexTensor::from_data(TensorData::new(values, inputs[index].layout().shape().clone()))
        })
    }
}
