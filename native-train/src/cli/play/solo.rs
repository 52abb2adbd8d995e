//! Play in a single-agent world: the person tries a task, and then the agent tries the same one.

use std::io::{Write, stdout};

use anyhow::Result;
use mage_core::{Answer, Game, MemoryMode, MetaEpisode, NextStep, Rules, Seat, Seed, Split};
use mage_model::Model;

use super::input::{ask_model, check_game, read_line};

pub fn run(game: &dyn Game, model: &Model, rules: Rules, seed: Seed) -> Result<()> {
    let task = game.default_population().draw(seed, Split::Test);
    let rules = Rules { protocol: game.default_protocol(), ..rules };
    let start = |rules| MetaEpisode::new(task.clone(), rules, Seat::First, seed);
    let (mut person, mut agent) =
        (start(Rules { memory: MemoryMode::None, ..rules }), start(rules));
    writeln!(
        stdout(),
        "{}, seed {}. Type ? for your moves, or quit to leave.",
        game.title(),
        seed.0
    )?;

    let mut shown = vec![0; rules.episodes];
    loop {
        check_game(game)?;
        for (episode, environment) in person.environments().iter().enumerate() {
            if shown[episode] == 0 {
                write!(stdout(), "\n\nEpisode {} of {}", episode + 1, rules.episodes)?;
            }
            write!(stdout(), "{}", environment.text()[shown[episode]..].concat())?;
            shown[episode] = environment.text().len();
        }
        let NextStep::Move(legal) = person.next_step() else { break };
        let Some(answers) = ask_person(&legal)? else { return Ok(()) };
        answers.into_iter().try_for_each(|answer| person.answer(answer))?;
    }

    while let Some(question) = agent.question(seed.named("sampling")) {
        agent.answer(ask_model(model, &question)?)?;
    }
    check_game(game)?;
    for (number, record) in (1..).zip(agent.records()) {
        write!(stdout(), "\n\nThe agent's episode {number}\n{}", record.text)?;
        if let Some(note) = &record.reflection {
            write!(stdout(), "\nThe agent's note: {}", note.text)?;
        }
    }
    let result = |meta: &MetaEpisode| match meta.environment().is_won() {
        true => format!("did it in episode {}", meta.records().len()),
        false => "did not manage it".to_owned(),
    };
    Ok(writeln!(stdout(), "\n\nYou {}, and the agent {}.", result(&person), result(&agent))?)
}

/// Splits a command into words, so that `click[2]` and `click 2` compare equal.
fn words(command: &str) -> Vec<&str> {
    command.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// Asks until the person types a legal move. Gives the move, followed by its free text if it takes any,
/// or `None` if the person quits.
fn ask_person(legal: &[String]) -> Result<Option<Vec<Answer>>> {
    loop {
        write!(stdout(), "\n  Your move: ")?;
        stdout().flush()?;
        let Some(line) = read_line()? else { return Ok(None) };
        for (action, command) in legal.iter().enumerate() {
            let chosen = Answer::Move { action, probabilities: Vec::new() };
            match (words(&line).strip_prefix(&words(command)[..]), command.ends_with('[')) {
                (Some([]), false) => return Ok(Some(vec![chosen])),
                (Some(rest @ [_, ..]), true) => {
                    return Ok(Some(vec![chosen, Answer::Reflection(rest.join(" "))]));
                }
                _ => {}
            }
        }
        let name = |command: &String| {
            words(command).join(" ") + if command.ends_with('[') { " WORDS" } else { "" }
        };
        write!(
            stdout(),
            "  Choose one of: {}",
            legal.iter().map(name).collect::<Vec<_>>().join(", ")
        )?;
    }
}
