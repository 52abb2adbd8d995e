//! RMS normalisation of each row, times a gain.

use burn::tensor::Tensor;

use super::Op;
#[cfg(feature = "cpu")]
use crate::math::dot;

#[derive(Debug, Clone, Copy)]
pub(crate) struct RmsNorm {
    pub epsilon: f32,
}

#[cfg(feature = "cpu")]
impl RmsNorm {
    fn scale(self, row: &[f32]) -> f32 {
        (dot(row, row) / row.len() as f32 + self.epsilon).sqrt().recip()
    }
}

impl Op<2> for RmsNorm {
    fn portable(&self, [x, gain]: [Tensor<2>; 2]) -> Tensor<2> {
        let size = ((x.clone() * x.clone()).mean_dim(1) + self.epsilon).sqrt();
        x / size * gain
    }

    #[cfg(feature = "cpu")]
    fn forward(&self, [x, gain]: [&[f32]; 2]) -> Vec<f32> {
        let mut out = Vec::with_capacity(x.len());
        for row in x.chunks_exact(gain.len()) {
            let scale = self.scale(row);
            out.extend(row.iter().zip(gain).map(|(x, gain)| x * scale * gain));
        }
        out
    }

    #[cfg(all(feature = "cpu", feature = "autodiff"))]
    fn backward(&self, [x, gain]: [&[f32]; 2], gradient: &[f32]) -> [Vec<f32>; 2] {
        let width = gain.len();
        let (mut d_x, mut d_gain) = (Vec::with_capacity(x.len()), vec![0.0; width]);
        for (row, d_out) in x.chunks_exact(width).zip(gradient.chunks_exact(width)) {
            let (scale, start) = (self.scale(row), d_x.len());
            d_x.extend(d_out.iter().zip(gain).map(|(d, gain)| d * gain * scale));
            let along = dot(&d_x[start..], row) * scale * scale / width as f32;
            crate::math::add_scaled(&mut d_x[start..], -along, row);
            for ((d_gain, x), d) in d_gain.iter_mut().zip(row).zip(d_out) {
                *d_gain += d * x * scale;
            }
        }
        [d_x, d_gain]
    }
}
