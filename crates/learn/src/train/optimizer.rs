//! AdamW with gradient clipping, and the learning-rate schedule.

use burn::{
    optim::{AdamWConfig, AdamWState, Optimizer as _},
    tensor::Tensor,
};
use mage_model::read;

use crate::Result;

const WARM_UP_STEPS: usize = 30;
/// A longer gradient is scaled down to this.
const LONGEST_GRADIENT: f64 = 1.0;

/// The share of the learning rate: it warms up, holds, and falls to a twentieth over the second half.
pub(super) fn schedule(step: usize, steps: usize) -> f64 {
    let rise = (step + 1) as f64 / WARM_UP_STEPS as f64;
    let fall = 0.05 + 1.9 * (1.0 - step as f64 / steps as f64);
    rise.min(fall).min(1.0)
}

#[derive(Clone)]
pub(super) struct Optimizer {
    pub parameters: Vec<Tensor<2>>,
    /// Empty before the first step.
    pub states: Vec<AdamWState<2>>,
}

impl Optimizer {
    pub fn new(parameters: Vec<Tensor<2>>) -> Self {
        Self { parameters, states: Vec::new() }
    }

    /// Gives the gradient's norm. If that is not finite, nothing is changed.
    pub async fn step(&mut self, gradient: Vec<Tensor<2>>, rate: f64, decay: f64) -> Result<f64> {
        let squares = gradient.iter().map(|tensor| (tensor.clone() * tensor.clone()).sum());
        let norm =
            f64::from(read(Tensor::cat(squares.collect(), 0)).await?.iter().sum::<f32>()).sqrt();
        if !norm.is_finite() {
            return Ok(norm);
        }
        let scale = (LONGEST_GRADIENT / norm).min(1.0);
        let mut states = std::mem::take(&mut self.states).into_iter();
        for (parameter, gradient) in self.parameters.iter_mut().zip(gradient) {
            let is_gain = parameter.dims()[0] == 1;
            let adam = AdamWConfig::new().with_beta_2(0.99).with_epsilon(1e-8);
            let adam = adam.with_weight_decay(if is_gain { 0.0 } else { decay as f32 }).build();
            let (next, state) = adam.step(rate, parameter.clone(), gradient * scale, states.next());
            *parameter = next;
            self.states.extend(state);
        }
        Ok(norm)
    }
}
