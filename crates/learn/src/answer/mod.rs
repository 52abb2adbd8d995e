//! How the model answers one question. The trainer, the evaluator and the page all go through here.

mod examine;
mod trace;

pub use examine::examine;
use mage_core::{Answer, Dialogue, Question, Reply, Rng};
use mage_model::{
    GenerationConfig, Model, Node, Session, Token,
    sampling::{Fork, draw, softmax, truncate},
};
#[cfg(feature = "train")]
pub(crate) use trace::Label;
pub(crate) use trace::{Decision, Trace};

use crate::{
    Result,
    prompt::{EncodedPrompt, PromptFormat, max_free_text_tokens},
};

/// A chat model's typed move that has not ended after this many tokens is cut off.
const LONGEST_QUERY: usize = 32;

/// The legal moves' tokens.
struct Moves {
    each: Vec<Vec<Token>>,
    forks: Vec<Fork>,
}

impl Moves {
    fn new(each: Vec<Vec<Token>>) -> Self {
        Self { forks: Fork::among(&each), each }
    }

    fn longest(&self) -> usize {
        self.each.iter().map(Vec::len).max().unwrap_or(0)
    }
}

/// Free text: a reflection, a typed move, or the thought before a move.
struct Text {
    /// The index of its first token.
    start: usize,
    most_tokens: usize,
    /// A token that holds one of these ends it.
    stops: &'static [char],
    /// After a thought: the tokens that lead on to the move, and the moves.
    then: Option<(Vec<Token>, Moves)>,
}

enum Kind {
    Move(Moves),
    Text(Text),
}

impl Kind {
    /// With the tokens of the prompt.
    fn of_pocket_model(model: &Model, question: &Question) -> Result<(Self, EncodedPrompt)> {
        let Some(legal) = &question.legal else {
            let context = model.decoder.config().max_position_embeddings;
            let most_tokens = max_free_text_tokens(&model.tokenizer, context);
            let prompt = EncodedPrompt::plain(model, &question.prompt, most_tokens)?;
            let text = Text { start: prompt.tokens.len(), most_tokens, stops: &[], then: None };
            return Ok((Self::Text(text), prompt));
        };
        let each = legal.iter().map(|text| model.tokenizer.encode([text]));
        let moves = Moves::new(each.collect::<mage_model::Result<_>>()?);
        let prompt = EncodedPrompt::plain(model, &question.prompt, moves.longest())?;
        Ok((Self::Move(moves), prompt))
    }

    fn of_chat_model(
        model: &Model,
        manner: &GenerationConfig,
        question: &Question,
    ) -> Result<(Self, EncodedPrompt)> {
        let encode = |text: &str| model.tokenizer.encode([text]);
        let text = |opening: Vec<Token>, most_tokens, stops, then: Option<(Vec<Token>, Moves)>| {
            let after = then.as_ref().map_or(0, |(lead, moves)| lead.len() + moves.longest());
            let mut prompt =
                EncodedPrompt::chat(model, manner, question, opening.len() + most_tokens + after)?;
            prompt.tokens.extend(opening);
            Ok((Self::Text(Text { start: prompt.tokens.len(), most_tokens, stops, then }), prompt))
        };
        // The end of the turn parts a move from a longer one that begins like it.
        let moves = |lead: &str, texts: Vec<String>| {
            let end = [model.decoder.config().eos_token_id];
            let each =
                texts.iter().map(|it| Ok([&encode(&format!("{lead}{it}"))?[..], &end].concat()));
            each.collect::<Result<_>>().map(Moves::new)
        };
        match Dialogue::new(question, 0, false).reply {
            Reply::Move(texts) if manner.thought_tokens > 0 => {
                let then = (encode(&format!("\n{}", Dialogue::MOVE))?, moves(" ", texts)?);
                text(encode(Dialogue::THOUGHT)?, manner.thought_tokens, &['\n'], Some(then))
            }
            Reply::Move(texts) => {
                let moves = moves("", texts)?;
                let prompt = EncodedPrompt::chat(model, manner, question, moves.longest())?;
                Ok((Self::Move(moves), prompt))
            }
            Reply::Typed => text(Vec::new(), LONGEST_QUERY, &['\n', ']'], None),
            _ => text(Vec::new(), manner.reflection_tokens, &[], None),
        }
    }
}

/// A question on its way to an answer. Many can share a session and a forward pass.
pub struct GenerationRequest {
    kind: Kind,
    rng: Rng,
    /// The nodes whose logits are needed next.
    wanted: Vec<Node>,
    pub(crate) trace: Trace,
    is_truncated: bool,
}

impl GenerationRequest {
    pub fn new(model: &Model, session: &mut Session, question: &Question) -> Result<Self> {
        let (kind, EncodedPrompt { tokens, is_truncated }) =
            match PromptFormat::of(&model.tokenizer) {
                PromptFormat::Chat(manner) => Kind::of_chat_model(model, manner, question)?,
                PromptFormat::Pocket => Kind::of_pocket_model(model, question)?,
            };
        let trace = Trace { tokens, decisions: Vec::new() };
        let mut asking =
            Self { kind, rng: question.seed.rng(), wanted: Vec::new(), trace, is_truncated };
        asking.join(session);
        Ok(asking)
    }

