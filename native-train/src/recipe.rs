//! A recipe from a preset or a TOML file, with `--set` applied.

use std::path::Path;

use anyhow::Result;
use mage_games::{PRESETS, describe_toml_error, preset, tutor_preset};
use mage_learn::{train::Recipe, writes_generic_notes};
use serde::de::DeserializeOwned;
use toml::{
    Table,
    de::{DeTable, DeValue},
};

use crate::{
    files, games,
    models::{self, Role},
    refuse,
    run_folder::{FLOAT, RECIPE},
};

/// The keys of this table may be paths, so they keep their letter case and their dots.
const OPPONENTS: &str = "opponents";

/// Reads the recipe of a run that is to go into `out`. `base` takes the place of the recipe's own.
///
/// The newest format's defaults, and its presets, are for a model that writes generic notes. So a run
/// that began under format 1, or that starts from any other model, is read as format 1 would read it.
pub fn load(
    source: &str,
    changes: &[String],
    base: Option<&str>,
    out: Option<&Path>,
) -> Result<Recipe> {
    let begun = out.and_then(|out| read(&out.join(RECIPE)).ok());
    let mut recipe = assemble(source, changes, base, begun.map_or(Recipe::FORMAT, |it| it.format))?;
    if recipe.base.as_deref().is_some_and(|base| !may_write_generic_notes(base)) {
        recipe = assemble(source, changes, base, 1)?;
    }
    let blame = |error: &dyn std::fmt::Display| {
        refuse(format!("{source}{}: {error}", if changes.is_empty() { "" } else { ", with --set" }))
    };
    let game = games::find(&recipe.game).map_err(|error| blame(&error))?;
    recipe.validate_for(game).map_err(|error| blame(&error))?;
    if let Ok(own) = mage_games::game(&recipe.game) {
        recipe.game = own.name().to_owned();
    }
    if recipe.opponents.is_empty() {
        recipe.opponents.insert(game.opponents()[0].name.to_owned(), 1.0);
    }
    game.population(&opponents(&recipe)?).map_err(|error| blame(&error))?;
    Ok(recipe)
}

/// A model that cannot be read is refused later, with the cause.
fn may_write_generic_notes(base: &str) -> bool {
    let tokenizer = || {
        let source = models::Source::in_run(base.as_ref(), FLOAT, Role::Mage)?;
        let is_small = !source.config.is_large();
        is_small.then(|| source.read(Role::Mage).map(|model| model.tokenizer)).transpose()
    };
    !models::is_name(base)
        && tokenizer().map_or(true, |it| it.as_ref().is_some_and(writes_generic_notes))
}

/// `format` is that of a file which names none. Under format 1 a preset's name means its tutor's version.
fn assemble(source: &str, changes: &[String], base: Option<&str>, format: u32) -> Result<Recipe> {
    let tutored = tutor_preset(source).filter(|_| format == 1);
    let mut table = match tutored.or_else(|| preset(source)) {
        Some(preset) => parse_table(preset.name, preset.text)?,
        None if files::is_path(source) || Path::new(source).is_file() => {
            read_table(source.as_ref())?
        }
        None => {
            let names = PRESETS.iter().map(|preset| preset.name).collect::<Vec<_>>().join(", ");
            return Err(refuse(format!(
                "unknown preset {source:?}; choose one of: {names}, or a TOML file"
            )));
        }
    };
    for change in changes {
        apply(&mut table, change).map_err(|cause| refuse(format!("--set {change}: {cause}")))?;
    }
    let mut recipe = with_defaults(table, format)?;
    recipe.base = base.map(str::to_owned).or(recipe.base);
    anchor_paths(&mut recipe, "".as_ref())?;
    Ok(recipe)
}

/// Reads the recipe that a run has saved.
pub fn read(path: &Path) -> Result<Recipe> {
    with_defaults(read_table(path)?, 1)
}

