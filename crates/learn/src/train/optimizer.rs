//! AdamW or Muon with gradient clipping, and the learning-rate schedule.

use burn::{
    optim::{AdamWConfig, AdamWState, Optimizer as _},
    tensor::Tensor,
};
use mage_model::{product, read};

use crate::Result;

pub(super) const WARM_UP_STEPS: usize = 30;
/// A longer gradient is scaled down to this.
const LONGEST_GRADIENT: f64 = 1.0;

/// The share of the learning rate: it warms up, holds, and falls to a twentieth over the second half.
pub(super) fn schedule(step: usize, steps: usize, warm_up: usize) -> f64 {
    let rise = (step + 1) as f64 / warm_up as f64;
    let fall = 0.05 + 1.9 * (1.0 - step as f64 / steps as f64);
    rise.min(fall).min(1.0)
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Stride {
    pub rate: f64,
    pub decay: f64,
    /// Whether the layers' matrices take Muon's step. The embedding and the gains always take AdamW's.
    pub muon: bool,
}

/// Muon's direction: the matrix with all its singular values brought near 1, by Newton and Schulz's
/// iteration with Keller Jordan's coefficients. It is scaled to the size of a step of AdamW.
fn evened(matrix: Tensor<2>) -> Tensor<2> {
    let [rows, columns] = matrix.dims();
    let size = (matrix.clone() * matrix.clone()).sum_dim(1).sum_dim(0).sqrt() + 1e-12;
    let mut tall = if rows < columns { matrix.transpose() } else { matrix } / size;
    for _ in 0..5 {
        let gram = product(tall.clone().transpose(), tall.clone().transpose());
        let terms = product(gram.clone() * 2.0315, gram.clone()) - gram * 4.775;
        tall = product(tall.clone(), terms) + tall * 3.4445;
    }
    let evened = if rows < columns { tall.transpose() } else { tall };
    evened * (0.2 * (rows.max(columns) as f64).sqrt())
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
    pub async fn step(
        &mut self,
        gradient: Vec<Tensor<2>>,
        Stride { rate, decay, muon }: Stride,
    ) -> Result<f64> {
        let squares = gradient.iter().map(|tensor| (tensor.clone() * tensor.clone()).sum());
        let norm =
            f64::from(read(Tensor::cat(squares.collect(), 0)).await?.iter().sum::<f32>()).sqrt();
        if !norm.is_finite() {
            return Ok(norm);
        }
        let scale = (LONGEST_GRADIENT / norm).min(1.0);
        let mut states = std::mem::take(&mut self.states).into_iter();
        for (index, (parameter, gradient)) in self.parameters.iter_mut().zip(gradient).enumerate() {
            let is_gain = parameter.dims()[0] == 1;
            let adam = AdamWConfig::new().with_beta_2(0.99).with_epsilon(1e-8);
            let adam = adam.with_weight_decay(if is_gain { 0.0 } else { decay as f32 }).build();
            let (next, state) = adam.step(rate, parameter.clone(), gradient * scale, states.next());
            *parameter = match state.as_ref().filter(|_| muon && index > 0 && !is_gain) {
                Some(state) => {
                    let direction = evened(state.momentum.moment_1.clone());
                    parameter.clone() * (1.0 - rate * decay) - direction * rate
                }
                None => next,
            };
            self.states.extend(state);
        }
        Ok(norm)
    }
}
