//! Elastic weight consolidation: a spring that pulls each weight back to the base model's, as stiff as
//! that weight matters to the games that the base model already plays.

use burn::tensor::Tensor;
use mage_core::{MetaEpisode, Population, Rules, Seats, Seed, Split};
use mage_model::{Model, Precision, read};

use super::{
    body::Body,
    gradient::{Bundle, Learner},
};
use crate::{
    Result,
    rollout::{Rollout, play_all},
};

/// The meta-episodes of each game from which the Fisher information is estimated.
const SAMPLES: usize = 128;

pub(super) struct Springs {
    anchors: Vec<Tensor<2>>,
    /// The diagonal of the Fisher information, scaled to a mean of the recipe's weight.
    stiffness: Vec<Tensor<2>>,
}

impl Springs {
    /// `base` is made of `anchors`, and samples at temperature 1.
    pub async fn measure(
        (base, anchors): (&Model, &[Tensor<2>]),
        games: &[Box<dyn Population>],
        (rules, seed): (Rules, Seed),
        weight: f64,
    ) -> Result<Self> {
        let body = Body::Whole(base.decoder.config().clone(), Precision::F32);
        let learner = Learner::imitating(&base.tokenizer, &body, anchors);
        let mut fisher: Vec<_> = anchors.iter().map(Tensor::zeros_like).collect();
        for (game, sample) in
            games.iter().flat_map(|game| (0..SAMPLES).map(move |sample| (game, sample)))
        {
            let seed = seed.nth(sample);
            let meta = MetaEpisode::new(
                game.draw(seed.named("task"), Split::Train),
                rules,
                Seats::Both.nth(sample),
                seed,
            );
            let mut rollouts = [Rollout::new(meta, seed.named("sampling"))];
            play_all(base, &mut rollouts).await?;
            // The scores of a model's own samples are uncorrelated, so one gradient serves for them all.
            let own: Bundle = rollouts[0].traces.drain(..).map(|trace| (trace, 1.0)).collect();
            let gradient = learner.gradient(&[own]).await?.tensors;
            fisher = fisher.into_iter().zip(gradient).map(|(sum, g)| sum + g.clone() * g).collect();
        }
        let sums = Tensor::cat(fisher.iter().map(|tensor| tensor.clone().sum()).collect(), 0);
        let mean = f64::from(read(sums).await?.iter().sum::<f32>())
            / base.decoder.config().parameters() as f64;
        let stiffness =
            fisher.into_iter().map(|tensor| tensor * (weight / mean.max(1e-30))).collect();
        Ok(Self { anchors: anchors.to_vec(), stiffness })
    }

    /// Adds the gradient of ½ Σ stiffness × (weight − anchor)².
    pub fn pull(&self, parameters: &[Tensor<2>], gradient: &mut [Tensor<2>]) {
        for (at, slope) in gradient.iter_mut().enumerate() {
            let stretch = parameters[at].clone() - self.anchors[at].clone();
            *slope = slope.clone() + stretch * self.stiffness[at].clone();
        }
    }
}
