//! Supervised targets, which both the warm start and MAGE's auxiliary losses use.

use mage_core::{MetaEpisode, Prompt};
use mage_model::{Model, Token};

use super::batch::GroupBatch;
use crate::{
    Result,
    prompt::EncodedPrompt,
    trace::{Decision, Label, Trace},
};

/// The distribution of the token that follows `prefix`, among weighted sequences.
pub(super) fn next_tokens(options: &[(Vec<Token>, f64)], prefix: &[Token]) -> Vec<(Token, f64)> {
    let next = |(tokens, weight): &(Vec<Token>, f64)| {
        Some((*tokens.strip_prefix(prefix)?.first()?, *weight))
    };
    let mut all: Vec<(Token, f64)> = options.iter().filter_map(next).collect();
    all.sort_by_key(|(token, _)| *token);
    let total: f64 = all.iter().map(|(_, weight)| weight).sum();
    let merged = |same: &[(Token, f64)]| (same[0].0, same.iter().map(|it| it.1 / total).sum());
    all.chunk_by(|one, other| one.0 == other.0).map(merged).collect()
}

/// A decision that is trained by cross-entropy towards the distribution `target`.
pub(super) fn supervised_decision(
    after: usize,
    token: Token,
    target: Vec<(Token, f64)>,
) -> Decision {
    Decision { label: Some(Label::Target(target)), ..Decision::unrestricted(after, token, 1.0) }
}

/// For each episode, a trace that predicts all of the text that the agent did not write, as
/// pretraining would. It teaches the model to read its opponent, or its world, from the notes.
/// There are no traces if `weight` is 0.
pub(super) fn prediction_traces(
    model: &Model,
    meta: &MetaEpisode,
    weight: f64,
) -> Result<GroupBatch> {
    let mut batch = GroupBatch::new();
    let episodes = meta.environments().iter().zip(meta.move_contexts()).enumerate();
    for (episode, (environment, moves)) in episodes.filter(|_| weight > 0.0) {
        let memory = meta.memory().iter().take(episode).map(|entry| entry.pieces()).collect();
        let prompt = Prompt { memory, episode: environment.text().to_vec() };
        let (tokens, mut decisions) = (EncodedPrompt::plain(model, &prompt, 0)?.tokens, Vec::new());
        let mut end = tokens.len();
        for (index, piece) in prompt.episode.iter().enumerate().rev() {
            let start = end - model.tokenizer.encode([piece])?.len();
            if moves.iter().all(|made| made.start != index) {
                let predict =
                    |at: usize| supervised_decision(at - 1, tokens[at], vec![(tokens[at], 1.0)]);
                decisions.extend((start..end).rev().map(predict));
            }
            end = start;
        }
        decisions.reverse();
        batch.push((Trace { tokens, decisions }, weight));
    }
    Ok(batch)
}
