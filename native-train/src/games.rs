//! `--game`: one of the project's own, or a bridged one.

use std::{collections::BTreeMap, sync::Mutex};

use anyhow::Result;
use mage_core::Game;

use crate::bridge::{Bridge, Bridged};

const BRIDGE: &str = "bridge:";

/// A bridge's program is started the first time that it is asked for.
pub fn find(name: &str) -> Result<&'static dyn Game> {
    static STARTED: Mutex<BTreeMap<String, &'static dyn Game>> = Mutex::new(BTreeMap::new());

    let parts = name.trim().split_at_checked(BRIDGE.len());
    let Some((_, command)) = parts.filter(|(start, _)| start.eq_ignore_ascii_case(BRIDGE)) else {
        return Ok(mage_games::game(name)?);
    };
    let mut started = STARTED.lock().expect("starting a bridge does not panic");
    if !started.contains_key(command) {
        let bridge = Box::leak(Box::new(Bridge::start(command.trim())?));
        started.insert(command.to_owned(), Box::leak(Box::new(Bridged(bridge))));
    }
    Ok(started[command])
}
