//! How a pretrained model is spoken to: its own chat template, and our manner of asking.

use std::sync::Arc;

use minijinja::{Environment, ErrorKind, Value, context, syntax::SyntaxConfig};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// `system`, `user` or `assistant`.
    pub role: String,
    pub content: String,
}

impl Message {
    pub fn new(role: &str, content: &str) -> Self {
        Self { role: role.to_owned(), content: content.to_owned() }
    }
}

/// It is stored with a model that we trained, so that the model is asked as it was in training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct GenerationConfig {
    /// The system's message. It is empty until the model is given a game.
    pub rules: String,
    /// The most tokens of the thought before a move. At 0 there is none.
    pub thought_tokens: usize,
    pub reflection_tokens: usize,
    /// Only so many of the likeliest tokens are sampled; 0 is all.
    pub top_k: usize,
    /// Of those, only the likeliest that together have this share.
    pub top_p: f64,
}

impl Default for GenerationConfig {
    fn default() -> Self {
        Self {
            rules: String::new(),
            thought_tokens: 0,
            reflection_tokens: 64,
            top_k: 0,
            top_p: 1.0,
        }
    }
}

/// What `tokenizer_config.json` says of chats, under its keys.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Source {
    pub chat_template: String,
    pub bos_token: Option<String>,
    pub eos_token: Option<String>,
}

impl Source {
    /// `jinja` is `chat_template.jinja`, where `transformers` now keeps the template.
    pub fn find(config: &serde_json::Value, jinja: Option<&str>) -> Option<Self> {
        let listed = config["chat_template"].as_array().into_iter().flatten();
        let default = listed.filter(|entry| entry["name"] == "default");
        let template = jinja
            .or(config["chat_template"].as_str())
            .or(default.filter_map(|entry| entry["template"].as_str()).next())?;
        let token =
            |key: &str| config[key].as_str().or(config[key]["content"].as_str()).map(str::to_owned);
        Some(Self {
            // Jinja reads any line ending as a line feed.
            chat_template: template.replace("\r\n", "\n").replace('\r', "\n"),
            bos_token: token("bos_token"),
            eos_token: token("eos_token"),
        })
    }
}

/// A compiled chat template.
#[derive(Clone)]
pub(crate) struct Template {
    source: Source,
    environment: Arc<Environment<'static>>,
}

impl Template {
    /// Jinja is set up as `transformers` sets it up.
    pub fn new(source: Source) -> Result<Self, minijinja::Error> {
        let mut environment = Environment::new();
        environment
            .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |cause: String| {
            Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, cause))
        });
        environment.add_template_owned("chat", source.chat_template.clone())?;
        Ok(Self { source, environment: Arc::new(environment) })
    }

    /// Up to where the assistant's reply begins. Qwen3's own long thinking is switched off.
    pub fn render(&self, messages: &[Message]) -> Result<String, minijinja::Error> {
        let message = |it: &Message| context! { role => &it.role, content => &it.content };
        let token = |text: &Option<String>| text.as_ref().map_or(Value::UNDEFINED, Value::from);
        self.environment.get_template("chat")?.render(context! {
            messages => messages.iter().map(message).collect::<Value>(),
            add_generation_prompt => true,
            enable_thinking => false,
            tools => (),
            bos_token => token(&self.source.bos_token),
            eos_token => token(&self.source.eos_token),
        })
    }
}

/// The two together, as `mage.json` and a checkpoint hold them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Chat {
    #[serde(flatten)]
    pub(crate) source: Source,
    #[serde(flatten)]
    pub generation_config: GenerationConfig,
}
