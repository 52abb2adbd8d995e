//! Weights on the host: initialisation and int8 quantization.

use std::{ops::Range, sync::Arc};

use burn::tensor::{Device, Tensor, TensorData, bf16};
use mage_core::Seed;

use crate::{Config, Error, Files, Parameter, Result, read, sha256, stored};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Values {
    Float(Vec<f32>),
    Bf16(Vec<bf16>),
    /// A weight is its step count times the scale of its row.
    Int8 {
        steps: Vec<i8>,
        scales: Vec<f32>,
    },
}

/// Row-major, with a row for each output. Clones share their values.
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    pub(crate) shape: [usize; 2],
    pub(crate) values: Arc<Values>,
}

impl Matrix {
    pub(crate) fn new(shape: [usize; 2], values: Values) -> Self {
        Self { shape, values: Arc::new(values) }
    }

    /// Between minus and plus `reach`.
    pub(crate) fn uniform(parameter: &Parameter, seed: Seed, reach: f64) -> Self {
        let mut rng = seed.named(&parameter.name).rng();
        let draw = |_| ((2.0 * rng.unit() - 1.0) * reach) as f32;
        Self::new(
            parameter.shape,
            Values::Float((0..parameter.shape[0] * parameter.shape[1]).map(draw).collect()),
        )
    }

    pub(crate) fn is_gain(&self) -> bool {
        self.shape[0] == 1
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
            Values::Int8 { steps, scales } => {
                let mut floats = Vec::with_capacity(range.len());
                for (row, scale) in steps[range].chunks(self.shape[1]).zip(&scales[rows]) {
                    floats.extend(row.iter().map(|&step| f32::from(step) * scale));
                }
                floats
            }
        }
    }

    pub fn floats(&self) -> Vec<f32> {
        self.rows(0..self.shape[0])
    }

    pub fn to_tensor(&self, device: &Device) -> Tensor<2> {
        Tensor::from_data(TensorData::new(self.floats(), self.shape), device)
    }

    fn quantized(&self) -> Self {
        let (mut steps, mut scales) = (Vec::new(), Vec::new());
        for row in (0..self.shape[0]).map(|row| self.row(row)) {
            let scale = row.iter().fold(1e-30, |most, value| value.abs().max(most)) / 127.0;
            steps.extend(row.iter().map(|value| (value / scale).round() as i8));
            scales.push(scale);
        }
        Self::new(self.shape, Values::Int8 { steps, scales })
    }
}

/// One matrix for each of a [`Config`]'s tensors, in order.
#[derive(Debug, Clone, PartialEq)]
pub struct Weights(pub Vec<Matrix>);

impl Weights {
    /// Gains start at 1. The rest is uniform, with a deviation of half 1/√inputs.
    pub fn random(config: &Config, seed: Seed) -> Self {
        let matrix = |parameter: &Parameter| match parameter.is_norm_weight() {
            true => Matrix::new(parameter.shape, Values::Float(vec![1.0; parameter.shape[1]])),
            false => Matrix::uniform(parameter, seed, (0.75 / parameter.shape[1] as f64).sqrt()),
        };
        Self(config.named_parameters().iter().map(matrix).collect())
    }

    pub async fn from_tensors(tensors: &[Tensor<2>]) -> Result<Self> {
        let mut matrices = Vec::new();
        for tensor in tensors {
            let values = Values::Float(read(tensor.clone()).await?);
            matrices.push(Matrix::new(tensor.dims(), values));
        }
        Ok(Self(matrices))
    }

    pub fn to_tensors(&self, device: &Device) -> Vec<Tensor<2>> {
        self.0.iter().map(|matrix| matrix.to_tensor(device)).collect()
    }

    /// Symmetric int8 with a scale for each row. Gains stay float.
    pub fn quantized(&self) -> Self {
        let quantize = |m: &Matrix| if m.is_gain() { m.clone() } else { m.quantized() };
        Self(self.0.iter().map(quantize).collect())
    }

    pub fn is_int8(&self) -> bool {
        self.0.iter().any(Matrix::is_int8)
    }

    /// Tells these weights from another model's, by the first row of each matrix.
    pub fn fingerprint(&self) -> String {
        let rows = self.0.iter().flat_map(|matrix| matrix.row(0));
        sha256(&rows.flat_map(f32::to_le_bytes).collect::<Vec<_>>())
    }

    /// As `model.safetensors`.
    pub fn to_bytes(&self, config: &Config) -> Vec<u8> {
        stored::write(config.named_parameters(), &self.0)
    }

    pub fn from_bytes(config: &Config, bytes: &[u8]) -> Result<Self> {
        let fail = |cause| Error::file(Files::WEIGHTS, cause);
        let file = stored::open(bytes).map_err(fail)?;
        let matrices =
            config.named_parameters().into_iter().map(|parameter| stored::read(&file, &parameter));
        matrices.collect::<std::result::Result<_, _>>().map(Self).map_err(fail)
    }
}
