//! The parts of `--help` that are computed: the lists of games and presets, and the glossary.

use clap::Command;
use mage_core::Game;
use mage_games::{GAMES, PRESETS};

/// The project's terms. A definition may use only the terms above it.
const GLOSSARY: &[(&str, &str)] = &[
    ("episode", "One game against an opponent, or one attempt at a task."),
    (
        "meta-episode",
        "A few episodes in a row against one hidden opponent, or on one task. The model's weights do \
         not change during it.",
    ),
    (
        "note",
        "What the model writes to itself after an episode, also called a reflection: what it saw, and \
         a plan. Its notes are its memory in the later episodes.",
    ),
    ("trial", "One meta-episode of an evaluation."),
    ("world", "A game for one player. It has tasks in place of opponents."),
    ("pocket model", "A language model that is small enough to train from scratch on a CPU."),
    ("chat model", "A pretrained language model that has a chat template, such as Qwen3."),
    ("shipped model", "A trained pocket model that is built into this program."),
    ("adapter", "A small set of trained weights (LoRA) that is added to a frozen model."),
    (
        "warm start",
        "The supervised first stage of training. A new model learns to read the game and to write \
         notes, by imitating a teacher, which is usually a script.",
    ),
    ("base model", "The model that the warm start leaves, before any reinforcement learning."),
    (
        "MAGE",
        "The reinforcement learning stage of training. It rewards each episode for its gain over the \
         one before, so the model learns to write notes that help.",
    ),
    ("recipe", "The settings of a training run, in TOML."),
    ("preset", "A recipe that is built into this program."),
    ("checkpoint", "The saved state from which a training run resumes."),
    (
        "intervention",
        "A change to the memory during an evaluation. The score that it costs shows how much the \
         model relies on its notes.",
    ),
    ("arm", "One player of a comparison, under one condition."),
    ("floor", "The best score that can be had while ignoring who the opponent is."),
    ("ceiling", "The score of the best response to each opponent. Regret is the gap to it."),
];

fn names(games: impl Iterator<Item = &'static &'static dyn Game>) -> String {
    games.map(|game| game.name()).collect::<Vec<_>>().join(", ")
}

/// The help of `--game`, which lists the built-in games.
pub fn games() -> String {
    let with = |is_solo: bool| names(GAMES.iter().filter(move |game| game.is_solo() == is_solo));
    format!("A game against an opponent ({}), or a world ({})", with(false), with(true))
}

/// The help of a `--game` that also takes a bridged game.
pub fn games_and_bridge() -> String {
    games()
        + "; or \"bridge:COMMAND\", for a game that the program COMMAND runs; or \
               \"short:COMMAND\", for the real ALFWorld with the built-in game's shortened text"
}

/// The help of `--opponent`, which lists each game's default.
pub fn opponents() -> String {
    let defaults = GAMES.iter().map(|it| format!("{} in {}", it.opponents()[0].name, it.name()));
    format!(
        "An opponent's name, or a file that describes one. In a world, the name of a family of tasks. \
         `mage list opponents` has the names [default: {}]",
        defaults.collect::<Vec<_>>().join(", ")
    )
}

/// The help of `mage train`'s recipe, which lists the presets.
pub fn recipes() -> String {
    let names: Vec<_> = PRESETS.iter().map(|preset| preset.name).collect();
    format!("The recipe: a TOML file, or one of these presets: {}", names.join(", "))
}

/// Makes the `--help` of the command, and of each subcommand, begin by defining the terms that it uses.
pub fn with_glossaries(command: Command) -> Command {
    with_glossary(command).mut_subcommands(with_glossary)
}

fn with_glossary(command: Command) -> Command {
    let Some(about) = command.get_about().map(ToString::to_string) else { return command };
    let of_arguments = command.get_arguments().filter_map(|argument| argument.get_help());
    let of_subcommands = command.get_subcommands().filter_map(Command::get_about);
    let texts: Vec<_> = of_arguments.chain(of_subcommands).map(ToString::to_string).collect();
    let terms = terms_in(format!("{about}\n{}", texts.join("\n")));
    if terms.is_empty() {
        return command;
    }
    // The entries are indented as clap indents the flags below them.
    let entries: Vec<_> =
        terms.iter().map(|(term, meaning)| format!("  {term}\n          {meaning}")).collect();
    command.long_about(format!("{about}\n\nTerms:\n{}", entries.join("\n")))
}

/// The entries of the glossary that `text` uses, and those that their definitions use.
fn terms_in(mut text: String) -> Vec<(&'static str, &'static str)> {
    let mut used = Vec::new();
    for &(term, meaning) in GLOSSARY.iter().rev() {
        if uses(&text, term) {
            text += meaning;
            used.push((term, meaning));
        }
    }
    used.reverse();
    used
}

/// Whether a word of `text` begins with `term`. So "notes" uses "note", but "warm" does not use "arm".
fn uses(text: &str, term: &str) -> bool {
    text.match_indices(term).any(|(at, _)| !text[..at].ends_with(char::is_alphabetic))
}

#[test]
fn no_definition_uses_a_term_that_is_defined_after_it() {
    for (at, (term, meaning)) in GLOSSARY.iter().enumerate() {
        for (later, _) in &GLOSSARY[at + 1..] {
            assert!(!uses(meaning, later), "{term} is defined by {later}");
        }
    }
}
