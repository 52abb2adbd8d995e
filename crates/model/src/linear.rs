//! A weight matrix on a device, in each of the forms that it can take.

use std::sync::Arc;

use burn::tensor::{DType, Device, Tensor, TensorData, quantization::QuantScheme};

use crate::{
    Matrix,
    ops::{indices, is_cpu, product, select_rows},
    weights::Values,
};

/// That of the weights and of the products with them. All else is float32.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    F32,
    Bf16,
}

impl Precision {
    pub fn bytes(self) -> u64 {
        match self {
            Self::F32 => 4,
            Self::Bf16 => 2,
        }
    }
}

/// Each is outputs × inputs, unless it says otherwise.
#[derive(Clone)]
pub(crate) enum Linear {
    Float(Tensor<2>),
    /// Float32 or bf16, through burn's own product, which can use a GPU's tensor cores and computes
    /// no gradient for a weight that is frozen.
    Wide(Tensor<2>),
    /// The steps are inputs × outputs, turned on the host because burn cannot transpose packed
    /// integers. The host's copy serves embedding look-ups.
    Int8 {
        steps: Tensor<2>,
        scales: Box<Tensor<2>>,
        host: Arc<Matrix>,
    },
    /// Int8 on the CPU, where it takes a quarter of the memory.
    #[cfg(feature = "cpu")]
    HostInt8(Matrix),
    /// LoRA: the frozen matrix, plus `scale` × up × down.
    Adapted {
        frozen: Box<Self>,
        down_and_up: Box<[Tensor<2>; 2]>,
        scale: f64,
    },
}

impl Linear {
    /// On the CPU floats are the faster, so there int8 stays int8 only in a model that `is_large`.
    pub fn load(matrix: &Matrix, device: &Device, is_large: bool) -> Self {
        let [outputs, inputs] = matrix.shape;
        match &*matrix.values {
            Values::Int8 { steps, scales } if !is_cpu(device) => {
                let turned = (0..steps.len()).map(|at| steps[at % outputs * inputs + at / outputs]);
                let (turned, scheme) = (turned.collect::<Vec<i8>>(), QuantScheme::default());
                let steps = TensorData::quantized(turned, [inputs, outputs], scheme, &[1.0], None);
                Self::Int8 {
                    steps: Tensor::from_data(steps, device),
                    scales: Box::new(Tensor::from_data(
                        TensorData::new(scales.clone(), [1, outputs]),
                        device,
                    )),
                    host: Arc::new(matrix.clone()),
                }
            }
            #[cfg(feature = "cpu")]
            Values::Int8 { .. } if is_large => Self::HostInt8(matrix.clone()),
            _ if is_large => Self::wide(matrix.to_tensor(device), Precision::F32),
            _ => Self::Float(matrix.to_tensor(device)),
        }
    }

    /// A gain stays as it is.
    pub fn wide(weight: Tensor<2>, precision: Precision) -> Self {
        match precision {
            _ if weight.dims()[0] == 1 => Self::Float(weight),
            Precision::F32 => Self::Wide(weight),
            Precision::Bf16 => Self::Wide(weight.cast(DType::BF16)),
        }
    }

    /// The same floats, fit to meet tensors whose gradients are tracked.
    #[cfg(feature = "autodiff")]
    pub fn among_tracked(self) -> Self {
        match self {
            Self::Float(weight) => Self::Float(weight.autodiff()),
            Self::Wide(weight) => Self::Wide(weight.autodiff()),
            _ => unreachable!("a backbone holds floats"),
        }
    }

    pub fn apply(&self, x: Tensor<2>) -> Tensor<2> {
        match self {
            Self::Float(weight) => product(x, weight.clone()),
            Self::Wide(weight) => {
                x.cast(weight.dtype()).matmul(weight.clone().transpose()).cast(DType::F32)
            }
            Self::Int8 { steps, scales, .. } => x.matmul(steps.clone()) * Tensor::clone(scales),
            #[cfg(feature = "cpu")]
            Self::HostInt8(matrix) => crate::ops::int8_product(x, matrix),
            Self::Adapted { frozen, down_and_up, scale } => {
                let [down, up] = (**down_and_up).clone();
                frozen.apply(x.clone()) + product(product(x, down) * *scale, up)
            }
        }
    }

    pub fn rows(&self, rows: impl ExactSizeIterator<Item = usize>) -> Tensor<2> {
        let (host, device): (&Matrix, _) = match self {
            Self::Float(weight) => return select_rows(weight.clone(), rows),
            Self::Wide(weight) => {
                return weight.clone().select(0, indices(rows, &weight.device())).cast(DType::F32);
            }
            Self::Int8 { scales, host, .. } => (host, scales.device()),
            #[cfg(feature = "cpu")]
            Self::HostInt8(matrix) => (matrix, Device::flex()),
            Self::Adapted { .. } => unreachable!("the embedding is never adapted"),
        };
        let shape = [rows.len(), host.shape[1]];
        let values: Vec<f32> = rows.flat_map(|row| host.row(row)).collect();
        Tensor::from_data(TensorData::new(values, shape), &device)
    }

    pub fn dtype(&self) -> DType {
        match self {
            Self::Float(weight) | Self::Wide(weight) | Self::Int8 { steps: weight, .. } => {
                weight.dtype()
            }
            #[cfg(feature = "cpu")]
            Self::HostInt8(_) => DType::I8,
            Self::Adapted { frozen, .. } => frozen.dtype(),
        }
    }

    pub fn into_gain(self) -> Tensor<2> {
        match self {
            Self::Float(gain) => gain,
            _ => unreachable!("a gain is always float32"),
        }
    }
}
