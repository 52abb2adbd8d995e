//! The decode loop: many sequences share a KV cache, and each forward pass advances them all.

use mage_core::{Answer, Question, Seed};
use mage_model::{Model, Node, Session, Token, sampling::draw};

use crate::{GenerationRequest, PromptFormat, Result};

/// Asks the model a series of questions, each of which may depend on the answers before it.
pub(crate) trait QuestionSource {
    /// The next question, or none if the series is over.
    fn next_question(&mut self) -> Option<Question>;

    /// Takes the answer to the last question, with the finished request that produced it.
    fn take_answer(&mut self, answer: Answer, request: GenerationRequest) -> Result<()>;
}

/// Answers every question of every source.
///
/// Answered questions leave dead branches in the KV cache. When it holds more than `cache_limit`
/// tokens, it is rebuilt from the requests that are still open.
pub(crate) async fn answer_all<S: QuestionSource>(
    model: &Model,
    sources: &mut [S],
    cache_limit: usize,
) -> Result<()> {
    let ask = |source: &mut S, session: &mut Session| {
        source.next_question().map(|it| GenerationRequest::new(model, session, &it)).transpose()
    };
    let mut session = Session::new(&model.decoder);
    let (mut open, mut logits, mut limit) = (Vec::new(), Vec::new(), cache_limit);
    for source in sources {
        open.extend(ask(source, &mut session)?.map(|request| (source, request)));
    }
    while !open.is_empty() {
        if session.tree().size() > limit {
            session = Session::new(&model.decoder);
            open.iter_mut().for_each(|(_, request)| request.insert_into(&mut session));
            limit = cache_limit.max(2 * session.tree().size());
        }
        let answers = decode_step(
            model,
            &mut session,
            &mut logits,
            &mut open,
            |(_, request)| request.wanted(),
            |(_, request), session, rows| request.sample(model, session, rows),
        )
        .await?;
        for ((source, request), answer) in std::mem::take(&mut open).into_iter().zip(answers) {
            let next = match answer {
                None => Some(request),
                Some(answer) => {
                    source.take_answer(answer, request)?;
                    ask(source, &mut session)?
                }
            };
            open.extend(next.map(|request| (source, request)));
        }
    }
    Ok(())
}

/// Samples `length` more tokens after each of `first_tokens`, with no prompt and no stop token.
/// This is the work that the benchmarks time. The result has every sequence's first new token, then
/// every sequence's second, and so on.
pub async fn decode(
    model: &Model,
    first_tokens: &[Token],
    length: usize,
    temperature: f64,
) -> Result<Vec<Token>> {
    let (mut session, mut rng) = (Session::new(&model.decoder), Seed(0).rng());
    let mut ends: Vec<_> = first_tokens.iter().map(|&it| session.tree().child(None, it)).collect();
    let (mut logits, mut tokens) = (Vec::new(), Vec::with_capacity(first_tokens.len() * length));
    let mut sample = |end: &mut Node, session: &mut Session, row: &mut [f32]| {
        let (token, _) = draw(&mut row[..model.tokenizer.size()], temperature, &mut rng);
        *end = session.tree().child(Some(*end), token);
        Ok(token)
    };
    for _ in 0..length {
        let wanted = std::slice::from_ref;
        let step = decode_step(model, &mut session, &mut logits, &mut ends, wanted, &mut sample);
        tokens.extend(step.await?);
    }
    Ok(tokens)
}

/// Runs one forward pass for the nodes that the sequences want, and lets each sequence sample from
/// its own rows of logits. `logits` is a buffer that the steps reuse.
async fn decode_step<S, T>(
    model: &Model,
    session: &mut Session,
    logits: &mut Vec<f32>,
    sequences: &mut [S],
    wanted: impl Fn(&S) -> &[Node],
    mut sample: impl FnMut(&mut S, &mut Session, &mut [f32]) -> Result<T>,
) -> Result<Vec<T>> {
    let nodes: Vec<Node> = sequences.iter().flat_map(&wanted).copied().collect();
    session.write_logits(&nodes, logits).await?;
    let (mut rest, vocab_size) = (&mut logits[..], model.decoder.config().vocab_size);
    let advance = |sequence: &mut S| {
        let rows = rest.split_off_mut(..wanted(sequence).len() * vocab_size);
        sample(sequence, session, rows.expect("each node has its row"))
    };
    sequences.iter_mut().map(advance).collect()
}

/// How many meta-episodes are decoded together. A CPU is fastest when their keys and values stay in
/// its cache, and a GPU when its passes are few and large.
pub(crate) fn decode_batch_size(model: &Model) -> usize {
    match (PromptFormat::of(&model.tokenizer), model.decoder.is_on_cpu()) {
        (PromptFormat::Chat(_), true) => 8,
        (PromptFormat::Chat(_), false) | (PromptFormat::Pocket, true) => 32,
        (PromptFormat::Pocket, false) => 1024,
    }
}

/// The tokens in a chat model's KV cache. The cache grows larger only if the prompts alone need
/// more.
pub(crate) fn kv_cache_tokens(on_cpu: bool) -> usize {
    if on_cpu { 1 << 13 } else { 1 << 16 }
}
