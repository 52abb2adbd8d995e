//! The data of a gradient, and its division into micro-batches.

use mage_core::metrics::Moments;
use mage_model::{Node, TokenTree};

use crate::trace::{Decision, Label, Trace};

/// Traces that share much of their prompts: those of one group, or of a few warm-start transcripts.
/// Each comes with its advantage, which for a supervised trace is the weight of its loss.
pub(super) type GroupBatch = Vec<(Trace, f64)>;

/// Traces that go through the model in one forward and backward pass, as one token tree.
pub(super) type MicroBatch<'a> = Vec<&'a (Trace, f64)>;

/// The number of tokens that have a loss.
pub(super) fn count_decisions(batch: &[GroupBatch]) -> usize {
    batch.iter().flatten().map(|(trace, _)| trace.decisions.len()).sum()
}

/// What the loss of a micro-batch has to know about its whole batch.
#[derive(Debug, Clone, Copy)]
pub(super) struct BatchSize {
    /// The number of tokens that have a loss.
    pub decisions: usize,
    /// The mean number of sampled tokens in a move or a note that has any.
    pub mean_length: f64,
}

impl BatchSize {
    pub fn of(batch: &[GroupBatch]) -> Self {
        let lengths = batch.iter().flatten().map(|(trace, _)| sampled_tokens(trace) as f64);
        let lengths: Moments = lengths.filter(|&length| length > 0.0).collect();
        Self { decisions: count_decisions(batch), mean_length: lengths.mean() }
    }
}

fn sampled_tokens(trace: &Trace) -> usize {
    trace.decisions.iter().filter(|it| !matches!(it.label, Some(Label::Target(_)))).count()
}

/// One token of a micro-batch that has a loss.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sample<'a> {
    pub decision: &'a Decision,
    /// The advantage of its trace.
    pub advantage: f64,
    /// The node of the token tree after which it was decided.
    pub node: Node,
    /// The index of its trace in the micro-batch.
    pub sequence: usize,
    /// The number of sampled tokens in its trace, as a multiple of the batch's mean.
    pub relative_length: f64,
}

/// The token tree of a micro-batch from a batch of this `size`, and its samples.
pub(super) fn tree_and_samples<'a>(
    micro_batch: &MicroBatch<'a>,
    size: BatchSize,
) -> (TokenTree, Vec<Sample<'a>>) {
    let (mut tree, mut samples) = (TokenTree::default(), Vec::new());
    for (sequence, &(trace, advantage)) in micro_batch.iter().enumerate() {
        let Some(last) = trace.decisions.last() else { continue };
        let path = tree.insert(&trace.tokens[..=last.after]);
        let relative_length = sampled_tokens(trace) as f64 / size.mean_length;
        samples.extend(trace.decisions.iter().map(|decision| Sample {
            decision,
            advantage: *advantage,
            node: path[decision.after],
            sequence,
            relative_length,
        }));
    }
    (tree, samples)
}

/// Divides `batch` into micro-batches of `groups` whole groups each.
pub(super) fn split_by_groups(batch: &[GroupBatch], groups: usize) -> Vec<MicroBatch<'_>> {
    batch.chunks(groups).map(|chunk| chunk.iter().flatten().collect()).collect()
}

/// Divides `batch` into the fewest micro-batches of at most `max_tokens` distinct tokens. They are
/// as even as can be, so that no thread waits long for another. A longer trace has a micro-batch to
/// itself.
pub(super) fn split_by_tokens(batch: &[GroupBatch], max_tokens: usize) -> Vec<MicroBatch<'_>> {
    let mut traces: Vec<_> = batch.iter().flatten().collect();
    // In sorted order, a trace shares its longest prefix with the trace before it.
    traces.sort_by_key(|(trace, _)| &trace.tokens);
    let fewest = fill_in_order(&traces, max_tokens).len();
    let limits = Vec::from_iter(0..max_tokens);
    let lowest = limits.partition_point(|&limit| fill_in_order(&traces, limit).len() > fewest);
    fill_in_order(&traces, lowest)
}

/// Adds each trace to the last micro-batch, or begins a new one if that would pass `max_tokens`.
fn fill_in_order<'a>(traces: &[&'a (Trace, f64)], max_tokens: usize) -> Vec<MicroBatch<'a>> {
    let (mut micro_batches, mut size, mut previous) = (Vec::<MicroBatch>::new(), 0, &[][..]);
    for &step in traces {
        let tokens = &step.0.tokens;
        size += tokens.len() - tokens.iter().zip(previous).take_while(|(a, b)| a == b).count();
        match micro_batches.last_mut().filter(|_| size <= max_tokens) {
            Some(micro_batch) => micro_batch.push(step),
            None => {
                micro_batches.push(vec![step]);
                size = tokens.len();
            }
        }
        previous = tokens;
    }
    micro_batches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_prefix_counts_once_towards_a_micro_batch() {
        let step = |tokens: &[u32]| (Trace { tokens: tokens.to_vec(), decisions: vec![] }, 0.0);
        let batch = [vec![step(&[1, 2, 3]), step(&[7; 6])], vec![step(&[1, 2, 4])]];
        let sizes = |limit| Vec::from_iter(split_by_tokens(&batch, limit).iter().map(Vec::len));
        assert_eq!([3, 4, 10].map(sizes), [vec![1, 1, 1], vec![2, 1], vec![3]]);
    }

    #[test]
    fn micro_batches_are_even_and_no_more_than_the_limit_needs() {
        let step = |token| (Trace { tokens: vec![token; 10], decisions: vec![] }, 0.0);
        let batch = [Vec::from_iter((0..12).map(step))];
        let sizes = |limit| Vec::from_iter(split_by_tokens(&batch, limit).iter().map(Vec::len));
        assert_eq!([120, 119, 59].map(sizes), [vec![12], vec![6, 6], vec![4, 4, 4]]);
    }
}
