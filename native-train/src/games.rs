//! Finds a game by its name: a built-in game, or one that another program runs.

use std::{
    collections::BTreeMap,
    ptr,
    sync::{Mutex, MutexGuard},
};

use anyhow::Result;
use mage_core::Game;
use mage_games::alfworld;
use mage_learn::{PromptFormat, writes_generic_notes};
use mage_model::Tokenizer;

use crate::{
    alfworld_data,
    bridge::{BridgedGame, Connection, Program, Variant},
    error::bad_input,
    shortened::shorten,
};

const BRIDGE: &str = "bridge:";
const SHORT: &str = "short:";

/// Every variant of a bridged game that has been handed out, so that it can be known by its address.
static BRIDGED: Mutex<Vec<&BridgedGame>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("starting a game's program does not panic")
}

fn hand_out(game: BridgedGame) -> &'static BridgedGame {
    let mut all = lock(&BRIDGED);
    let is_same =
        |it: &&BridgedGame| ptr::eq(it.connection, game.connection) && it.variant == game.variant;
    all.iter().copied().find(is_same).unwrap_or_else(|| {
        all.push(Box::leak(Box::new(game)));
        all[all.len() - 1]
    })
}

fn as_bridged(game: &dyn Game) -> Option<BridgedGame> {
    lock(&BRIDGED).iter().find(|it| ptr::addr_eq(game, **it)).map(|it| **it)
}

fn game_of(connection: Connection) -> &'static BridgedGame {
    let variant = Variant { shows_rewards: true, has_person: false };
    hand_out(BridgedGame { connection: Box::leak(Box::new(connection)), variant })
}

/// Finds one of the built-in [games](mage_games::GAMES) by its name, in any letter case.
///
/// The name `bridge:COMMAND` gives a game that the program COMMAND runs, speaking the protocol of
/// `docs/bridge.md`. The program is started the first time that it is asked for, and is kept until it
/// fails or the process ends. If it plays the real ALFWorld, `short:COMMAND` gives that game in the
/// shortened text of the built-in `alfworld`, whose own games are read from `ALFWORLD_DATA`.
pub fn find_game(name: &str) -> Result<&'static dyn Game> {
    let after = |prefix: &str| {
        let (start, rest) = name.trim().split_at_checked(prefix.len())?;
        start.eq_ignore_ascii_case(prefix).then_some(rest)
    };
    if let Some(command) = after(SHORT) {
        return shorten(find_game(&[BRIDGE, command].concat())?);
    }
    let Some(command) = after(BRIDGE) else {
        let game = mage_games::game(name)?;
        return if game.name() == alfworld::GAME.name() { alfworld_data::game() } else { Ok(game) };
    };
    static STARTED: Mutex<BTreeMap<String, &BridgedGame>> = Mutex::new(BTreeMap::new());
    let mut started = lock(&STARTED);
    // A program that has failed is started anew, so that a process which goes on can try again.
    if started.get(command).is_none_or(|game| game.fault().is_some()) {
        started.insert(command.to_owned(), game_of(Connection::start(command.trim())?));
    }
    Ok(started[command])
}

/// The game that `program` runs. `subject` is what an error's sentence calls it.
pub fn connect_game(subject: String, program: Box<dyn Program>) -> Result<&'static dyn Game> {
    Ok(game_of(Connection::greet(subject, program)?))
}

/// Whether this is a built-in game, and not another that has the name of one.
pub fn is_built_in(game: &dyn Game) -> bool {
    as_bridged(game).is_none() && mage_games::game(game.name()).is_ok()
}

/// Whether this is the tokenizer of a pocket model that a game's tutor taught.
pub fn is_tutored(tokenizer: &Tokenizer) -> bool {
    !PromptFormat::of(tokenizer).is_chat() && !writes_generic_notes(tokenizer)
}

/// The game, with the text that its player was trained on. A tutor-taught model has never seen the
/// reward lines of a bridged game, so it plays without them. Every other game has only one text.
pub fn for_player(game: &'static dyn Game, is_tutored: bool) -> &'static dyn Game {
    let Some(mut bridged) = as_bridged(game).filter(|_| is_tutored) else { return game };
    bridged.variant.shows_rewards = false;
    hand_out(bridged)
}

/// The two-player game, with a person in the opponent's seat. A bridged game's program has to offer that.
pub fn against_person(game: &'static dyn Game) -> Result<&'static dyn Game> {
    let Some(mut bridged) = as_bridged(game) else { return Ok(game) };
    if !bridged.is_playable() {
        return Err(bad_input(format!(
            "{} has no seat for a person; its program must say that it is playable, in protocol 2",
            game.name()
        )));
    }
    bridged.variant.has_person = true;
    Ok(hand_out(bridged))
}
