//! Play in a two-player game: the person takes the opponent's seat.

use std::{collections::BTreeSet, io::Write};

use anyhow::Result;
use mage_core::{Answer, Game, MetaEpisode, NextStep, Rules, Seat, Seed, Split};
use mage_model::Model;

use super::input::{ask_model, check_game, read_line};

/// Plays one meta-episode, with the agent in `seat`.
pub fn run(game: &dyn Game, model: &Model, rules: Rules, seat: Seat, seed: Seed) -> Result<()> {
    // Any task will do, since its own opponent is never asked for a move.
    let task = game.default_population().draw(seed, Split::Test);
    let mut meta = MetaEpisode::new(task, rules, seat, seed);

    let mut out = std::io::stdout();
    writeln!(out, "{}, seed {}. Type quit to leave.", game.title(), seed.0)?;
    let (mut episodes_shown, mut lines_shown) = (0, 0);
    loop {
        check_game(game)?;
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
            if let Some(expected) = expected_move(model, &meta, seed)? {
                writeln!(out, "  The agent expected {}.", move_names(&legal)[expected])?;
            }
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

/// In a simultaneous game, the person's move that the model finds likeliest in the present round.
fn expected_move(model: &Model, meta: &MetaEpisode, seed: Seed) -> Result<Option<usize>> {
    let Some(question) = meta.expectation_question(seed) else { return Ok(None) };
    let Answer::Move { probabilities, .. } = ask_model(model, &question)? else { return Ok(None) };
    Ok((0..probabilities.len()).max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b])))
}

fn last_word(text: &str) -> &str {
    text.trim_end_matches('.').rsplit(' ').next().unwrap_or_default()
}

/// What the person calls each move: its last word if that tells it from the others, or else all of it.
fn move_names(legal: &[String]) -> Vec<String> {
    let short: Vec<String> = legal.iter().map(|text| last_word(text).to_lowercase()).collect();
    match short.iter().collect::<BTreeSet<_>>().len() == legal.len() {
        true => short,
        false => legal.iter().map(|text| text.trim().to_lowercase()).collect(),
    }
}

/// The move whose name is `typed`, or else the only one whose name begins with it.
fn find_move(names: &[String], typed: &str) -> Option<usize> {
    let mut begun = (0..names.len()).filter(|&at| names[at].starts_with(typed));
    let only = begun.next().filter(|_| begun.next().is_none());
    names.iter().position(|name| name == typed).or(only)
}

/// Asks until the person types a legal move, or the start of one. Gives `None` if the person quits.
fn ask_person(legal: &[String]) -> Result<Option<usize>> {
    let (names, mut out) = (move_names(legal), std::io::stdout());
    loop {
        write!(out, "  Your move ({}): ", names.join(", "))?;
        out.flush()?;
        let Some(line) = read_line()? else { return Ok(None) };
        let typed = last_word(&line);
        if !typed.is_empty() {
            match find_move(&names, &line).or_else(|| find_move(&names, typed)) {
                Some(action) => return Ok(Some(action)),
                None => writeln!(out, "  {typed:?} is not a legal move.")?,
            }
        }
    }
}
