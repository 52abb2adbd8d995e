//! The odds of an answer that has been given, token by token.

use mage_core::{Answer, Examination, InputError, Question, TokenProbability};
use mage_model::{
    Model, Session, Token,
    sampling::{softmax, truncate},
};

use super::{GenerationRequest, Kind};
use crate::Result;

/// The other tokens that are named, and the least chance that one of them has.
const OTHERS: (usize, f64) = (3, 0.005);

fn token_probability(
    model: &Model,
    token: Token,
    mut probabilities: Vec<(Token, f64)>,
) -> Result<TokenProbability> {
    let chance =
        probabilities.iter().find(|(other, _)| *other == token).map_or(0.0, |(_, chance)| *chance);
    probabilities.retain(|&(other, chance)| other != token && chance >= OTHERS.1);
    probabilities.sort_by(|a, b| b.1.total_cmp(&a.1));
    let spell = |&(token, chance): &(Token, f64)| Ok((model.tokenizer.spell(token)?, chance));
    let others = probabilities.iter().take(OTHERS.0).map(spell).collect::<Result<_>>()?;
    Ok(TokenProbability { text: model.tokenizer.spell(token)?, chance, others })
}

/// A thought is not kept with its move, so it is sampled again, and counts as part of the prompt.
pub async fn examine(model: &Model, question: &Question, answer: &Answer) -> Result<Examination> {
    let mut session = Session::new(&model.decoder);
    let mut asking = GenerationRequest::new(model, &mut session, question)?;
    while matches!(&asking.kind, Kind::Text(text) if text.then.is_some()) {
        asking.advance(model, &mut session).await?;
    }
    let (mut tokens, mut rows) = (asking.trace.tokens.clone(), Vec::new());
    let prompt = tokens.iter().map(|&token| model.tokenizer.spell(token));
    let prompt = prompt.collect::<mage_model::Result<_>>()?;
    match (&asking.kind, answer) {
        (Kind::Move(moves), &Answer::Move { action, .. }) if action < moves.each.len() => {
            let each = moves.each.clone();
            let Some(Answer::Move { probabilities, .. }) =
                asking.advance(model, &mut session).await?
            else {
                unreachable!("a move takes one pass");
            };
            // A token's chance is its share of the moves that are still open.
            for (depth, &token) in each[action].iter().enumerate() {
                let open = each
                    .iter()
                    .zip(&probabilities)
                    .filter(|(other, _)| other.starts_with(&each[action][..depth]));
                let (all, mut probabilities) = (
                    open.clone().map(|(_, chance)| chance).sum::<f64>(),
                    std::collections::BTreeMap::new(),
                );
                for (other, chance) in open {
                    *probabilities.entry(other[depth]).or_default() +=
                        chance / all.max(f64::MIN_POSITIVE);
                }
                rows.push(token_probability(model, token, probabilities.into_iter().collect())?);
            }
        }
        (Kind::Text(text), Answer::Reflection(said)) => {
            let (config, manner) = (model.decoder.config(), model.tokenizer.manner());
            let mut said = model.tokenizer.encode([if manner.is_some() {
                said.clone()
            } else {
                format!(" {said}")
            }])?;
            said.push(config.eos_token_id);
            said.truncate(text.most_tokens);
            tokens.extend(&said[..said.len() - 1]);
            let nodes = session.tree().insert(&tokens);
            let logits = session.logits(&nodes[text.start - 1..]).await?;
            for (row, token) in logits.chunks(config.vocab_size).zip(said) {
                let mut probabilities =
                    softmax(&row[..model.tokenizer.size()], model.settings.temperature);
                manner
                    .iter()
                    .for_each(|manner| truncate(&mut probabilities, manner.top_k, manner.top_p));
                rows.push(token_probability(model, token, (0..).zip(probabilities).collect())?);
            }
        }
        // A player who cannot type takes the stock query, and no token is sampled.
        (Kind::Text(_), Answer::Move { .. }) => {}
        _ => return Err(InputError("that is no answer to the question".into()).into()),
    }
    Ok(Examination { prompt, answer: rows })
}