/// The settings that a file names, with its paths made absolute.
fn read_table(path: &Path) -> Result<Table> {
    let mut table = parse_table(&path.display().to_string(), &files::read_text(path)?)?;
    let mut recipe: Recipe = table.clone().try_into()?;
    anchor_paths(&mut recipe, path.parent().unwrap_or(path))?;
    table.extend(recipe.base.map(|base| ("base".to_owned(), base.into())));
    table.insert(OPPONENTS.to_owned(), recipe.opponents.into());
    Ok(table)
}

fn parse_table(name: &str, text: &str) -> Result<Table> {
    // The typed reading comes first, since only its errors have a place in the file.
    parse::<Recipe>(name, text)?;
    parse(name, text)
}

/// A recipe that names no protocol has its game's.
fn with_defaults(table: Table, format: u32) -> Result<Recipe> {
    let names_protocol = table.get("rules").and_then(|rules| rules.get("protocol")).is_some();
    let mut recipe = Recipe::from_table(table, format)?;
    if !names_protocol && let Ok(game) = games::find(&recipe.game) {
        recipe.rules.protocol = game.default_protocol();
    }
    Ok(recipe)
}

/// Those with a weight other than 0, with their files read.
pub fn opponents(recipe: &Recipe) -> Result<Vec<(mage_core::Opponent, f64)>> {
    let weighted = recipe.opponents.iter().filter(|(_, weight)| **weight != 0.0);
    weighted.map(|(name, &weight)| Ok((files::opponent(name)?, weight))).collect()
}

/// TOML whose keys may be in any letter case.
pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    // Keys are lowered where they stand, so that an error still points at the right place.
    fn lower_keys(table: &DeTable, text: &mut String) {
        for (key, value) in table {
            text.get_mut(key.span()).into_iter().for_each(str::make_ascii_lowercase);
            let values = match value.get_ref() {
                _ if key.get_ref().eq_ignore_ascii_case(OPPONENTS) => &[],
                DeValue::Array(items) => &items[..],
                _ => std::slice::from_ref(value),
            };
            for inner in values.iter().filter_map(|value| value.get_ref().as_table()) {
                lower_keys(inner, text);
            }
        }
    }

    let describe = |error| describe_toml_error(name, text, &error);
    let mut lowered = text.to_owned();
    lower_keys(DeTable::parse(text).map_err(describe)?.get_ref(), &mut lowered);
    Ok(toml::from_str(&lowered).map_err(describe)?)
}

fn apply(table: &mut Table, change: &str) -> Result<(), String> {
    let (key, text) = change.split_once('=').ok_or("write KEY=VALUE, like mage.updates=100")?;
    let (key, text) = (key.trim(), text.trim());
    let value = text.parse().unwrap_or_else(|_| toml::Value::String(text.to_owned()));
    match key.split_once('.') {
        None => table.insert(key.to_ascii_lowercase(), value),
        Some((section, key)) => {
            let section = section.to_ascii_lowercase();
            let key = if section == OPPONENTS { key.to_owned() } else { key.to_ascii_lowercase() };
            let inner = table.entry(&section).or_insert_with(|| Table::new().into());
            inner
                .as_table_mut()
                .ok_or(format!("{section} has no keys under it"))?
                .insert(key, value)
        }
    };
    table.clone().try_into::<Recipe>().map(drop).map_err(|error| error.message().to_owned())
}

/// Makes the recipe's paths absolute, so that the copy in the run's folder means the same files.
fn anchor_paths(recipe: &mut Recipe, folder: &Path) -> Result<()> {
    let anchor = |path: &str| -> Result<String> {
        let absolute = std::path::absolute(folder.join(path));
        Ok(absolute
            .map_err(|error| files::cannot("find", path.as_ref(), error))?
            .display()
            .to_string())
    };
    let is_on_the_hub = |base: &&String| models::is_name(base) && !folder.join(base).exists();
    if recipe.base.as_ref().filter(is_on_the_hub).is_none() {
        recipe.base = recipe.base.as_deref().map(anchor).transpose()?;
    }
    for (name, weight) in std::mem::take(&mut recipe.opponents) {
        let name = if files::is_path(&name) { anchor(&name)? } else { name.to_ascii_lowercase() };
        recipe.opponents.insert(name, weight);
    }
    Ok(())
}
