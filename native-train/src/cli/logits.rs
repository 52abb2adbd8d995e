//! `mage logits`: prints a model's output, for comparison with another implementation.

use std::io::Write;

use crate::{Role, internal::bad_input, load_model};
use anyhow::Result;
use futures::executor::block_on;
use mage_core::decode_text;
use mage_model::{Message, Session};
use serde::Deserialize;

use crate::cli::{console, flags::ModelFlags};

const MAX_INPUT_BYTES: u64 = 1 << 20;
const MODEL_HELP: &str = "A model's folder or its name on Hugging Face, an adapter's folder, or the --out \
                          folder of `mage train`";

#[derive(clap::Args)]
#[command(mut_arg("model", |arg| arg.required(true).help(MODEL_HELP)))]
pub struct Args {
    #[command(flatten)]
    model: ModelFlags,
    /// Print the logits that follow each of this many last tokens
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

pub fn run(args: Args) -> Result<()> {
    let input = std::io::read_to_string(std::io::Read::take(std::io::stdin(), MAX_INPUT_BYTES));
    let fail = |cause: &dyn std::fmt::Display| bad_input(format!("standard input: {cause}"));
    let input = input.map_err(|error| fail(&error))?;
    let input =
        serde_json::from_str(&decode_text(input.as_bytes())).map_err(|error| fail(&error))?;
    let model = load_model(None, Role::Mage, &args.model.options(), console::reporter())?;
    let (tokens, text) = match input {
        Input::Text(text) => (model.tokenizer.encode([&text])?, text),
        Input::Chat(messages) => {
            let text = model.apply_chat_template(&messages).map_err(|error| fail(&error))?;
            (model.encode_messages(&messages)?, text)
        }
    };
    let config = model.decoder.config();
    if !(1..=config.max_position_embeddings).contains(&tokens.len()) {
        let (found, most) = (tokens.len(), config.max_position_embeddings);
        return Err(fail(&format!("it has {found} tokens, and the model takes 1 to {most}")));
    }
    let mut session = Session::new(&model.decoder);
    let nodes = session.tree().insert(&tokens);
    let logits = block_on(session.logits(&nodes[nodes.len().saturating_sub(args.last)..]))?;
    let rows: Vec<_> = logits.chunks(config.vocab_size).collect();
    let output = serde_json::json!({ "text": text, "tokens": tokens, "logits": rows });
    Ok(writeln!(std::io::stdout(), "{output}")?)
}
