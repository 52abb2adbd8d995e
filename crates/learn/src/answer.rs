//! How the model answers one question. The trainer, the evaluator and the page all go through here.

use mage_core::{Answer, Dice, Question};
use mage_model::{
    Model, Node, Session, Token,
    sampling::{Fork, softmax},
};
use serde::{Deserialize, Serialize};

use crate::Result;

/// A reflection that has not ended by then is cut off.
pub(crate) const LONGEST_REFLECTION: usize = 48;

/// A token that was sampled.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Decision {
    /// The index of the token after which it was sampled.
    pub after: usize,
    pub token: Token,
    /// What it was chosen among, in a move. A reflection may use any token.
    pub options: Option<Vec<Token>>,
    pub probability: f64,
    /// In the warm start, what the tutor says here in further draws. They share the target with `token`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redraws: Vec<Token>,
}

impl Decision {
    /// One that was free to be any token.
    pub fn free(after: usize, token: Token, probability: f64) -> Self {
        Self { after, token, options: None, probability, redraws: Vec::new() }
    }
}

/// A prompt with its answer, as training needs it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    pub tokens: Vec<Token>,
    pub decisions: Vec<Decision>,
}

enum Kind {
    Move { moves: Vec<Vec<Token>>, forks: Vec<Fork> },
    Reflection { prompt_length: usize },
}

/// A question on its way to an answer. Many can share a session and a forward pass.
pub struct Asking {
    kind: Kind,
    dice: Dice,
    /// The nodes whose logits are needed next.
    wanted: Vec<Node>,
    pub(crate) trace: Trace,
}

impl Asking {
    pub fn new(model: &Model, session: &mut Session, question: &Question) -> Result<Self> {
        let tree = session.tree();
        let (kind, tokens, wanted);
        if let Some(legal) = &question.legal {
            let moves = legal.iter().map(|text| model.tokenizer.encode([text]));
            let moves = moves.collect::<mage_model::Result<Vec<_>>>()?;
            tokens =
                model.encode(&question.prompt, moves.iter().map(Vec::len).max().unwrap_or(0))?;
            let forks = Fork::among(&moves);
            let end = tree.insert(&tokens)[tokens.len() - 1];
            let reach =
                |fork: &Fork| fork.prefix.iter().fold(end, |at, &t| tree.child(Some(at), t));
            wanted = forks.iter().map(reach).collect();
            kind = Kind::Move { moves, forks };
        } else {
            tokens = model.encode(&question.prompt, LONGEST_REFLECTION)?;
            wanted = vec![tree.insert(&tokens)[tokens.len() - 1]];
            kind = Kind::Reflection { prompt_length: tokens.len() };
        }
        let trace = Trace { tokens, decisions: Vec::new() };
        Ok(Self { kind, dice: question.seed.dice(), wanted, trace })
    }

    /// One forward pass, which gives a move or one more token of a reflection.
    pub async fn advance(
        &mut self,
        model: &Model,
        session: &mut Session,
    ) -> Result<Option<Answer>> {
        let logits = session.logits(&self.wanted).await?;
        self.feed(model, session, &logits)
    }

    /// The same for many, in one pass.
    pub(crate) async fn advance_all(
        model: &Model,
        session: &mut Session,
        askings: impl Iterator<Item = &mut Self>,
    ) -> Result<Vec<Option<Answer>>> {
        let askings: Vec<_> = askings.collect();
        let nodes: Vec<_> = askings.iter().flat_map(|asking| &asking.wanted).copied().collect();
        let logits = session.logits(&nodes).await?;
        let mut rest = &logits[..];
        let feed = |asking: &mut Self| {
            let rows;
            (rows, rest) = rest.split_at(asking.wanted.len() * model.decoder.config().vocab_size);
            asking.feed(model, session, rows)
        };
        askings.into_iter().map(feed).collect()
    }

    /// The reflection so far.
    pub fn written(&self, model: &Model) -> Result<String> {
        match self.kind {
            Kind::Move { .. } => Ok(String::new()),
            Kind::Reflection { prompt_length } => {
                Ok(model.tokenizer.decode(&self.trace.tokens[prompt_length..])?)
            }
        }
    }

    /// Takes a row of logits for each wanted node.
    fn feed(
        &mut self,
        model: &Model,
        session: &mut Session,
        logits: &[f32],
    ) -> Result<Option<Answer>> {
        let (config, temperature) = (model.decoder.config(), model.settings.temperature);
        let end = self.trace.tokens.len() - 1;
        match &self.kind {
            Kind::Move { moves, forks } => {
                let rows = forks.iter().zip(logits.chunks_exact(config.vocab_size));
                let odds: Vec<_> =
                    rows.map(|(fork, row)| (fork, fork.odds(row, temperature))).collect();
                let path = |tokens| {
                    odds.iter().filter_map(move |(fork, odds)| {
                        fork.taken_by(tokens).map(|option| (fork, option, odds[option]))
                    })
                };
                let probabilities: Vec<f64> =
                    moves.iter().map(|tokens| path(tokens).map(|(.., p)| p).product()).collect();
                let action = self.dice.weighted(&probabilities);
                let decision = |(fork, option, probability): (&&Fork, usize, f64)| Decision {
                    after: end + fork.prefix.len(),
                    token: fork.options[option],
                    options: Some(fork.options.clone()),
                    probability,
                    redraws: Vec::new(),
                };
                self.trace.decisions.extend(path(&moves[action]).map(decision));
                self.trace.tokens.extend(&moves[action]);
                Ok(Some(Answer::Move { action, probabilities }))
            }
            Kind::Reflection { .. } => {
                let odds = softmax(&logits[..model.tokenizer.size()], temperature);
                let index = self.dice.weighted(&odds);
                let (token, probability) = (index as Token, odds[index]);
                self.trace.decisions.push(Decision::free(end, token, probability));
                if token != config.eos_token_id {
                    self.trace.tokens.push(token);
                    if self.trace.decisions.len() < LONGEST_REFLECTION {
                        self.wanted = vec![session.tree().child(Some(self.wanted[0]), token)];
                        return Ok(None);
                    }
                }
                Ok(Some(Answer::Reflection(self.written(model)?)))
            }
        }
    }
}
