//! Gets the next move from the model, or the next line from the person.

use std::{
    io::{BufRead, Write},
    sync::Once,
};

use anyhow::Result;
use futures::executor::block_on;
use mage_core::{Answer, Game, Question, decode_text};
use mage_learn::{GenerationRequest, truncation_rule};
use mage_model::{Model, Session};

use crate::{cli::console, error::bad_input};

/// Fails if the game's program has, since the episodes that follow a failure mean nothing.
pub fn check_game(game: &dyn Game) -> Result<()> {
    game.fault().map_or(Ok(()), |fault| Err(bad_input(fault)))
}

pub fn ask_model(model: &Model, question: &Question) -> Result<Answer> {
    let mut session = Session::new(&model.decoder);
    let mut request = GenerationRequest::new(model, &mut session, question)?;
    if request.is_truncated() {
        static WARNED: Once = Once::new();
        WARNED.call_once(|| {
            console::say(format_args!("warning: from here on, {}", truncation_rule(model)))
        });
    }
    loop {
        if let Some(answer) = block_on(request.advance(model, &mut session))? {
            return Ok(answer);
        }
    }
}

/// Reads a line from standard input, in lower case. Gives `None` if the person quits.
pub fn read_line() -> Result<Option<String>> {
    let mut line = Vec::new();
    let ended = std::io::stdin().lock().read_until(b'\n', &mut line)? == 0;
    let line = decode_text(&line).trim().to_lowercase();
    if ended || line == "quit" || line == "q" {
        writeln!(std::io::stdout())?;
        return Ok(None);
    }
    Ok(Some(line))
}
