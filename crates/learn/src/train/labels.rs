//! Keeps a model's language sound while MAGE changes its strategy. Each token of a note is labelled
//! with the tokens that would have kept the note true, and each move with those that its plan
//! allows. The labels never say which of those is best.

use mage_core::{
    MetaEpisode, MoveRecord,
    note::{Fallback, NoteGrammar, Part, Planned},
};
use mage_model::{Model, Token, Tokenizer};

use super::{
    batch::GroupBatch,
    groups::Group,
    recipe::MageSettings,
    targets::{next_tokens, prediction_traces},
};
use crate::{
    Result,
    trace::{Label, Trace},
    writes_generic_notes,
};

/// Adds the targets of the losses that are not in the paper: labels on the tokens of a model that
/// writes generic notes, and traces that predict the game's replies. `batch` holds the traces of
/// `groups`.
pub(super) fn add_auxiliary_targets(
    batch: &mut [GroupBatch],
    groups: &[Group],
    model: &Model,
    settings: &MageSettings,
) -> Result<()> {
    let is_labelled = writes_generic_notes(&model.tokenizer);
    for (traces, group) in batch.iter_mut().zip(groups) {
        if is_labelled {
            let mut rest = &mut traces[..];
            for rollout in group {
                let steps = rest.split_off_mut(..rollout.meta.steps());
                label(
                    &rollout.meta,
                    steps.expect("each step has its trace"),
                    &model.tokenizer,
                    settings,
                )?;
            }
        }
        for rollout in group {
            traces.extend(prediction_traces(
                model,
                &rollout.meta,
                settings.prediction.unwrap_or(0.0),
            )?);
        }
    }
    Ok(())
}

fn permitted_after(options: &[(Vec<Token>, f64)], prefix: &[Token]) -> Vec<Token> {
    next_tokens(options, prefix).into_iter().map(|(token, _)| token).collect()
}

/// The summed advantage of the moves that one rule of a plan decided, and their number.
#[derive(Debug, Clone, Copy, Default)]
struct RuleCredit {
    advantage: f64,
    moves: usize,
}

/// Labels the traces of one meta-episode. `steps` has a trace and an advantage for each move and
/// note.
fn label(
    meta: &MetaEpisode,
    steps: &mut [(Trace, f64)],
    tokenizer: &Tokenizer,
    settings: &MageSettings,
) -> Result<()> {
    // The episodes are taken last to first, since a note's rules are credited with the moves after
    // it.
    let (mut rest, mut credits) = (steps, Vec::<RuleCredit>::new());
    for (episode, record) in meta.records().iter().enumerate().rev() {
        let count = record.moves.len() + record.reflection.iter().len();
        let own = rest.split_off_mut(rest.len() - count..).expect("each step has its trace");
        let (moves, note) = own.split_at_mut(record.moves.len());
        if let Some((trace, _)) = note.first_mut().filter(|_| settings.truth_penalty() > 0.0) {
            label_note(trace, NoteGrammar::new(meta, episode), tokenizer, &credits, settings)?;
        }
        credits.clear();
        let contexts = record.moves.iter().zip(&meta.move_contexts()[episode]);
        for ((trace, advantage), (made, context)) in moves.iter_mut().zip(contexts) {
            if episode == 0 && meta.rules().episodes > 1 && settings.late_commitment() > 0.0 {
                label_first_move(trace);
            }
            let Some(planned) = &context.planned else { continue };
            if let Some(rule) = planned.rule.filter(|_| planned.permitted[made.action]) {
                credits.resize(credits.len().max(rule + 1), RuleCredit::default());
                credits[rule].advantage += *advantage;
                credits[rule].moves += 1;
            }
            if settings.plan_penalty() > 0.0 {
                label_move(trace, made, planned, tokenizer)?;
            }
        }
    }
    Ok(())
}

/// The first episode has no plan yet, so every legal token is permitted.
fn label_first_move(trace: &mut Trace) {
    for decision in &mut trace.decisions {
        let label = |tokens| Label::Permitted {
            tokens,
            explores: true,
            leaves_free: None,
            advantage: None,
        };
        decision.label = decision.options.clone().map(label);
    }
}

/// Permits the tokens of the moves that agree with the plan.
fn label_move(
    trace: &mut Trace,
    made: &MoveRecord,
    planned: &Planned,
    tokenizer: &Tokenizer,
) -> Result<()> {
    let agreeing = made.legal.iter().zip(&planned.permitted).filter(|(_, agrees)| **agrees);
    let options = agreeing.map(|(text, _)| Ok((tokenizer.encode([text])?, 1.0)));
    let options = options.collect::<Result<Vec<_>>>()?;
    let start = trace.tokens.len() - tokenizer.encode([&made.legal[made.action]])?.len();
    // After a token that breaks the plan, no other can keep it.
    trace.decisions.retain_mut(|decision| {
        let tokens = permitted_after(&options, &trace.tokens[start..decision.after + 1]);
        let is_possible = !tokens.is_empty();
        decision.label =
            Some(Label::Permitted { tokens, explores: false, leaves_free: None, advantage: None });
        is_possible
    });
    Ok(())
}

/// Permits the tokens that keep the note true and well formed. The tokens after the first wrong one
/// are dropped, since nothing says what would be right there.
fn label_note(
    trace: &mut Trace,
    mut grammar: NoteGrammar,
    tokenizer: &Tokenizer,
    credits: &[RuleCredit],
    settings: &MageSettings,
) -> Result<()> {
    let sampled: Vec<Token> = trace.decisions.iter().map(|decision| decision.token).collect();
    let (mut done, mut rules) = (0, 0);
    while done < sampled.len() {
        let (pieces, rest) = (grammar.continuations(), &sampled[done..]);
        let options = pieces.iter().map(|piece| Ok((tokenizer.encode([&piece.text])?, 1.0)));
        let mut options = options.collect::<Result<Vec<_>>>()?;
        options.extend(pieces.is_empty().then(|| (vec![Tokenizer::END], 1.0)));

        // If several pieces match the sampled tokens, the longest counts, and among equals the
        // first.
        let written = (0..pieces.len()).rev().filter(|&at| rest.starts_with(&options[at].0));
        let written = written.max_by_key(|&at| options[at].0.len());
        let part = written.map(|at| pieces[at].part);
        let RuleCredit { advantage, moves } = credits.get(rules).copied().unwrap_or_default();
        let advantage = match part.filter(|_| settings.rule_credit == Some(true)) {
            Some(Part::Condition(_)) => Some(advantage + settings.rule_bonus() * moves as f64),
            Some(Part::Consequence) => Some(advantage),
            _ => None,
        };
        let explores = part != Some(Part::Consequence);
        let decide = pieces.iter().position(|piece| piece.part == Part::Fallback(Fallback::Decide));
        for depth in 0..written.map_or(rest.len(), |at| options[at].0.len()) {
            let tokens = permitted_after(&options, &rest[..depth]);
            if tokens.is_empty() {
                break;
            }
            let leaves_free = decide.filter(|_| depth == 0).map(|at| options[at].0[0]);
            trace.decisions[done].label =
                Some(Label::Permitted { tokens, explores, leaves_free, advantage });
            done += 1;
        }
        let Some(at) = written else { break };
        grammar.advance(&pieces[at]);
        rules += usize::from(!explores);
    }
    trace.decisions.truncate(done);
    Ok(())
}
