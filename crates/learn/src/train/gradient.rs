//! The gradient of a loss with respect to the parameters, on one device.

use std::collections::HashMap;

use burn::tensor::{Tensor, TensorData};
use mage_model::{Decoder, TokenTree, Tokenizer, is_cpu, read};

use super::{
    batch::{GroupBatch, MicroBatch, count_decisions, split_by_groups, split_by_tokens},
    loss::{Loss, LossTerms},
    parameterisation::Parameterisation,
};
use crate::{
    Result,
    parallel::{parallel_map, thread_count},
};

/// The groups in a GPU's micro-batch, if its tokens are not limited. A CPU's has one group, so that
/// its threads share the work.
const GPU_MICRO_BATCH_GROUPS: usize = 64;

pub(super) struct Gradient {
    /// A tensor for each parameter.
    pub tensors: Vec<Tensor<2>>,
    pub terms: LossTerms,
    /// The distinct tokens that went through the model.
    pub tokens: usize,
}

impl Gradient {
    pub fn add(&mut self, part: Self) {
        for (sum, part) in self.tensors.iter_mut().zip(part.tensors) {
            sum.inplace(|sum| sum + part);
        }
        self.terms.merge(&part.terms);
        self.tokens += part.tokens;
    }
}

/// The copy of the model on one device, with the loss that it is to differentiate.
pub(super) struct Replica<'a> {
    pub tokenizer: &'a Tokenizer,
    pub parameterisation: &'a Parameterisation,
    pub parameters: &'a [Tensor<2>],
    /// The reference model, if the loss needs it.
    pub reference: Option<Decoder>,
    pub loss: Loss,
    /// The most distinct tokens in a micro-batch. Without a limit, a micro-batch is whole groups.
    pub micro_batch_tokens: Option<usize>,
}

impl<'a> Replica<'a> {
    /// A replica whose loss is cross-entropy.
    pub fn supervised(
        tokenizer: &'a Tokenizer,
        parameterisation: &'a Parameterisation,
        parameters: &'a [Tensor<2>],
    ) -> Self {
        let (reference, loss, micro_batch_tokens) = (None, Loss::CrossEntropy, None);
        Self { tokenizer, parameterisation, parameters, reference, loss, micro_batch_tokens }
    }

    /// The gradient of the mean loss per token of `batch`.
    pub async fn gradient(&self, batch: &[GroupBatch]) -> Result<Gradient> {
        self.shard_gradient(batch, count_decisions(batch)).await
    }

    /// What `shard` contributes to the gradient of a batch in which `decisions` tokens have a loss.
    pub async fn shard_gradient(&self, shard: &[GroupBatch], decisions: usize) -> Result<Gradient> {
        let on_cpu = is_cpu(&self.parameters[0].device());
        // A large model's gradients take much memory, so only a few micro-batches run before theirs
        // are added to the sum.
        let (mut micro_batches, at_once) = match self.micro_batch_tokens {
            Some(limit) => (split_by_tokens(shard, limit), if on_cpu { thread_count() } else { 1 }),
            None if on_cpu => (split_by_groups(shard, 1), usize::MAX),
            None => (split_by_groups(shard, GPU_MICRO_BATCH_GROUPS), usize::MAX),
        };
        // A micro-batch in which every move was forced has no sampled token, and so no loss.
        micro_batches.retain(|it| it.iter().any(|(trace, _)| !trace.decisions.is_empty()));
        let mut sum: Option<Gradient> = None;
        for chunk in micro_batches.chunks(at_once) {
            let work = async |it: &MicroBatch| self.backpropagate(it, 1.0 / decisions as f32).await;
            for part in parallel_map(chunk, on_cpu, work).await? {
                match &mut sum {
                    Some(sum) => sum.add(part),
                    None => sum = Some(part),
                }
            }
        }
        Ok(sum.unwrap_or_else(|| {
            let tensors = self.parameters.iter().map(Tensor::zeros_like).collect();
            Gradient { tensors, terms: LossTerms::default(), tokens: 0 }
        }))
    }

    /// The gradient of `scale` times the summed loss of one micro-batch.
    async fn backpropagate(&self, micro_batch: &MicroBatch<'_>, scale: f32) -> Result<Gradient> {
        // Decisions that follow the same prefix share a node of the tree, and so a row of logits.
        let mut tree = TokenTree::default();
        let (mut nodes, mut rows, mut decisions) = (Vec::new(), HashMap::new(), Vec::new());
        for (trace, advantage) in micro_batch {
            let Some(last) = trace.decisions.last() else { continue };
            let path = tree.insert(&trace.tokens[..=last.after]);
            for decision in &trace.decisions {
                let row = *rows.entry(path[decision.after]).or_insert_with_key(|&node| {
                    nodes.push(node);
                    nodes.len() - 1
                });
                decisions.push((row, decision, *advantage));
            }
        }

        let reference = match &self.reference {
            Some(reference) => Some(read(reference.logits(&tree, &nodes)).await?),
            None => None,
        };
        let leaves: Vec<_> =
            self.parameters.iter().map(|tensor| tensor.clone().autodiff().require_grad()).collect();
        let logits = self.parameterisation.decoder(&leaves).logits(&tree, &nodes);
        let vocab_size = logits.dims()[1];
        let values = read(logits.clone().inner()).await?;

        let (mut logit_gradients, mut terms) = (vec![0.0; values.len()], LossTerms::default());
        for (row, decision, advantage) in decisions {
            let row = row * vocab_size..row * vocab_size + self.tokenizer.size();
            let reference = reference.as_ref().map(|logits| &logits[row.clone()]);
            let (logits, gradients) = (&values[row.clone()], &mut logit_gradients[row]);
            self.loss.accumulate(decision, advantage, logits, reference, gradients, &mut terms);
        }
        logit_gradients.iter_mut().for_each(|gradient| *gradient *= scale);

        // The gradient of Σ logits × logit_gradients with respect to the logits is
        // `logit_gradients`, so backpropagating that sum carries them on to the parameters.
        let logit_gradients = TensorData::new(logit_gradients, logits.dims());
        let logit_gradients = Tensor::from_data(logit_gradients, &logits.device());
        let mut gradients = (logits * logit_gradients).sum().backward();
        let take =
            |leaf: &Tensor<2>| leaf.grad_remove(&mut gradients).expect("every weight is used");
        Ok(Gradient { tensors: leaves.iter().map(take).collect(), terms, tokens: tree.size() })
    }
}
