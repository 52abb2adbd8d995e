//! `--game`: one of the project's own, or a bridged one.

use std::{collections::BTreeMap, sync::Mutex};

use anyhow::Result;
use mage_core::Game;
use mage_learn::writes_generic_notes;
use mage_model::Tokenizer;

use crate::bridge::{Bridge, Bridged};

const BRIDGE: &str = "bridge:";

/// A bridge's program is started the first time that it is asked for.
pub fn find(name: &str) -> Result<&'static dyn Game> {
    find_for(name, false)
}

/// Whether this is the tokenizer of a pocket model that a tutor taught.
pub fn is_tutored(tokenizer: &Tokenizer) -> bool {
    tokenizer.manner().is_none() && !writes_generic_notes(tokenizer)
}

/// The game with the text that its player knows: a tutor's pupil reads no rewards in a bridged game.
pub fn find_for(name: &str, is_tutored: bool) -> Result<&'static dyn Game> {
    static STARTED: Mutex<BTreeMap<String, &'static [Bridged; 2]>> = Mutex::new(BTreeMap::new());

    let parts = name.trim().split_at_checked(BRIDGE.len());
    let Some((_, command)) = parts.filter(|(start, _)| start.eq_ignore_ascii_case(BRIDGE)) else {
        return Ok(mage_games::game(name)?);
    };
    let mut started = STARTED.lock().expect("starting a bridge does not panic");
    if !started.contains_key(command) {
        let bridge = &*Box::leak(Box::new(Bridge::start(command.trim())?));
        let games = [true, false].map(|tells_rewards| Bridged { bridge, tells_rewards });
        started.insert(command.to_owned(), Box::leak(Box::new(games)));
    }
    Ok(&started[command][usize::from(is_tutored)])
}
