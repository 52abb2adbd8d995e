//! A model behind an OpenAI-compatible server, in the agent's seat.

mod client;

use std::time::Duration;

use anyhow::Result;
use mage_core::{Answer, Dialogue, Game, InputError, Question, Reply};
use mage_learn::RemotePolicy;
use mage_model::{GenerationConfig, Message};
use rayon::prelude::*;
use serde_json::{Value, json};

use self::client::Client;
pub use self::client::Counts;
use crate::models::ModelArgs;

/// An illegal answer is pointed out, and the move asked for again, up to this many times in all.
const ASKINGS: usize = 3;
/// Room for a move, and for the JSON around it.
const MOVE_TOKENS: usize = 64;

#[derive(clap::Args)]
pub struct Args {
    /// An OpenAI-compatible server, like http://127.0.0.1:8080/v1. --model is then the name that it
    /// knows the model by, and OPENAI_API_KEY holds its key, if it wants one
    #[arg(long, value_name = "URL", requires = "model", conflicts_with = "device")]
    endpoint: Option<String>,
    /// The time that the endpoint has for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 60, requires = "endpoint", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Requests to the endpoint at a time
    #[arg(long, default_value_t = 4, requires = "endpoint", value_parser = clap::value_parser!(u8).range(1..))]
    parallel: u8,
}

pub struct Endpoint {
    client: Client,
    name: String,
    rules: String,
    pub temperature: f64,
    thought_tokens: usize,
    threads: rayon::ThreadPool,
}

impl Args {
    pub fn open(&self, model: &ModelArgs, game: &dyn Game) -> Result<Option<Endpoint>> {
        let Some(url) = &self.endpoint else { return Ok(None) };
        Ok(Some(Endpoint {
            client: Client::new(url, Duration::from_secs(self.timeout.into()))?,
            name: model.name(),
            rules: game.rules(),
            temperature: model.temperature()?.unwrap_or(1.0),
            thought_tokens: model.thought_tokens.map_or(0, usize::from),
            threads: rayon::ThreadPoolBuilder::new().num_threads(self.parallel.into()).build()?,
        }))
    }
}

/// What follows the thinking that some models put first.
fn after_thinking(text: &str) -> &str {
    text.rsplit("</think>").next().unwrap_or(text).trim()
}

/// The answer has to be the move and nothing else, on its last line or as JSON's `move`. Searching
/// the text would find "I bet" in "I bet no more".
fn read_move(answer: &str, moves: &[String]) -> Option<usize> {
    fn bare(text: &str) -> String {
        text.trim_matches(|sign: char| sign.is_whitespace() || "\"'`*.>".contains(sign))
            .to_lowercase()
    }
    let answer = after_thinking(answer);
    let json: Value = serde_json::from_str(answer).unwrap_or_default();
    let said = json["move"].as_str().or(answer.lines().last())?;
    moves.iter().position(|it| it == said).or_else(|| {
        let said = bare(said);
        let said = bare(said.strip_prefix(&Dialogue::MOVE.to_lowercase()).unwrap_or(&said));
        moves.iter().position(|it| bare(it) == said)
    })
}

impl Endpoint {
    pub fn counts(&self) -> Counts {
        self.client.counts().clone()
    }

    fn answer_one(&self, question: &Question) -> Result<Answer, InputError> {
        let Dialogue { message, reply, .. } =
            Dialogue::new(question, usize::MAX, self.thought_tokens > 0);
        let mut messages =
            vec![Message::new("system", &self.rules), Message::new("user", &message)];
        let request = |messages: &[Message], most_tokens: usize| {
            json!({
                "model": self.name,
                "messages": messages,
                "temperature": self.temperature,
                "max_tokens": most_tokens,
                "seed": question.seed.0 >> 33,
            })
        };
        let Reply::Move(moves) = reply else {
            let text = self
                .client
                .complete(request(&messages, GenerationConfig::default().reflection_tokens))?;
            let ends: &[char] = if reply == Reply::Typed { &['\n', ']'] } else { &[] };
            let text = after_thinking(&text).split(ends).next().unwrap_or_default();
            return Ok(Answer::Reflection(text.to_owned()));
        };
        let chosen = |action| {
            let probabilities = (0..moves.len()).map(|index| f64::from(index == action)).collect();
            Ok(Answer::Move { action, probabilities })
        };
        if moves.len() == 1 {
            return chosen(0);
        }
        for _ in 0..ASKINGS {
            let mut request = request(&messages, self.thought_tokens + MOVE_TOKENS);
            request["response_format"] = self.format(&moves);
            let text = self.client.complete(request)?;
            if let Some(action) = read_move(&text, &moves) {
                return chosen(action);
            }
            self.client.counts().illegal_answers += 1;
            let again =
                format!("That is not a legal move. Answer with one of: {}", moves.join(" | "));
            messages.extend([Message::new("assistant", &text), Message::new("user", &again)]);
        }
        self.client.counts().random_moves += 1;
        Ok(Answer::Move {
            action: question.seed.rng().below(moves.len()),
            probabilities: Vec::new(),
        })
    }

    /// A server that heeds this can only give a legal move. Keys are sent in the order of the
    /// alphabet, so the analysis comes first.
    fn format(&self, moves: &[String]) -> Value {
        let mut properties = json!({ "move": { "type": "string", "enum": moves } });
        let mut required = vec!["move"];
        if self.thought_tokens > 0 {
            properties["analysis"] =
                json!({ "type": "string", "maxLength": 3 * self.thought_tokens });
            required.insert(0, "analysis");
        }
        let schema = json!({
            "type": "object", "properties": properties, "required": required, "additionalProperties": false,
        });
        json!({ "type": "json_schema", "json_schema": { "name": "move", "strict": true, "schema": schema } })
    }
}

impl RemotePolicy for Endpoint {
    fn answer(&self, questions: &[Question]) -> Result<Vec<Answer>, InputError> {
        self.threads.install(|| questions.par_iter().map(|it| self.answer_one(it)).collect())
    }
}

#[test]
fn a_move_is_read_only_where_it_stands_alone() {
    let moves = ["I check.", "I bet."].map(String::from);
    for (answer, expected) in [
        ("I bet.", Some(1)),
        (r#" {"analysis": "I bet.", "move": "I check."}"#, Some(0)),
        ("Thought: I check.\r\n**Move:** i bet\n\n", Some(1)),
        ("<think>\nI bet.\n</think>\n\"I check\"", Some(0)),
        ("I bet no more.", None),
        ("I bet.\nOr not.", None),
        (r#"{"move": "I fold."}"#, None),
        ("", None),
    ] {
        assert_eq!(read_move(answer, &moves), expected, "{answer}");
    }
}
