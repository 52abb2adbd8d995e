//! The fixed work that `mage bench` times. No two of its sequences share a prefix, so the token tree
//! saves nothing, and a trainer without one does the same arithmetic.

use burn::tensor::Device;
use mage_model::{Model, Precision, SavedModel, Token};

use super::{
    body::Body,
    gradient::{Bundle, Learner},
    optimizer::{Optimizer, Stride},
};
use crate::{
    Result,
    answer::{Decision, Trace},
    rollout::session_size,
    spread::spread,
};

pub struct Workload {
    model: Model,
    optimizer: Optimizer,
}

impl Workload {
    /// Sequences, and tokens in each.
    pub const TRAINING: [usize; 2] = [16, 128];
    pub const ROLLOUT: [usize; 2] = [128, 64];

    pub fn new(folder: &SavedModel, device: &Device) -> Self {
        Self {
            model: folder.load(device),
            optimizer: Optimizer::new(folder.weights.to_tensors(device)),
        }
    }

    /// Forward, backward and AdamW, with a loss on every token. Gives the loss before the step.
    pub async fn train(&mut self) -> Result<f64> {
        let ([sequences, length], size) = (Self::TRAINING, self.model.tokenizer.size());
        let sequence = |row: usize| {
            let tokens: Vec<Token> =
                (0..=length).map(|at| ((row + at * (row + 7)) % size) as Token).collect();
            let decision = |after: usize| Decision::free(after, tokens[after + 1], 1.0);
            let decisions = (0..length).map(decision).collect();
            vec![(Trace { tokens, decisions }, 1.0)]
        };
        let bundles: Vec<Bundle> = (0..sequences)
            .step_by(2)
            .map(|row| [sequence(row), sequence(row + 1)].concat())
            .collect();
        let parameters = &self.optimizer.parameters;
        let body = Body::Whole(self.model.decoder.config().clone(), Precision::F32);
        self.model.decoder = body.decoder(parameters);
        let learner = Learner::imitating(&self.model.tokenizer, &body, parameters);
        let gradient = learner.gradient(&bundles).await?;
        self.optimizer
            .step(gradient.tensors, Stride { rate: 1e-3, decay: 0.0, muon: false })
            .await?;
        Ok(gradient.terms.loss.mean())
    }

    /// Samples every sequence a token at a time, through the KV cache.
    pub async fn roll_out(&self) -> Result<()> {
        let ([sequences, length], model) = (Self::ROLLOUT, &self.model);
        let decode = async |firsts: &&[Token]| crate::decode(model, firsts, length, 1.0).await;
        let firsts: Vec<Token> = (0..sequences as Token).collect();
        let batches: Vec<_> = firsts.chunks(session_size(model)).collect();
        spread(&batches, model.decoder.is_on_cpu(), decode).await.map(drop)
    }
}
