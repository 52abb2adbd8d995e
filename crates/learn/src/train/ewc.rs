//! Elastic weight consolidation (EWC): a penalty that pulls each weight back to the reference
//! model's, in proportion to how much that weight matters to the recipe's other games.

use burn::tensor::Tensor;
use mage_core::{MetaEpisode, Population, Seats, Seed, Split};
use mage_model::{Model, Precision, read};

use super::{
    batch::GroupBatch, gradient::Replica, parameterisation::Parameterisation, recipe::Recipe,
};
use crate::{
    Result,
    rollout::{Rollout, play_all},
};

/// The meta-episodes of each game from which the Fisher information is estimated.
const SAMPLES: usize = 128;

pub(super) struct Ewc {
    reference: Vec<Tensor<2>>,
    /// The diagonal of the Fisher information, scaled so that its mean is the recipe's `aids.ewc`.
    importance: Vec<Tensor<2>>,
}

impl Ewc {
    /// Estimates the Fisher information from `model`'s own play against `populations`. The model
    /// must have the weights `reference`, and sample at temperature 1.
    pub async fn estimate(
        model: &Model,
        reference: &[Tensor<2>],
        populations: &[Box<dyn Population>],
        recipe: &Recipe,
    ) -> Result<Self> {
        let config = model.decoder.config();
        let parameterisation = Parameterisation::Full(config.clone(), Precision::F32);
        let replica = Replica::supervised(&model.tokenizer, &parameterisation, reference);
        let mut fisher: Vec<_> = reference.iter().map(Tensor::zeros_like).collect();
        for population in populations {
            for sample in 0..SAMPLES {
                let seed = Seed(recipe.seed).named("fisher").nth(sample);
                let task = population.draw(seed.named("task"), Split::Train);
                let meta = MetaEpisode::new(task, recipe.rules, Seats::Both.nth(sample), seed);
                let mut rollouts = [Rollout::new(meta, seed.named("sampling"))];
                play_all(model, &mut rollouts).await?;
                // The score functions of a model's own samples are uncorrelated, so one gradient of
                // the whole meta-episode can stand in for a gradient of each token.
                let traces: GroupBatch = rollouts[0].traces.drain(..).map(|it| (it, 1.0)).collect();
                let gradient = replica.gradient(&[traces]).await?.tensors;
                fisher =
                    fisher.into_iter().zip(gradient).map(|(sum, g)| sum + g.clone() * g).collect();
            }
        }
        let sums = Tensor::cat(fisher.iter().map(|tensor| tensor.clone().sum()).collect(), 0);
        let mean = f64::from(read(sums).await?.iter().sum::<f32>()) / config.parameters() as f64;
        let scale = recipe.aids.ewc / mean.max(1e-30);
        let importance = fisher.into_iter().map(|tensor| tensor * scale).collect();
        Ok(Self { reference: reference.to_vec(), importance })
    }

    /// Adds the gradient of ½ Σ importance × (weight − reference weight)².
    pub fn add_gradient(&self, parameters: &[Tensor<2>], gradient: &mut [Tensor<2>]) {
        for (at, sum) in gradient.iter_mut().enumerate() {
            let drift = parameters[at].clone() - self.reference[at].clone();
            *sum = sum.clone() + drift * self.importance[at].clone();
        }
    }
}
