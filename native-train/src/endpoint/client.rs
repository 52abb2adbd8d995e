//! Requests chat completions from an OpenAI-compatible server, and retries those that fail.

use std::{
    collections::BTreeSet,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mage_core::InputError;
use serde::Serialize;
use serde_json::Value;
use ureq::{Agent, http::Uri};

use crate::http;

const KEY: &str = "OPENAI_API_KEY";
const ATTEMPTS: u32 = 6;
const MAX_WAIT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: u64 = 1 << 20;
/// Parameters that not every server accepts. Once a server's error names one, it is no longer sent.
const OPTIONAL: [&str; 4] = ["response_format", "max_tokens", "temperature", "seed"];

/// How many requests an endpoint was sent, and what went wrong with them.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct EndpointCounts {
    /// All requests, including retries.
    pub requests: usize,
    /// Requests that were not answered in time.
    pub timeouts: usize,
    /// Replies with status 429.
    pub rate_limits: usize,
    /// Lost connections, statuses from 500 up, and replies that hold no completion.
    pub server_errors: usize,
    /// Answers that were not a legal move.
    pub illegal_answers: usize,
    /// Moves that were drawn at random, because every answer for them was illegal.
    pub random_moves: usize,
    /// The request parameters that the server refused, and that were then left out.
    pub refused_parameters: BTreeSet<&'static str>,
}

impl std::fmt::Display for EndpointCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { requests, timeouts, rate_limits, server_errors, .. } = self;
        write!(
            f,
            "endpoint: {requests} requests, {timeouts} time-outs, {rate_limits} rate limits, \
             {server_errors} server errors, {} illegal answers, {} moves drawn at random in their place",
            self.illegal_answers, self.random_moves
        )?;
        self.refused_parameters.iter().try_for_each(|name| write!(f, "; the server refused {name}"))
    }
}

pub struct Client {
    url: String,
    key: Option<String>,
    agent: Agent,
    counts: Mutex<EndpointCounts>,
}

enum Failure {
    /// A retry may succeed. The duration is how long to wait first, if the server has said.
    Transient(String, Option<Duration>),
    /// A retry would fail in the same way.
    Permanent(String),
}

impl Client {
    pub fn new(base: &str, timeout: Duration) -> Result<Self, InputError> {
        let uri = base.trim().parse::<Uri>().ok();
        let uri = uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let Some(uri) = uri.filter(|uri| uri.query().is_none() && !base.contains('@')) else {
            return Err(InputError(format!(
                "--endpoint must be like http://127.0.0.1:8080/v1, with no password or query; a key \
                 goes in {KEY}"
            )));
        };
        let url = uri.to_string();
        let base = url.trim_end_matches('/').trim_end_matches("/chat/completions");
        let agent = http::client().timeout_global(Some(timeout)).max_redirects(0).build().into();
        let (url, key) = (format!("{base}/chat/completions"), http::env_var(KEY));
        Ok(Self { url, key, agent, counts: Mutex::default() })
    }

    pub fn counts(&self) -> MutexGuard<'_, EndpointCounts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends a request, retrying with exponential backoff, and gives the text of the assistant's message.
    pub fn complete(&self, mut request: Value) -> Result<String, InputError> {
        let mut attempt = 0;
        let cause = loop {
            attempt += 1;
            match self.attempt(&mut request) {
                Ok(text) => return Ok(text),
                Err(Failure::Permanent(cause)) => break cause,
                Err(Failure::Transient(cause, _)) if attempt == ATTEMPTS => {
                    break format!("{cause}, at the last of {ATTEMPTS} attempts");
                }
                Err(Failure::Transient(_, wait)) => {
                    let backoff = Duration::from_millis(250 << attempt);
                    std::thread::sleep(wait.unwrap_or(backoff).min(MAX_WAIT));
                }
            }
        };
        Err(InputError(self.redact(&format!("{} {cause}", self.url))))
    }

    /// Removes the API key from a message, since some servers quote a key that they refuse.
    fn redact(&self, text: &str) -> String {
        self.key.as_ref().map_or(text.to_owned(), |key| text.replace(key, "[the key]"))
    }

    fn attempt(&self, request: &mut Value) -> Result<String, Failure> {
        let fields = request.as_object_mut().expect("a request is an object");
        let mut counts = self.counts();
        fields.retain(|name, _| !counts.refused_parameters.contains(&**name));
        counts.requests += 1;
        drop(counts);

        let mut post = self.agent.post(&self.url).content_type("application/json");
        if let Some(key) = &self.key {
            post = post.header("authorization", format!("Bearer {key}"));
        }
        let mut response =
            post.send(request.to_string()).map_err(|error| self.transport_failure(error))?;
        let body = response.body_mut().with_config().limit(MAX_REPLY_BYTES).lossy_utf8(true);
        let text = body.read_to_string().map_err(|error| self.transport_failure(error))?;
        let wait =
            response.headers().get("retry-after").and_then(|it| it.to_str().ok()?.parse().ok());
        let wait = wait.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());

        let reply: Value = serde_json::from_str(&text).unwrap_or_default();
        let (status, message) = (response.status().as_u16(), &reply["choices"][0]["message"]);
        if status == 200 && message.is_object() {
            return Ok(message["content"].as_str().unwrap_or_default().to_owned());
        }
        let said = self.redact(reply["error"]["message"].as_str().unwrap_or(&text));
        let said: String = said.chars().filter(|c| !c.is_control()).take(300).collect();
        let (cause, mut counts) = (format!("answered {status}: {said}"), self.counts());
        let is_refused = |name: &&str| text.contains(name) && request.get(name).is_some();
        Err(match (status, OPTIONAL.into_iter().find(is_refused)) {
            (400 | 422, Some(name)) => {
                counts.refused_parameters.insert(name);
                Failure::Transient(cause, Some(Duration::ZERO))
            }
            (429, _) => {
                counts.rate_limits += 1;
                Failure::Transient(format!("{cause}; lower --parallel"), wait)
            }
            (200 | 408 | 500.., _) => {
                counts.server_errors += 1;
                Failure::Transient(cause, wait)
            }
            (401 | 403, _) => Failure::Permanent(format!("{cause}; check the key in {KEY}")),
            _ => Failure::Permanent(format!("{cause}; check --endpoint and the model's name")),
        })
    }

    fn transport_failure(&self, error: ureq::Error) -> Failure {
        use std::io::ErrorKind::{ConnectionAborted, ConnectionReset, UnexpectedEof};
        match error {
            ureq::Error::Timeout(_) => {
                self.counts().timeouts += 1;
                Failure::Transient("did not answer in time; raise --timeout".into(), None)
            }
            ureq::Error::Io(error)
                if matches!(error.kind(), ConnectionAborted | ConnectionReset | UnexpectedEof) =>
            {
                self.counts().server_errors += 1;
                Failure::Transient(format!("broke the connection ({error})"), None)
            }
            _ => {
                Failure::Permanent(format!("cannot be used ({error}); check that the server runs"))
            }
        }
    }
}
