//! Weights on the host: initialisation, int8 quantization, and `model.safetensors`.

use std::collections::HashMap;

use burn::tensor::{Device, Tensor, TensorData, bf16, f16};
use mage_core::Seed;
use safetensors::{Dtype, SafeTensors, tensor::TensorView};

use crate::{Config, Error, Files, Result, config::Slot, read};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Values {
    Float(Vec<f32>),
    /// A weight is its step count times the scale of its row.
    Int8 {
        steps: Vec<i8>,
        scales: Vec<f32>,
    },
}

/// Row-major, with a row for each output.
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    pub(crate) shape: [usize; 2],
    pub(crate) values: Values,
}

impl Matrix {
    pub(crate) fn row(&self, row: usize) -> Vec<f32> {
        let range = row * self.shape[1]..(row + 1) * self.shape[1];
        match &self.values {
            Values::Float(values) => values[range].to_vec(),
            Values::Int8 { steps, scales } => {
                steps[range].iter().map(|&step| f32::from(step) * scales[row]).collect()
            }
        }
    }

    pub fn floats(&self) -> Vec<f32> {
        (0..self.shape[0]).flat_map(|row| self.row(row)).collect()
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
        Self { shape: self.shape, values: Values::Int8 { steps, scales } }
    }
}

/// One matrix for each of a [`Config`]'s tensors, in order.
#[derive(Debug, Clone, PartialEq)]
pub struct Weights(pub Vec<Matrix>);

impl Weights {
    /// Gains start at 1. The rest is uniform, with a deviation of half 1/√inputs.
    pub fn random(config: &Config, seed: Seed) -> Self {
        let matrix = |slot: &Slot| {
            let mut dice = seed.named(&slot.name).dice();
            let reach = (0.75 / slot.shape[1] as f64).sqrt();
            let draw = |_| if slot.is_gain() { 1.0 } else { (2.0 * dice.unit() - 1.0) * reach };
            let values = (0..slot.shape[0] * slot.shape[1]).map(draw).map(|value| value as f32);
            Matrix { shape: slot.shape, values: Values::Float(values.collect()) }
        };
        Self(config.slots().iter().map(matrix).collect())
    }

    pub async fn from_tensors(tensors: &[Tensor<2>]) -> Result<Self> {
        let mut matrices = Vec::new();
        for tensor in tensors {
            let values = Values::Float(read(tensor.clone()).await?);
            matrices.push(Matrix { shape: tensor.dims(), values });
        }
        Ok(Self(matrices))
    }

    pub fn to_tensors(&self, device: &Device) -> Vec<Tensor<2>> {
        self.0.iter().map(|matrix| matrix.to_tensor(device)).collect()
    }

    /// Symmetric int8 with a scale for each row. Gains stay float.
    pub fn quantized(&self) -> Self {
        let quantize = |m: &Matrix| if m.shape[0] == 1 { m.clone() } else { m.quantized() };
        Self(self.0.iter().map(quantize).collect())
    }

    pub fn is_int8(&self) -> bool {
        self.0.iter().any(|matrix| matches!(matrix.values, Values::Int8 { .. }))
    }

    /// An int8 tensor `NAME` comes with a float tensor `NAME_scale`.
    pub fn to_bytes(&self, config: &Config) -> Vec<u8> {
        let bytes = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let mut tensors: Vec<(String, Dtype, Vec<usize>, Vec<u8>)> = Vec::new();
        for (slot, matrix) in config.slots().into_iter().zip(&self.0) {
            let shape = shape_in_file(&slot);
            match &matrix.values {
                Values::Float(values) => {
                    tensors.push((slot.name, Dtype::F32, shape, bytes(values)))
                }
                Values::Int8 { steps, scales } => {
                    let name = format!("{}_scale", slot.name);
                    tensors.push((name, Dtype::F32, vec![scales.len(), 1], bytes(scales)));
                    let steps = steps.iter().map(|step| step.cast_unsigned()).collect();
                    tensors.push((slot.name, Dtype::I8, shape, steps));
                }
            }
        }
        let views = tensors.iter().map(|(name, dtype, shape, data)| {
            (name, TensorView::new(*dtype, shape.clone(), data).expect("a matrix fills its shape"))
        });
        // `transformers` asks for this entry.
        let metadata = HashMap::from([("format".to_owned(), "pt".to_owned())]);
        safetensors::serialize(views, Some(metadata)).expect("the header is small")
    }

    pub fn from_bytes(config: &Config, bytes: &[u8]) -> Result<Self> {
        let fail = |cause| Error::file(Files::WEIGHTS, cause);
        let file = SafeTensors::deserialize(bytes)
            .map_err(|error| fail(format!("it is damaged or not a safetensors file ({error})")))?;
        let matrices = config.slots().into_iter().map(|slot| read_matrix(&file, &slot));
        matrices.collect::<std::result::Result<_, _>>().map(Self).map_err(fail)
    }
}

fn shape_in_file(slot: &Slot) -> Vec<usize> {
    slot.shape[usize::from(slot.is_gain())..].to_vec()
}

fn read_matrix(file: &SafeTensors, slot: &Slot) -> std::result::Result<Matrix, String> {
    let view = |name: &str, shape: &[usize]| match file.tensor(name) {
        Ok(view) if view.shape() == shape => Ok(view),
        Ok(view) => Err(format!("{name} is {:?}, but config.json implies {shape:?}", view.shape())),
        Err(_) => Err(format!("it has no tensor {name}")),
    };
    let floats = |view: TensorView| {
        let halves = view.data().as_chunks().0.iter().copied();
        let values: Vec<f32> = match view.dtype() {
            Dtype::F32 => {
                view.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
            }
            Dtype::BF16 => halves.map(|bytes| bf16::from_le_bytes(bytes).to_f32()).collect(),
            Dtype::F16 => halves.map(|bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
            other => return Err(format!("{} is {other}, not F32, BF16, F16 or I8", slot.name)),
        };
        let finite = values.iter().all(|value| value.is_finite());
        finite.then_some(values).ok_or(format!("{} holds a number that is not finite", slot.name))
    };
    let tensor = view(&slot.name, &shape_in_file(slot))?;
    let values = if tensor.dtype() == Dtype::I8 && !slot.is_gain() {
        Values::Int8 {
            steps: tensor.data().iter().map(|byte| byte.cast_signed()).collect(),
            scales: floats(view(&format!("{}_scale", slot.name), &[slot.shape[0], 1])?)?,
        }
    } else {
        Values::Float(floats(tensor)?)
    };
    Ok(Matrix { shape: slot.shape, values })
}
