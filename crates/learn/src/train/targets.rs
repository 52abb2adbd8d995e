//! Supervised targets, which both the warm start and MAGE's auxiliary losses use.

use mage_core::{MetaEpisode, MoveContext, Simultaneous};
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
/// In a simultaneous game the trace trains the agent's stated expectations instead. There are no
/// traces if `weight` is 0.
pub(super) fn prediction_traces(
    model: &Model,
    meta: &MetaEpisode,
    weight: f64,
) -> Result<GroupBatch> {
    let mut batch = GroupBatch::new();
    let episodes = meta.environments().iter().zip(meta.move_contexts()).enumerate();
    for (episode, (environment, moves)) in episodes.filter(|_| weight > 0.0) {
        let prompt = meta.prompt_of_episode(episode);
        let tokens = EncodedPrompt::plain(model, &prompt, 0)?.tokens;
        // The tokens of piece n of the episode are those from `bounds[n]` to `bounds[n + 1]`.
        let mut bounds = vec![tokens.len(); prompt.episode.len() + 1];
        for (index, piece) in prompt.episode.iter().enumerate().rev() {
            bounds[index] = bounds[index + 1] - model.tokenizer.encode([piece])?.len();
        }
        let expected = environment.simultaneous().map(|it| expectations(model, it, moves, &bounds));
        let decisions = expected.transpose()?.flatten().unwrap_or_else(|| {
            let replies =
                (0..prompt.episode.len()).filter(|&at| moves.iter().all(|it| it.start != at));
            let predict =
                |at: usize| supervised_decision(at - 1, tokens[at], vec![(tokens[at], 1.0)]);
            replies.flat_map(|index| bounds[index]..bounds[index + 1]).map(predict).collect()
        });
        batch.push((Trace { tokens, decisions }, weight));
    }
    Ok(batch)
}

/// For each round, a decision among the sentences that expect a move, whose target is the move that
/// came. It follows the same token as the agent's own move, so the policy can use what the model
/// has worked out there. There are none unless each sentence is one token.
fn expectations(
    model: &Model,
    episode: &dyn Simultaneous,
    moves: &[MoveContext],
    bounds: &[usize],
) -> Result<Option<Vec<Decision>>> {
    let sentences = episode.expectations();
    let options = model.tokenizer.encode(&sentences)?;
    let decision = |(made, revealed): (&MoveContext, usize)| {
        let (after, token) = (bounds[made.start] - 1, options[revealed]);
        let options = Some(options.clone());
        Decision { options, ..supervised_decision(after, token, vec![(token, 1.0)]) }
    };
    let decisions = || moves.iter().zip(episode.revealed_moves()).map(decision).collect();
    Ok((options.len() == sentences.len()).then(decisions))
}
