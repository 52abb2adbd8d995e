//! A model's frozen weights on a device, on top of which a LoRA adapter is trained.

use burn::tensor::{Device, Tensor};

use crate::{Config, Decoder, Lora, Matrix, Parameter, Precision, Weights, linear::Linear};

/// A model's frozen weights on a device. The decoders that are made from it share those weights.
#[derive(Clone)]
pub struct Backbone {
    config: Config,
    parts: Vec<Linear>,
}

impl Backbone {
    /// Copies `weights` to `device`, with the matrices in `precision`.
    pub fn load(config: &Config, weights: &Weights, device: &Device, precision: Precision) -> Self {
        let part = |(parameter, matrix): (&Parameter, &Matrix)| {
            Linear::in_precision(parameter, matrix.to_tensor(device), precision)
        };
        let parts = config.named_parameters().iter().zip(&weights.0).map(part).collect();
        Self { config: config.clone(), parts }
    }

    /// The decoder without any adapter.
    pub fn decoder(&self) -> Decoder {
        Decoder::assemble(&self.config, self.parts.clone())
    }

    /// The decoder with an adapter, whose `factors` are in the order of [`Lora::named_parameters`].
    /// Gradients flow to the factors that require them.
    pub fn adapted(&self, lora: Lora, factors: &[Tensor<2>]) -> Decoder {
        let mut pairs = factors.as_chunks().0.iter().cloned();
        let part = |(parameter, frozen): (&Parameter, &Linear)| {
            let frozen = frozen.clone();
            #[cfg(feature = "autodiff")]
            let frozen = if factors[0].is_autodiff() { frozen.with_autodiff() } else { frozen };
            if !parameter.is_adapted_by_lora() {
                return frozen;
            }
            let a_and_b = Box::new(pairs.next().expect("the factors fit the config"));
            Linear::Lora { frozen: Box::new(frozen), a_and_b, scale: lora.scale() }
        };
        let parts = self.config.named_parameters().iter().zip(&self.parts).map(part).collect();
        Decoder::assemble(&self.config, parts)
    }
}
