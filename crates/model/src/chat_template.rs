//! A chat model's Jinja template, which turns a conversation into the text of a prompt.

use std::sync::Arc;

use minijinja::{Environment, ErrorKind, Value, context, syntax::SyntaxConfig};
use serde::{Deserialize, Serialize};

use crate::{Error, Files, Result};

/// One turn of a conversation with a chat model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// `system`, `user` or `assistant`.
    pub role: String,
    pub content: String,
}

impl Message {
    /// A message from `role`.
    pub fn new(role: &str, content: &str) -> Self {
        Self { role: role.to_owned(), content: content.to_owned() }
    }
}

/// A chat template's text and the special tokens that it refers to, under the keys of
/// `tokenizer_config.json`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TemplateSource {
    pub chat_template: String,
    pub bos_token: Option<String>,
    pub eos_token: Option<String>,
}

impl TemplateSource {
    /// Finds the template in `jinja`, which is the text of `chat_template.jinja`, or else in
    /// `config`, which is `tokenizer_config.json`.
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

pub(crate) fn unusable(cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string().replace("error: ", "error, ");
    Error::file(
        Files::TOKENIZER_CONFIG,
        format!("the chat template, here or in chat_template.jinja, cannot be used: {cause}"),
    )
}

type Render = dyn Fn(&[Message]) -> Result<String> + Send + Sync;

/// A compiled chat template. It is a closure, so that a program that compiles no template does not
/// link Jinja.
#[derive(Clone)]
pub(crate) struct ChatTemplate(Arc<Render>);

impl ChatTemplate {
    pub fn compile(source: &TemplateSource) -> Result<Self> {
        let environment = environment(&source.chat_template).map_err(unusable)?;
        let source = source.clone();
        Ok(Self(Arc::new(move |messages| {
            render(&environment, &source, messages).map_err(unusable)
        })))
    }

    /// The text of a conversation, up to where the assistant's reply begins. Some templates refuse a
    /// system message, which is then put at the start of the user's message instead.
    pub fn apply(&self, mut messages: Vec<Message>) -> Result<String> {
        self.0(&messages).or_else(|error| match &mut messages[..] {
            [system, user, ..] if system.role == "system" => {
                user.content = format!("{}\n\n{}", system.content, user.content);
                self.0(&messages[1..])
            }
            _ => Err(error),
        })
    }
}

/// Sets Jinja up as `transformers` does, with `template` under the name `chat`.
fn environment(template: &str) -> std::result::Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |cause: String| {
        Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, cause))
    });
    environment.add_template_owned("chat", template.to_owned())?;
    Ok(environment)
}

fn render(
    environment: &Environment,
    source: &TemplateSource,
    messages: &[Message],
) -> std::result::Result<String, minijinja::Error> {
    let message = |it: &Message| context! { role => &it.role, content => &it.content };
    let token = |text: &Option<String>| text.as_ref().map_or(Value::UNDEFINED, Value::from);
    environment.get_template("chat")?.render(context! {
        messages => messages.iter().map(message).collect::<Value>(),
        add_generation_prompt => true,
        // This switches off the long reasoning that Qwen3 would write before its answer.
        enable_thinking => false,
        tools => (),
        bos_token => token(&source.bos_token),
        eos_token => token(&source.eos_token),
    })
}
