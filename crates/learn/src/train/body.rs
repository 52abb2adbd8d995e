//! How the tensors that are trained become a decoder.

use burn::tensor::Tensor;
use mage_model::{Backbone, Config, Decoder, Lora, Precision};

/// On one device.
pub(super) enum Body {
    /// They are all of its weights.
    Whole(Config, Precision),
    /// They are LoRA's factors.
    Adapted(Backbone, Lora),
}

impl Body {
    pub fn decoder(&self, parameters: &[Tensor<2>]) -> Decoder {
        match self {
            Self::Whole(config, precision) => {
                Decoder::from_tensors_in(config, parameters, *precision)
            }
            Self::Adapted(backbone, lora) => backbone.adapted(*lora, parameters),
        }
    }
}
