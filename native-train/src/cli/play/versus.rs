//! Play in a two-player game: the person takes the opponent's seat.

use std::io::Write;

use anyhow::Result;
use mage_core::{Answer, Game, MetaEpisode, NextStep, Rules, Seat, Seed, Split};
use mage_model::Model;

use super::input::{ask_model, read_line};

/// Plays one meta-episode, with the agent in `seat`.
pub fn run(game: &dyn Game, model: &Model, rules: Rules, seat: Seat, seed: Seed) -> Result<()> {
    // Any task will do, since its own opponent is never asked for a move.
    let task = game.default_population().draw(seed, Split::Test);
    let mut meta = MetaEpisode::new(task, rules, seat, seed);

    let mut out = std::io::stdout();
    writeln!(out, "{}, seed {}. Type quit to leave.", game.title(), seed.0)?;
    let (mut episodes_shown, mut lines_shown) = (0, 0);
    loop {
        if episodes_shown < meta.records().len() {
            (episodes_shown, lines_shown) = (meta.records().len(), 0);
            let counts = if episodes_shown == rules.episodes { ": this one counts" } else { "" };
            writeln!(out, "\nEpisode {episodes_shown} of {}{counts}", rules.episodes)?;
        }
        for line in &meta.environment().opponent_text()[lines_shown..] {
            writeln!(out, "{line}")?;
            lines_shown += 1;
        }
        if let NextStep::OpponentMove(legal) = meta.next_step() {
            let Some(action) = ask_person(&legal)? else { return Ok(()) };
            meta.play_opponent(action)?;
        } else if let Some(question) = meta.question(seed.named("sampling")) {
            let answer = ask_model(model, &question)?;
            if let Answer::Reflection(text) = &answer {
                writeln!(out, "\nThe agent's note: {}", text.trim())?;
            }
            meta.answer(answer)?;
        } else {
            let scores: Vec<_> =
                meta.records().iter().map(|r| format!("{:+.2}", r.reward())).collect();
            return Ok(writeln!(out, "\nThe agent's {}: {}", game.unit(), scores.join(", "))?);
        }
    }
}

/// Asks until the person types a legal move, or the start of its last word. Gives `None` if the person
/// quits.
fn ask_person(legal: &[String]) -> Result<Option<usize>> {
    let last_word =
        |text: &str| text.trim_end_matches('.').rsplit(' ').next().map(str::to_lowercase);
    let words: Vec<String> = legal.iter().filter_map(|text| last_word(text)).collect();
    let mut out = std::io::stdout();
    loop {
        write!(out, "  Your move ({}): ", words.join(", "))?;
        out.flush()?;
        let Some(line) = read_line()? else { return Ok(None) };
        let typed = last_word(&line).unwrap_or_default();
        if !typed.is_empty() {
            match words.iter().position(|word| word.starts_with(&typed)) {
                Some(action) => return Ok(Some(action)),
                None => writeln!(out, "  {typed:?} is not a legal move.")?,
            }
        }
    }
}
