//! RMS normalisation of each row, times a gain.

use burn::tensor::Tensor;

use super::Op;

#[derive(Debug, Clone, Copy)]
pub(crate) struct RmsNorm {
    pub epsilon: f32,
}

impl Op<2> for RmsNorm {
    fn portable(&self, [x, gain]: [Tensor<2>; 2]) -> Tensor<2> {
        let size = ((x.clone() * x.clone()).mean_dim(1) + self.epsilon).sqrt();
        x / size * gain
    }

    #[cfg(feature = "cpu")]
    fn forward(&self, [x, gain]: [&[f32]; 2]) -> Vec<f32> {
        let mut out = x.to_vec();
        mage_kernels::normalise(&mut out, gain, self.epsilon);
        out
    }

    #[cfg(all(feature = "cpu", feature = "autodiff"))]
    fn backward(&self, [x, gain]: [&[f32]; 2], gradient: &[f32]) -> [Vec<f32>; 2] {
        mage_kernels::normalise_backward(x, gain, self.epsilon, gradient)
    }
}