    /// Whether the oldest of the memory was left out, as [`truncation_rule`](crate::truncation_rule) says.
    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    /// Puts its tokens so far into `session`, in which it then goes on.
    pub(crate) fn join(&mut self, session: &mut Session) {
        let (tree, tokens) = (session.tree(), &self.trace.tokens);
        let end = tree.insert(tokens)[tokens.len() - 1];
        let reach = |fork: &Fork| fork.prefix.iter().fold(end, |at, &t| tree.child(Some(at), t));
        self.wanted = match &self.kind {
            Kind::Move(moves) => moves.forks.iter().map(reach).collect(),
            Kind::Text(_) => vec![end],
        };
    }

    /// One forward pass, which gives a move or one more token of free text.
    pub async fn advance(
        &mut self,
        model: &Model,
        session: &mut Session,
    ) -> Result<Option<Answer>> {
        let mut logits = session.logits(&self.wanted).await?;
        self.feed(model, session, &mut logits)
    }

    /// The same for many, in one pass. `logits` is room that one pass leaves for the next.
    pub(crate) async fn advance_all(
        model: &Model,
        session: &mut Session,
        askings: impl Iterator<Item = &mut Self>,
        logits: &mut Vec<f32>,
    ) -> Result<Vec<Option<Answer>>> {
        let askings: Vec<_> = askings.collect();
        let nodes: Vec<_> = askings.iter().flat_map(|asking| &asking.wanted).copied().collect();
        session.write_logits(&nodes, logits).await?;
        let mut rest = &mut logits[..];
        let feed = |asking: &mut Self| {
            let rows =
                rest.split_off_mut(..asking.wanted.len() * model.decoder.config().vocab_size);
            asking.feed(model, session, rows.expect("each node has its row"))
        };
        askings.into_iter().map(feed).collect()
    }

    /// The reflection, or the thought, so far.
    pub fn written(&self, model: &Model) -> Result<String> {
        match &self.kind {
            Kind::Move(_) => Ok(String::new()),
            Kind::Text(text) => Ok(model.tokenizer.decode(&self.trace.tokens[text.start..])?),
        }
    }

    /// Takes a row of logits for each wanted node.
    fn feed(
        &mut self,
        model: &Model,
        session: &mut Session,
        logits: &mut [f32],
    ) -> Result<Option<Answer>> {
        let (config, temperature) = (model.decoder.config(), model.settings.temperature);
        let end = self.trace.tokens.len() - 1;
        let manner = model.tokenizer.manner();
        let truncated = |mut probabilities: Vec<f64>| {
            manner
                .iter()
                .for_each(|manner| truncate(&mut probabilities, manner.top_k, manner.top_p));
            probabilities
        };
        match &mut self.kind {
            Kind::Move(Moves { each: moves, forks }) => {
                let rows = forks.iter().zip(logits.chunks_exact(config.vocab_size));
                let probabilities: Vec<_> = rows
                    .map(|(fork, row)| (fork, truncated(fork.probabilities(row, temperature))))
                    .collect();
                let path = |tokens| {
                    probabilities.iter().filter_map(move |(fork, probabilities)| {
                        fork.taken_by(tokens).map(|option| (fork, option, probabilities[option]))
                    })
                };
                let probabilities: Vec<f64> =
                    moves.iter().map(|tokens| path(tokens).map(|(.., p)| p).product()).collect();
                let action = self.rng.weighted(&probabilities);
                let decision = |(fork, option, probability): (&&Fork, usize, f64)| Decision {
                    options: Some(fork.options.clone()),
                    ..Decision::free(end + fork.prefix.len(), fork.options[option], probability)
                };
                self.trace.decisions.extend(path(&moves[action]).map(decision));
                self.trace.tokens.extend(&moves[action]);
                Ok(Some(Answer::Move { action, probabilities }))
            }
            Kind::Text(text) => {
                let row = &mut logits[..model.tokenizer.size()];
                let (token, probability) = if manner.is_some() {
                    let probabilities = truncated(softmax(row, temperature));
                    let index = self.rng.weighted(&probabilities);
                    (index as Token, probabilities[index])
                } else {
                    draw(row, temperature, &mut self.rng)
                };
                self.trace.decisions.push(Decision::free(end, token, probability));
                let is_end = token == config.eos_token_id
                    || manner.is_some()
                        && (model.tokenizer.is_special(token)
                            || model.tokenizer.decode(&[token])?.contains(text.stops));
                if !is_end {
                    self.trace.tokens.push(token);
                    if self.trace.decisions.len() < text.most_tokens {
                        self.wanted[0] = session.tree().child(Some(self.wanted[0]), token);
                        return Ok(None);
                    }
                }
                let Some((lead, moves)) = text.then.take() else {
                    return Ok(Some(Answer::Reflection(self.written(model)?)));
                };
                self.trace.tokens.extend(lead);
                self.kind = Kind::Move(moves);
                self.join(session);
                Ok(None)
            }
        }
    }
}
