//! Products with weights that stay in int8, with the normalisation before or the addition after them
//! in the same dispatch. A thread makes four neighbouring outputs of one row, from one word a term.

use burn::tensor::DType;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{arg, dims, matrix, threads, upload};
use crate::{Matrix, weights::Values};

/// Matrices one above the other.
pub(crate) struct Int8 {
    /// Inputs × outputs, so that neighbouring threads read neighbouring words.
    steps: CubeTensor,
    scales: CubeTensor,
}

impl Int8 {
    pub fn new(like: &CubeTensor, matrices: &[Matrix]) -> Self {
        let (inputs, mut rows, mut all_scales) = (matrices[0].shape[1], Vec::new(), Vec::new());
        for matrix in matrices {
            let Values::Int8 { steps, scales } = &*matrix.values else {
                unreachable!("it is int8")
            };
            rows.extend(steps.chunks_exact(inputs));
            all_scales.extend_from_slice(scales);
        }
        let (fours, mut words) = (rows.as_chunks::<4>().0, vec![0; inputs * rows.len() / 4]);
        for (column, four) in fours.iter().enumerate() {
            for input in 0..inputs {
                let bytes = four.map(|row| row[input].cast_unsigned());
                words[input * fours.len() + column] = i32::from_le_bytes(bytes);
            }
        }
        Self {
            steps: upload(like, &words, DType::I32),
            scales: upload(like, &all_scales, DType::F32),
        }
    }

    /// Of `x` after RMS normalisation.
    pub fn project(&self, x: &CubeTensor, gain: &CubeTensor, epsilon: f32) -> CubeTensor {
        let out = matrix(x, [dims(x)[0], dims(&self.scales)[1]]);
        self.launch(x, Some((gain, epsilon)), &out);
        out
    }

    pub fn add_product(&self, x: &CubeTensor, sum: &CubeTensor) {
        self.launch(x, None, sum);
    }

    fn launch(&self, x: &CubeTensor, norm: Option<(&CubeTensor, f32)>, out: &CubeTensor) {
        let ([height, inputs], words) = (dims(x), dims(out)[1] / 4);
        let (count, size) = threads(x, height * words);
        // With no normalisation the gain is never read, and any memory will do.
        let (gain, epsilon) =
            norm.map_or_else(|| (matrix(x, [1, 1]), 0.0), |it| (it.0.clone(), it.1));
        multiply::launch(
            &x.client,
            count,
            size,
            arg(x),
            arg(&gain),
            arg(&self.steps),
            arg(&self.scales),
            arg(out),
            height,
            inputs,
            words,
            epsilon,
            norm.is_some(),
        );
    }
}

#[cube(launch)]
#[expect(clippy::too_many_arguments, reason = "a kernel takes plain values")]
fn multiply(
    x: &[f32],
    gain: &[f32],
    steps: &[i32],
    scales: &[f32],
    out: &mut [f32],
    height: usize,
    inputs: usize,
    words: usize,
    epsilon: f32,
    #[comptime] normalises: bool,
) {
    let row = ABSOLUTE_POS / words;
    let column = ABSOLUTE_POS % words;
    if row < height {
        let mut squares = 0.0f32;
        let mut first = 0.0f32;
        let mut second = 0.0f32;
        let mut third = 0.0f32;
        let mut fourth = 0.0f32;
        for input in 0..inputs {
            let mut value = x[row * inputs + input];
            if normalises {
                squares += value * value;
                value *= gain[input];
            }
            // The shift to the right carries a byte's sign along.
            let word = steps[input * words + column];
            first += value * ((word << 24) >> 24) as f32;
            second += value * ((word << 16) >> 24) as f32;
            third += value * ((word << 8) >> 24) as f32;
            fourth += value * (word >> 24) as f32;
        }
        let at = 4 * ABSOLUTE_POS;
        first *= scales[4 * column];
        second *= scales[4 * column + 1];
        third *= scales[4 * column + 2];
        fourth *= scales[4 * column + 3];
        if normalises {
            let size = (squares / inputs as f32 + epsilon).sqrt();
            out[at] = first / size;
            out[at + 1] = second / size;
            out[at + 2] = third / size;
            out[at + 3] = fourth / size;
        } else {
            out[at] += first;
            out[at + 1] += second;
            out[at + 2] += third;
            out[at + 3] += fourth;
        }
    }
}
