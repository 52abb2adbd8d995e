//! The CPU's product with a matrix that stays in int8. burn's CPU back end has none.

use burn::tensor::{Tensor, TensorData};

use crate::{Matrix, math::total, weights::Values};

/// With up to this many rows, reading the weights takes longer than the arithmetic, so they are read
/// as they are.
const FEW_ROWS: usize = 2;
/// With more, this many of the matrix's rows become floats at a time.
const BLOCK: usize = 2048;

/// `x` times the transpose of `matrix`.
pub(crate) fn int8_product(x: Tensor<2>, matrix: &Matrix) -> Tensor<2> {
    let ([rows, _], [outputs, inputs], device) = (x.dims(), matrix.shape, x.device());
    let Values::Int8 { steps, scales } = &*matrix.values else { unreachable!("it is int8") };
    if rows <= FEW_ROWS {
        let x: Vec<f32> = x.into_data().try_into_vec().expect("it is float32");
        let out: Vec<f32> = x.chunks_exact(inputs).flat_map(|x| dots(x, steps, scales)).collect();
        return Tensor::from_data(TensorData::new(out, [rows, outputs]), &device);
    }
    let block = |first: usize| {
        let range = first..outputs.min(first + BLOCK);
        let floats = TensorData::new(matrix.rows(range.clone()), [range.len(), inputs]);
        super::product(x.clone(), Tensor::from_data(floats, &device))
    };
    Tensor::cat((0..outputs).step_by(BLOCK).map(block).collect(), 1)
}

/// Two rows go together, so that neither sum waits for its own last step. Both sizes are
/// multiples of 8.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn dots(x: &[f32], steps: &[i8], scales: &[f32]) -> Vec<f32> {
    let mut lanes = Vec::with_capacity(scales.len());
    for pair in steps.chunks_exact(2 * x.len()) {
        let (first, second) = pair.split_at(x.len());
        let (mut one, mut other) = ([0f32; 8], [0f32; 8]);
        let weights = first.as_chunks::<8>().0.iter().zip(second.as_chunks::<8>().0);
        for (x, (first, second)) in x.as_chunks::<8>().0.iter().zip(weights) {
            one = std::array::from_fn(|lane| one[lane] + x[lane] * f32::from(first[lane]));
            other = std::array::from_fn(|lane| other[lane] + x[lane] * f32::from(second[lane]));
        }
        lanes.extend([one, other]);
    }
    lanes.into_iter().zip(scales).map(|(lanes, scale)| total(lanes) * scale).collect()
}
