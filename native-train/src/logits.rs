//! `mage logits`: what we compute, for comparing with another implementation.

use std::io::Write;

use anyhow::Result;
use mage_model::{Message, Session};
use serde::Deserialize;

use crate::{
    models::{ModelArgs, Role},
    refuse,
};

const LONGEST_INPUT: u64 = 1 << 20;

#[derive(clap::Args)]
#[command(mut_arg("model", |arg| arg.required(true)))]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Give the logits after only so many of the last tokens
    #[arg(long, default_value_t = 1, value_name = "TOKENS")]
    last: usize,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "it must be a JSON string, or a list of messages with role and content"
)]
enum Input {
    Text(String),
    Chat(Vec<Message>),
}

pub async fn run(args: Args) -> Result<()> {
    let input = std::io::read_to_string(std::io::Read::take(std::io::stdin(), LONGEST_INPUT));
    let fail = |cause: &dyn std::fmt::Display| refuse(format!("standard input: {cause}"));
    let input = input.map_err(|error| fail(&error))?;
    let input =
        serde_json::from_str(input.trim_start_matches('\u{feff}')).map_err(|error| fail(&error))?;
    let model = args.model.load_for(None, Role::Mage).await?;
    let (tokens, text) = match input {
        Input::Text(text) => (model.tokenizer.encode([&text])?, text),
        Input::Chat(messages) => {
            let text = model.tokenizer.render_chat(&messages).map_err(|error| fail(&error))?;
            (model.tokenizer.encode_chat(&messages)?, text)
        }
    };
    let config = model.decoder.config();
    if !(1..=config.max_position_embeddings).contains(&tokens.len()) {
        let (found, most) = (tokens.len(), config.max_position_embeddings);
        return Err(fail(&format!("it has {found} tokens, and the model takes 1 to {most}")));
    }
    let mut session = Session::new(&model.decoder);
    let nodes = session.tree().insert(&tokens);
    let logits = session.logits(&nodes[nodes.len().saturating_sub(args.last)..]).await?;
    let rows: Vec<_> = logits.chunks(config.vocab_size).collect();
    let output = serde_json::json!({ "text": text, "tokens": tokens, "logits": rows });
    Ok(writeln!(std::io::stdout(), "{output}")?)
}
