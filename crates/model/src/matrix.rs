//! One parameter's values in the host's memory, as float32, bf16 or int8.

use std::{ops::Range, sync::Arc};

use burn::tensor::{Device, Tensor, TensorData, bf16};
use mage_core::Seed;

use crate::Parameter;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Values {
    Float(Vec<f32>),
    Bf16(Vec<bf16>),
    /// A weight is its integer in `quants` times the scale of its row.
    Int8 {
        quants: Vec<i8>,
        scales: Vec<f32>,
    },
}

/// A row-major matrix with a row for each output. Clones share their values.
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    pub(crate) shape: [usize; 2],
    pub(crate) values: Arc<Values>,
}

impl Matrix {
    pub(crate) fn new(shape: [usize; 2], values: Values) -> Self {
        Self { shape, values: Arc::new(values) }
    }

    /// Random values within ±`bound`, from a stream of `seed` that is named after the parameter.
    pub(crate) fn uniform(parameter: &Parameter, seed: Seed, bound: f64) -> Self {
        let mut rng = seed.named(&parameter.name).rng();
        let draw = |_| ((2.0 * rng.unit() - 1.0) * bound) as f32;
        Self::new(
            parameter.shape,
            Values::Float((0..parameter.shape[0] * parameter.shape[1]).map(draw).collect()),
        )
    }

    pub(crate) fn is_int8(&self) -> bool {
        matches!(*self.values, Values::Int8 { .. })
    }

    pub(crate) fn row(&self, row: usize) -> Vec<f32> {
        self.rows(row..row + 1)
    }

    pub(crate) fn rows(&self, rows: Range<usize>) -> Vec<f32> {
        let range = rows.start * self.shape[1]..rows.end * self.shape[1];
        match &*self.values {
            Values::Float(values) => values[range].to_vec(),
            Values::Bf16(values) => values[range].iter().map(|value| value.to_f32()).collect(),
            Values::Int8 { quants, scales } => {
                let mut floats = Vec::with_capacity(range.len());
                for (row, scale) in quants[range].chunks(self.shape[1]).zip(&scales[rows]) {
                    floats.extend(row.iter().map(|&quant| f32::from(quant) * scale));
                }
                floats
            }
        }
    }

    /// All the values as float32, row after row.
    pub fn floats(&self) -> Vec<f32> {
        self.rows(0..self.shape[0])
    }

    /// Copies the matrix to `device` as float32.
    pub fn to_tensor(&self, device: &Device) -> Tensor<2> {
        Tensor::from_data(TensorData::new(self.floats(), self.shape), device)
    }

    /// Symmetric int8 quantization, with a scale for each row.
    pub(crate) fn to_int8(&self) -> Self {
        let (mut quants, mut scales) = (Vec::new(), Vec::new());
        for row in (0..self.shape[0]).map(|row| self.row(row)) {
            let scale = row.iter().fold(1e-30, |most, value| value.abs().max(most)) / 127.0;
            quants.extend(row.iter().map(|value| (value / scale).round() as i8));
            scales.push(scale);
        }
        Self::new(self.shape, Values::Int8 { quants, scales })
    }
}
