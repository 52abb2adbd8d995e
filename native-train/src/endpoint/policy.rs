//! Puts the agent's questions to an endpoint, and reads moves and notes from its answers.

use std::time::Duration;

use anyhow::Result;
use mage_core::{Answer, Dialogue, Game, InputError, Question, Reply};
use mage_learn::RemotePolicy;
use mage_model::{GenerationConfig, Message};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::client::{Client, EndpointCounts};
use crate::{error::bad_input, models::check_temperature};

/// How many times a move is asked for, while the answers are illegal, before it is drawn at random.
const MOVE_ATTEMPTS: usize = 3;
/// The most tokens in the answer for a move: enough for the move and the JSON around it.
const MOVE_TOKENS: usize = 64;

/// A model behind an OpenAI-compatible server. If the server needs a key, it is read from the
/// environment variable `OPENAI_API_KEY`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EndpointOptions {
    /// The server's address, like `http://127.0.0.1:8080/v1`.
    pub url: String,
    /// The name by which the server knows the model.
    pub model: String,
    /// The sampling temperature, from 0 to 10. The default is 1.
    pub temperature: f64,
    /// The most tokens that the model may think in before each move. The default is 0.
    pub thought_tokens: usize,
    /// The time that the server has for each answer. The default is a minute.
    pub timeout: Duration,
    /// The number of requests that are in flight at once. The default is 4.
    pub parallel: usize,
}

impl EndpointOptions {
    /// The default options for this server and model.
    pub fn new(url: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            model: model.into(),
            temperature: 1.0,
            thought_tokens: 0,
            timeout: Duration::from_secs(60),
            parallel: 4,
        }
    }
}

pub struct Endpoint {
    client: Client,
    name: String,
    rules: String,
    pub temperature: f64,
    thought_tokens: usize,
    threads: rayon::ThreadPool,
}

/// The text after the `<think>` block with which some models begin.
fn after_thinking(text: &str) -> &str {
    text.rsplit("</think>").next().unwrap_or(text).trim()
}

/// The index of the move that an answer gives. The move must stand alone, on the answer's last line or
/// as the `move` of a JSON object, because a search of the text would find "I bet" in "I bet no more".
fn read_move(answer: &str, moves: &[String]) -> Option<usize> {
    fn normalize(text: &str) -> String {
        text.trim_matches(|c: char| c.is_whitespace() || "\"'`*.>".contains(c)).to_lowercase()
    }
    let answer = after_thinking(answer);
    let json: Value = serde_json::from_str(answer).unwrap_or_default();
    let said = json["move"].as_str().or(answer.lines().last())?;
    moves.iter().position(|it| it == said).or_else(|| {
        let said = normalize(said);
        let said = normalize(said.strip_prefix(&Dialogue::MOVE.to_lowercase()).unwrap_or(&said));
        moves.iter().position(|it| normalize(it) == said)
    })
}

impl Endpoint {
    pub fn new(game: &dyn Game, options: &EndpointOptions) -> Result<Self> {
        if options.parallel == 0 {
            return Err(bad_input("--parallel must be at least 1"));
        }
        Ok(Self {
            client: Client::new(&options.url, options.timeout)?,
            name: options.model.clone(),
            rules: game.rules(),
            temperature: check_temperature(options.temperature)?,
            thought_tokens: options.thought_tokens,
            threads: rayon::ThreadPoolBuilder::new().num_threads(options.parallel).build()?,
        })
    }

    pub fn counts(&self) -> EndpointCounts {
        self.client.counts().clone()
    }

    fn answer_one(&self, question: &Question) -> Result<Answer, InputError> {
        let Dialogue { message, reply, .. } =
            Dialogue::new(question, usize::MAX, self.thought_tokens > 0);
        let mut messages =
            vec![Message::new("system", &self.rules), Message::new("user", &message)];
        let request = |messages: &[Message], max_tokens: usize| {
            json!({
                "model": self.name,
                "messages": messages,
                "temperature": self.temperature,
                "max_tokens": max_tokens,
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
        for _ in 0..MOVE_ATTEMPTS {
            let mut request = request(&messages, self.thought_tokens + MOVE_TOKENS);
            request["response_format"] = self.response_format(&moves);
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

    /// The JSON schema of an answer, with which a server can only give a legal move. Keys are sent in
    /// alphabetical order, so the model writes its `analysis` before its `move`.
    fn response_format(&self, moves: &[String]) -> Value {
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
