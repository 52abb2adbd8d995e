//! The decoding that the benchmarks time, natively and in the browser.

use mage_core::Seed;
use mage_model::{Model, Session, Token, sampling::draw};

use crate::Result;

/// Continues each of `firsts` by `length` tokens, a step at a time through the KV cache. It gives them
/// step after step.
pub async fn decode(
    model: &Model,
    firsts: &[Token],
    length: usize,
    temperature: f64,
) -> Result<Vec<Token>> {
    let (mut session, mut rng) = (Session::new(&model.decoder), Seed(0).rng());
    let mut ends: Vec<_> = firsts.iter().map(|&token| session.tree().child(None, token)).collect();
    let (mut logits, mut tokens) = (Vec::new(), Vec::with_capacity(firsts.len() * length));
    for _ in 0..length {
        session.write_logits(&ends, &mut logits).await?;
        for (end, row) in ends.iter_mut().zip(logits.chunks_mut(model.decoder.config().vocab_size))
        {
            let (token, _) = draw(&mut row[..model.tokenizer.size()], temperature, &mut rng);
            *end = session.tree().child(Some(*end), token);
            tokens.push(token);
        }
    }
    Ok(tokens)
}
