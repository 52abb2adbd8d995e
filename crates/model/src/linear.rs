//! A weight matrix on a device, in each of the forms that it can take.

use burn::tensor::{DType, Device, Tensor};

use crate::{
    Matrix,
    ops::{indices, product, select_rows},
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

/// Each is outputs × inputs.
#[derive(Clone)]
pub(crate) enum Linear {
    Float(Tensor<2>),
    /// Float32 or bf16, through burn's own product, which can use a GPU's tensor cores and computes
    /// no gradient for a weight that is frozen.
    Wide(Tensor<2>),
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
        match () {
            #[cfg(feature = "cpu")]
            _ if is_large && matrix.is_int8() && crate::ops::is_cpu(device) => {
                Self::HostInt8(matrix.clone())
            }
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
            #[cfg(feature = "cpu")]
            Self::HostInt8(matrix) => crate::ops::int8_product(x, matrix),
            Self::Adapted { frozen, down_and_up, scale } => {
                let [down, up] = (**down_and_up).clone();
                frozen.apply(x.clone()) + product(product(x, down) * *scale, up)
            }
        }
    }

    pub fn rows(&self, rows: impl ExactSizeIterator<Item = usize>) -> Tensor<2> {
        match self {
            Self::Float(weight) => select_rows(weight.clone(), rows),
            Self::Wide(weight) => {
                weight.clone().select(0, indices(rows, &weight.device())).cast(DType::F32)
            }
            #[cfg(feature = "cpu")]
            Self::HostInt8(matrix) => {
                let shape = [rows.len(), matrix.shape[1]];
                let values = rows.flat_map(|row| matrix.row(row)).collect();
                Matrix::new(shape, crate::weights::Values::Float(values)).to_tensor(&Device::flex())
            }
            Self::Adapted { .. } => unreachable!("the embedding is never adapted"),
        }
    }

    pub fn dtype(&self) -> DType {
        match self {
            Self::Float(weight) | Self::Wide(weight) => weight.dtype(),
            #[cfg(feature = "cpu")]
            Self::HostInt8(_) => DType::I8,
            Self::Adapted { frozen, .. } => frozen.dtype(),
        }
    }

    /// Unless it is more than a matrix of float32.
    pub fn into_float(self) -> Option<Tensor<2>> {
        if let Self::Float(weight) = self { Some(weight) } else { None }
    }

    pub fn gain(&self) -> Tensor<2> {
        match self {
            Self::Float(gain) => gain.clone(),
            _ => unreachable!("a gain is always float32"),
        }
    }
}
