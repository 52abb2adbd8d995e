//! The settings of a recipe, for `mage list settings`.

use anyhow::Result;
use mage_core::Game;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Recipe, terminal::wrapped};

/// Each setting's key, meaning and choices. `build/settings.rs` takes them from the recipe's structs.
static SETTINGS: &[(&str, &str, &[&str])] = include!(concat!(env!("OUT_DIR"), "/settings.rs"));

#[derive(Serialize)]
pub struct Setting {
    key: &'static str,
    /// It is null if the setting is unset, or depends on a game that was not named.
    default: Value,
    meaning: &'static str,
    /// The names that the setting takes, if it takes only a few.
    choices: &'static [&'static str],
}

/// Every setting, with the value that it has in a recipe that names only its game.
pub fn all(game: Option<&dyn Game>) -> Result<Vec<Setting>> {
    let named = toml::Table::from_iter([("game".to_owned(), "".into())]);
    let mut defaults = json!(Recipe::from_table(named, Recipe::FORMAT)?);
    defaults["game"] = json!(game.map(Game::name));
    defaults["rules"]["protocol"] = json!(game.map(Game::default_protocol));
    defaults["opponents"] = json!(game.map(|game| json!({ game.opponents()[0].name: 1.0 })));
    let setting = |&(key, meaning, choices): &(&'static str, _, _)| {
        let default = key.split('.').fold(&defaults, |section, name| &section[name]).clone();
        Setting { key, default, meaning, choices }
    };
    Ok(SETTINGS.iter().map(setting).collect())
}

pub fn render(settings: &[Setting]) -> String {
    let entry = |Setting { key, default, meaning, choices }: &Setting| {
        let default = match (toml::Value::try_from(default), *key) {
            (Ok(value), _) => format!("= {value}"),
            (_, "game") => "(required)".into(),
            (_, "opponents" | "rules.protocol") => "(the game's own)".into(),
            _ => "(unset)".into(),
        };
        let choices = match choices {
            [] => String::new(),
            _ => format!("One of: {}.", choices.join(", ")),
        };
        let heading = wrapped(&format!("{key} {default}"), "");
        format!("{heading}\n{}", wrapped(&format!("{meaning} {choices}"), "    "))
    };
    settings.iter().map(entry).collect::<Vec<_>>().join("\n")
}
