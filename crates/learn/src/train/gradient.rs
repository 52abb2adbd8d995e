//! The gradient of an objective over many traces.

use std::collections::HashMap;

use burn::tensor::{Tensor, TensorData};
use mage_model::{Decoder, Model, TokenTree, read};

use super::objective::{Objective, Terms};
use crate::{Result, answer::Trace, spread::spread};

/// Traces with their advantages. They go through the model as one tree.
pub(super) type Bundle = Vec<(Trace, f64)>;

pub(super) struct Gradient {
    pub tensors: Vec<Tensor<2>>,
    pub terms: Terms,
    /// The distinct tokens that went through the model.
    pub tokens: usize,
}

pub(super) struct Learner<'a> {
    pub model: &'a Model,
    /// The tensors of `model`.
    pub parameters: &'a [Tensor<2>],
    pub base: Option<&'a Decoder>,
    pub objective: Objective,
}

impl Learner<'_> {
    /// Of the mean loss of a sampled token.
    pub async fn gradient(&self, bundles: &[Bundle]) -> Result<Gradient> {
        let decisions: usize =
            bundles.iter().flatten().map(|(trace, _)| trace.decisions.len()).sum();
        let on_cpu = self.model.decoder.is_on_cpu();
        let mut passes: Vec<_> = bundles.chunks(if on_cpu { 1 } else { 64 }).collect();
        // Where every move was forced, nothing was sampled.
        passes.retain(|pass| pass.iter().flatten().any(|(trace, _)| !trace.decisions.is_empty()));
        let pass = async |bundles: &&[Bundle]| self.pass(bundles, 1.0 / decisions as f32).await;
        let sum = spread(&passes, on_cpu, pass).await?.into_iter().reduce(|mut sum, part| {
            sum.tensors = sum.tensors.into_iter().zip(part.tensors).map(|(a, b)| a + b).collect();
            sum.terms.merge(&part.terms);
            sum.tokens += part.tokens;
            sum
        });
        Ok(sum.unwrap_or_else(|| {
            let tensors = self.parameters.iter().map(Tensor::zeros_like).collect();
            Gradient { tensors, terms: Terms::default(), tokens: 0 }
        }))
    }

    async fn pass(&self, bundles: &[Bundle], scale: f32) -> Result<Gradient> {
        let mut tree = TokenTree::default();
        let (mut nodes, mut rows, mut steps) = (Vec::new(), HashMap::new(), Vec::new());
        for (trace, advantage) in bundles.iter().flatten() {
            let Some(last) = trace.decisions.last() else { continue };
            let path = tree.insert(&trace.tokens[..=last.after]);
            for decision in &trace.decisions {
                let row = *rows.entry(path[decision.after]).or_insert_with_key(|&node| {
                    nodes.push(node);
                    nodes.len() - 1
                });
                steps.push((row, (decision, *advantage)));
            }
        }

        let config = self.model.decoder.config();
        let base = match self.base {
            Some(base) => Some(read(base.logits(&tree, &nodes)).await?),
            None => None,
        };
        let leaves: Vec<_> =
            self.parameters.iter().map(|tensor| tensor.clone().autodiff().require_grad()).collect();
        let logits = Decoder::from_tensors(config, &leaves).logits(&tree, &nodes);
        let values = read(logits.clone().inner()).await?;

        let (mut slopes, mut terms) = (vec![0.0; values.len()], Terms::default());
        for (row, step) in steps {
            let row =
                row * config.vocab_size..row * config.vocab_size + self.model.tokenizer.size();
            let base = base.as_ref().map_or(&[][..], |base| &base[row.clone()]);
            self.objective.add(step, (&values[row.clone()], base), &mut slopes[row], &mut terms);
        }
        slopes.iter_mut().for_each(|slope| *slope *= scale);

        // The gradient of this sum in the logits is `slopes`, so it carries them to the weights.
        let slopes = Tensor::from_data(TensorData::new(slopes, logits.dims()), &logits.device());
        let mut gradients = (logits * slopes).sum().backward();
        let take =
            |leaf: &Tensor<2>| leaf.grad_remove(&mut gradients).expect("every weight is used");
        Ok(Gradient { tensors: leaves.iter().map(take).collect(), terms, tokens: tree.size() })
    }
}
