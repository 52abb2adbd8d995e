//! One chat completion from a server that speaks OpenAI's protocol, through whatever goes wrong.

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
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const LONGEST_REPLY: u64 = 1 << 20;
/// Servers differ in what they take. One of these that a server refuses by name is sent no more.
const OPTIONAL: [&str; 4] = ["response_format", "max_tokens", "temperature", "seed"];

#[derive(Debug, Clone, Default, Serialize)]
pub struct Counts {
    pub requests: usize,
    pub timeouts: usize,
    pub rate_limits: usize,
    /// Lost connections, statuses from 500 up, and replies that are no completion.
    pub server_errors: usize,
    pub illegal_answers: usize,
    /// Those that were drawn at random, because every answer was illegal.
    pub random_moves: usize,
    pub refused_parameters: BTreeSet<&'static str>,
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { requests, timeouts, rate_limits, server_errors, .. } = self;
        write!(
            f,
            "endpoint: {requests} requests, {timeouts} time-outs, {rate_limits} rate limits, \
             {server_errors} server errors, {} illegal answers, {} moves drawn at random in their place",
            self.illegal_answers, self.random_moves
        )?;
        self.refused_parameters.iter().try_for_each(|name| write!(f, "; it takes no {name}"))
    }
}

pub struct Client {
    url: String,
    key: Option<String>,
    agent: Agent,
    counts: Mutex<Counts>,
}

enum Failure {
    /// Another attempt may do better: after this long, if the server says.
    Passing(String, Option<Duration>),
    Lasting(String),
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
        let (url, key) = (format!("{base}/chat/completions"), http::setting(KEY));
        Ok(Self { url, key, agent, counts: Mutex::default() })
    }

    pub fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The text of the assistant's message.
    pub fn complete(&self, mut request: Value) -> Result<String, InputError> {
        let mut attempt = 0;
        let cause = loop {
            attempt += 1;
            match self.attempt(&mut request) {
                Ok(text) => return Ok(text),
                Err(Failure::Lasting(cause)) => break cause,
                Err(Failure::Passing(cause, _)) if attempt == ATTEMPTS => {
                    break format!("{cause}, at the last of {ATTEMPTS} attempts");
                }
                Err(Failure::Passing(_, wait)) => {
                    let doubling = Duration::from_millis(250 << attempt);
                    std::thread::sleep(wait.unwrap_or(doubling).min(LONGEST_WAIT));
                }
            }
        };
        Err(InputError(self.redact(&format!("{} {cause}", self.url))))
    }

    /// Servers quote a key that they refuse.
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
        let mut response = post.send(request.to_string()).map_err(|error| self.broken(error))?;
        let body = response.body_mut().with_config().limit(LONGEST_REPLY).lossy_utf8(true);
        let text = body.read_to_string().map_err(|error| self.broken(error))?;
        let wait =
            response.headers().get("retry-after").and_then(|it| it.to_str().ok()?.parse().ok());
        let wait = wait.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());

        let reply: Value = serde_json::from_str(&text).unwrap_or_default();
        let (status, message) = (response.status().as_u16(), &reply["choices"][0]["message"]);
        if status == 200 && message.is_object() {
            return Ok(message["content"].as_str().unwrap_or_default().to_owned());
        }
        let said = self.redact(reply["error"]["message"].as_str().unwrap_or(&text));
        let said: String = said.chars().filter(|sign| !sign.is_control()).take(300).collect();
        let (cause, mut counts) = (format!("answered {status}: {said}"), self.counts());
        let is_refused = |name: &&str| text.contains(name) && request.get(name).is_some();
        Err(match (status, OPTIONAL.into_iter().find(is_refused)) {
            (400 | 422, Some(name)) => {
                counts.refused_parameters.insert(name);
                Failure::Passing(cause, Some(Duration::ZERO))
            }
            (429, _) => {
                counts.rate_limits += 1;
                Failure::Passing(format!("{cause}; lower --parallel"), wait)
            }
            (200 | 408 | 500.., _) => {
                counts.server_errors += 1;
                Failure::Passing(cause, wait)
            }
            (401 | 403, _) => Failure::Lasting(format!("{cause}; check the key in {KEY}")),
            _ => Failure::Lasting(format!("{cause}; check --endpoint and the model's name")),
        })
    }

    fn broken(&self, error: ureq::Error) -> Failure {
        use std::io::ErrorKind::{ConnectionAborted, ConnectionReset, UnexpectedEof};
        match error {
            ureq::Error::Timeout(_) => {
                self.counts().timeouts += 1;
                Failure::Passing("did not answer in time; raise --timeout".into(), None)
            }
            ureq::Error::Io(error)
                if matches!(error.kind(), ConnectionAborted | ConnectionReset | UnexpectedEof) =>
            {
                self.counts().server_errors += 1;
                Failure::Passing(format!("broke the connection ({error})"), None)
            }
            _ => Failure::Lasting(format!("cannot be used ({error}); check that the server runs")),
        }
    }
}
