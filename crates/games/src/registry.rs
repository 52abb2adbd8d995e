//! The games and their presets, as `build.rs` lists them.

use mage_core::{Game, UnknownChoice};

/// Every built-in game, in the order of menus and help texts.
pub static GAMES: &[&dyn Game] = include!(concat!(env!("OUT_DIR"), "/games.rs"));

/// Every preset. Each game has one of its own name: the file `presets/NAME.toml` in its folder or,
/// without that file, the default recipe `game = "NAME"`.
pub static PRESETS: &[Preset] = include!(concat!(env!("OUT_DIR"), "/presets.rs"));

/// A training recipe that is built in and has a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Preset {
    /// The name that `mage train` takes: the file's name without `.toml`.
    pub name: &'static str,
    /// The recipe, as TOML.
    pub text: &'static str,
}

/// Finds a game by its name, in any letter case.
pub fn game(name: &str) -> Result<&'static dyn Game, UnknownChoice> {
    let found = GAMES.iter().find(|game| game.name().eq_ignore_ascii_case(name.trim()));
    found.copied().ok_or_else(|| UnknownChoice::new("game", name, GAMES.iter().map(|g| g.name())))
}

/// Finds a preset by its name, in any letter case.
pub fn preset(name: &str) -> Option<Preset> {
    PRESETS.iter().copied().find(|preset| preset.name.eq_ignore_ascii_case(name))
}

/// The version of the preset `name` in which the game's scripted tutor teaches the warm start.
/// It is named `NAME-tutor`, and not every preset has one.
pub fn tutor_preset(name: &str) -> Option<Preset> {
    preset(&format!("{name}-tutor"))
}
