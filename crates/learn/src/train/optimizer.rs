//! AdamW or Muon with gradient clipping, and the learning-rate schedule.

use burn::{
    optim::{AdamWConfig, AdamWState, AdaptiveMomentumState, Optimizer as _},
    tensor::Tensor,
};
use mage_model::{Config, Lora, ParameterKind, product, read};

use crate::Result;

/// The steps over which the learning rate rises, unless the recipe says otherwise.
pub(super) const WARM_UP_STEPS: usize = 30;
/// A gradient with a larger norm is scaled down to this one.
const MAX_GRADIENT_NORM: f64 = 1.0;
/// The decay of the gradient's running mean, in both AdamW and Muon.
const BETA_1: f32 = 0.9;

/// The factor on the learning rate at `step` of `steps`. It rises from 0 over `warm_up` steps,
/// stays at 1, and falls to a twentieth over the second half.
pub(super) fn schedule(step: usize, steps: usize, warm_up: usize) -> f64 {
    let rise = (step + 1) as f64 / warm_up as f64;
    let fall = 0.05 + 1.9 * (1.0 - step as f64 / steps as f64);
    rise.min(fall).min(1.0)
}

/// The settings of one optimizer step.
#[derive(Debug, Clone, Copy)]
pub(super) struct StepConfig {
    pub learning_rate: f64,
    /// Norm weights are not decayed.
    pub weight_decay: f64,
    /// Whether the layers' matrices and an untied output head take Muon's step. The other
    /// parameters always take AdamW's.
    pub muon: bool,
}

#[derive(Clone)]
pub(super) struct Optimizer {
    pub parameters: Vec<Tensor<2>>,
    kinds: Vec<ParameterKind>,
    /// The moments of each parameter. There are none before the first step.
    pub states: Vec<AdamWState<2>>,
}

impl Optimizer {
    /// `parameters` are the weights of a model with this `config`, or the factors of its `lora`.
    pub fn new(config: &Config, lora: Option<Lora>, parameters: Vec<Tensor<2>>) -> Self {
        let named =
            lora.map_or_else(|| config.named_parameters(), |it| it.named_parameters(config));
        Self { parameters, kinds: named.iter().map(|it| it.kind).collect(), states: Vec::new() }
    }

    /// Clips the gradient and takes a step. Returns the gradient's norm before clipping. If the
    /// norm is not finite, nothing is changed.
    pub async fn step(&mut self, gradient: Vec<Tensor<2>>, config: StepConfig) -> Result<f64> {
        let squares = gradient.iter().map(|tensor| (tensor.clone() * tensor.clone()).sum());
        let norm =
            f64::from(read(Tensor::cat(squares.collect(), 0)).await?.iter().sum::<f32>()).sqrt();
        if !norm.is_finite() {
            return Ok(norm);
        }
        let scale = (MAX_GRADIENT_NORM / norm).min(1.0);
        let mut states = std::mem::take(&mut self.states).into_iter();
        for ((parameter, kind), gradient) in
            self.parameters.iter_mut().zip(&self.kinds).zip(gradient)
        {
            let (gradient, state) = (gradient * scale, states.next());
            self.states.push(match kind {
                ParameterKind::LayerMatrix | ParameterKind::OutputHead if config.muon => {
                    muon_step(parameter, &gradient, state, config)
                }
                ParameterKind::NormWeight => adamw_step(
                    parameter,
                    gradient,
                    state,
                    StepConfig { weight_decay: 0.0, ..config },
                ),
                _ => adamw_step(parameter, gradient, state, config),
            });
        }
        Ok(norm)
    }
}

fn adamw_step(
    parameter: &mut Tensor<2>,
    gradient: Tensor<2>,
    state: Option<AdamWState<2>>,
    config: StepConfig,
) -> AdamWState<2> {
    let adamw = AdamWConfig::new().with_beta_1(BETA_1).with_beta_2(0.99).with_epsilon(1e-8);
    let adamw = adamw.with_weight_decay(config.weight_decay as f32).build();
    let (next, state) = adamw.step(config.learning_rate, parameter.clone(), gradient, state);
    *parameter = next;
    state.expect("AdamW has a state")
}

/// Muon steps along its orthogonalised momentum. It has no second moment, but a checkpoint stores
/// one for every parameter, so the state carries one that is never read.
fn muon_step(
    parameter: &mut Tensor<2>,
    gradient: &Tensor<2>,
    state: Option<AdamWState<2>>,
    StepConfig { learning_rate, weight_decay, .. }: StepConfig,
) -> AdamWState<2> {
    let newest = gradient.clone().mul_scalar(1.0 - BETA_1);
    let (time, moment_1, moment_2) = match state.map(|state| state.momentum) {
        Some(old) => (old.time + 1, old.moment_1.mul_scalar(BETA_1).add(newest), old.moment_2),
        None => (1, newest, gradient.zeros_like()),
    };
    let direction = newton_schulz(moment_1.clone());
    *parameter =
        parameter.clone() * (1.0 - learning_rate * weight_decay) - direction * learning_rate;
    AdamWState { momentum: AdaptiveMomentumState { time, moment_1, moment_2, max_moment_2: None } }
}

/// Brings all the singular values of `matrix` near 1, by five Newton–Schulz iterations with Keller
/// Jordan's coefficients. The result is then scaled to the usual size of an AdamW step.
fn newton_schulz(matrix: Tensor<2>) -> Tensor<2> {
    let [rows, columns] = matrix.dims();
    let norm = (matrix.clone() * matrix.clone()).sum_dim(1).sum_dim(0).sqrt() + 1e-12;
    let mut tall = if rows < columns { matrix.transpose() } else { matrix } / norm;
    for _ in 0..5 {
        let gram = product(tall.clone().transpose(), tall.clone().transpose());
        let terms = product(gram.clone() * 2.0315, gram.clone()) - gram * 4.775;
        tall = product(tall.clone(), terms) + tall * 3.4445;
    }
    let orthogonal = if rows < columns { tall.transpose() } else { tall };
    orthogonal * (0.2 * (rows.max(columns) as f64).sqrt())
}

#[cfg(test)]
mod tests {
    use burn::tensor::{Device, TensorData};
    use futures::executor::block_on;
    use mage_core::Seed;

    use super::*;

    /// Checkpoints of earlier releases hold AdamW's first moment as Muon's momentum.
    #[test]
    fn muon_s_momentum_is_adamw_s_first_moment_to_the_bit() {
        let mut rng = Seed(0).rng();
        let mut random = || {
            let values: Vec<f32> = (0..8 * 16).map(|_| rng.unit() as f32 - 0.5).collect();
            Tensor::<2>::from_data(TensorData::new(values, [8, 16]), &Device::flex())
        };
        let config = StepConfig { learning_rate: 0.01, weight_decay: 0.1, muon: true };
        let (mut parameter, mut muon, mut adamw) = (random(), None, None);
        for _ in 0..3 {
            let gradient = random();
            muon = Some(muon_step(&mut parameter, &gradient, muon, config));
            adamw = Some(adamw_step(&mut parameter, gradient, adamw, config));
        }
        let [muon, adamw] = [muon, adamw].map(|state| {
            let moments = state.unwrap().momentum;
            (moments.time, block_on(read(moments.moment_1)).unwrap())
        });
        assert_eq!(muon, adamw);
    }
}
