//! Finds a game by its name: a built-in game, or one that another program runs.

use std::{
    collections::BTreeMap,
    ptr,
    sync::{Mutex, MutexGuard},
};

use anyhow::Result;
use mage_core::Game;
use mage_learn::{PromptFormat, writes_generic_notes};
use mage_model::Tokenizer;

use crate::bridge::{BridgedGame, Connection};

const BRIDGE: &str = "bridge:";

/// One running program, as two games that differ in the text that the agent reads.
struct Variants {
    with_rewards: BridgedGame,
    without_rewards: BridgedGame,
}

/// The programs that have been started, by their commands.
fn started() -> MutexGuard<'static, BTreeMap<String, &'static Variants>> {
    static STARTED: Mutex<BTreeMap<String, &'static Variants>> = Mutex::new(BTreeMap::new());
    STARTED.lock().expect("starting a game's program does not panic")
}

/// Finds one of the built-in [games](mage_games::GAMES) by its name, in any letter case.
///
/// The name `bridge:COMMAND` gives a game that the program COMMAND runs, speaking the protocol of
/// `docs/bridge.md`. The program is started the first time that it is asked for, and is kept for the
/// life of the process.
pub fn find_game(name: &str) -> Result<&'static dyn Game> {
    let parts = name.trim().split_at_checked(BRIDGE.len());
    let Some((_, command)) = parts.filter(|(start, _)| start.eq_ignore_ascii_case(BRIDGE)) else {
        return Ok(mage_games::game(name)?);
    };
    let mut started = started();
    if !started.contains_key(command) {
        let connection = &*Box::leak(Box::new(Connection::start(command.trim())?));
        let variants = Variants {
            with_rewards: BridgedGame { connection, shows_rewards: true },
            without_rewards: BridgedGame { connection, shows_rewards: false },
        };
        started.insert(command.to_owned(), Box::leak(Box::new(variants)));
    }
    let variants: &'static Variants = started[command];
    Ok(&variants.with_rewards)
}

/// Whether this is the tokenizer of a pocket model that a game's tutor taught.
pub fn is_tutored(tokenizer: &Tokenizer) -> bool {
    !PromptFormat::of(tokenizer).is_chat() && !writes_generic_notes(tokenizer)
}

/// The game, with the text that its player was trained on. A tutor-taught model has never seen the
/// reward lines of a bridged game, so it plays without them. Every other game has only one text.
pub fn for_player(game: &'static dyn Game, is_tutored: bool) -> &'static dyn Game {
    let is_this_game = |variants: &&Variants| ptr::addr_eq(game, &variants.with_rewards);
    match started().values().copied().find(is_this_game) {
        Some(variants) if is_tutored => &variants.without_rewards,
        _ => game,
    }
}
