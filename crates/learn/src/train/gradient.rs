//! The gradient of an objective over many traces.

use std::collections::HashMap;

use burn::tensor::{Tensor, TensorData};
use mage_model::{Decoder, TokenTree, Tokenizer, read};

use super::{
    body::Body,
    objective::{Objective, Terms},
};
use crate::{
    Result,
    answer::Trace,
    spread::{spread, width},
};

/// Traces with their advantages: a group's, or a few transcripts'.
pub(super) type Bundle = Vec<(Trace, f64)>;

pub(super) struct Gradient {
    pub tensors: Vec<Tensor<2>>,
    pub terms: Terms,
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

pub(super) fn decisions(bundles: &[Bundle]) -> usize {
    bundles.iter().flatten().map(|(trace, _)| trace.decisions.len()).sum()
}

/// Traces that go through the model as one tree.
type Pass<'a> = Vec<&'a (Trace, f64)>;

/// Each has at most so many distinct tokens, unless one trace alone has more. In sorted order a trace
/// shares most with the one before it.
fn passes_within(bundles: &[Bundle], most_tokens: usize) -> Vec<Pass<'_>> {
    let mut traces: Pass = bundles.iter().flatten().collect();
    traces.sort_by_key(|(trace, _)| &trace.tokens);
    let (mut passes, mut size, mut before) = (Vec::<Pass>::new(), 0, &[][..]);
    for step in traces {
        let tokens = &step.0.tokens;
        size += tokens.len() - tokens.iter().zip(before).take_while(|(a, b)| a == b).count();
        match passes.last_mut().filter(|_| size <= most_tokens) {
            Some(pass) => pass.push(step),
            None => {
                passes.push(vec![step]);
                size = tokens.len();
            }
        }
        before = tokens;
    }
    passes
}

/// On one device.
pub(super) struct Learner<'a> {
    pub tokenizer: &'a Tokenizer,
    pub body: &'a Body,
    pub parameters: &'a [Tensor<2>],
    pub base: Option<Decoder>,
    pub objective: Objective,
    /// The gradient is accumulated over passes of so many tokens. With none, a pass is whole bundles.
    pub pass_tokens: Option<usize>,
}

impl<'a> Learner<'a> {
    pub fn imitating(
        tokenizer: &'a Tokenizer,
        body: &'a Body,
        parameters: &'a [Tensor<2>],
    ) -> Self {
        let objective = Objective::Imitate;
        Self { tokenizer, body, parameters, base: None, objective, pass_tokens: None }
    }

    /// Of the mean loss of a sampled token.
    pub async fn gradient(&self, bundles: &[Bundle]) -> Result<Gradient> {
        self.share_of_gradient(bundles, decisions(bundles)).await
    }

    /// What `bundles` add to that of a batch with so many sampled tokens.
    pub async fn share_of_gradient(
        &self,
        bundles: &[Bundle],
        decisions: usize,
    ) -> Result<Gradient> {
        let on_cpu = self.body.decoder(self.parameters).is_on_cpu();
        let whole = bundles.chunks(if on_cpu { 1 } else { 64 });
        let (mut passes, wave) = match self.pass_tokens {
            Some(most) => (passes_within(bundles, most), if on_cpu { width() } else { 1 }),
            None => (whole.map(|bundles| bundles.iter().flatten().collect()).collect(), usize::MAX),
        };
        // Where every move was forced, nothing was sampled.
        passes.retain(|pass| pass.iter().any(|(trace, _)| !trace.decisions.is_empty()));
        let mut sum: Option<Gradient> = None;
        // Only one wave's gradients wait to be added.
        for wave in passes.chunks(wave) {
            let pass = async |pass: &Pass| self.pass(pass, 1.0 / decisions as f32).await;
            for part in spread(wave, on_cpu, pass).await? {
                match &mut sum {
                    Some(sum) => sum.add(part),
                    None => sum = Some(part),
                }
            }
        }
        Ok(sum.unwrap_or_else(|| {
            let tensors = self.parameters.iter().map(Tensor::zeros_like).collect();
            Gradient { tensors, terms: Terms::default(), tokens: 0 }
        }))
    }

    async fn pass(&self, traces: &Pass<'_>, scale: f32) -> Result<Gradient> {
        let mut tree = TokenTree::default();
        let (mut nodes, mut rows, mut steps) = (Vec::new(), HashMap::new(), Vec::new());
        for (trace, advantage) in traces {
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

        let base = match &self.base {
            Some(base) => Some(read(base.logits(&tree, &nodes)).await?),
            None => None,
        };
        let leaves: Vec<_> =
            self.parameters.iter().map(|tensor| tensor.clone().autodiff().require_grad()).collect();
        let logits = self.body.decoder(&leaves).logits(&tree, &nodes);
        let vocabulary = logits.dims()[1];
        let values = read(logits.clone().inner()).await?;

        let (mut slopes, mut terms) = (vec![0.0; values.len()], Terms::default());
        for (row, step) in steps {
            let row = row * vocabulary..row * vocabulary + self.tokenizer.size();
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
