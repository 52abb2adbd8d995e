//! Parses the TOML of recipes and studies, whose keys may be in any letter case.

use std::path::Path;

use anyhow::Result;
use mage_games::describe_toml_error;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::files;

/// The keys of this table may be paths, so they keep their letter case and their dots.
pub const OPPONENTS: &str = "opponents";

/// Reads and parses a file. An error names the file, the line and the column.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(&path.display().to_string(), &files::read_text(path)?)
}

/// Parses `text`, which errors call `name`.
pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    let describe = |error| describe_toml_error(name, text, &error);
    let mut lowered = text.to_owned();
    lower_keys(DeTable::parse(text).map_err(describe)?.get_ref(), &mut lowered);
    Ok(toml::from_str(&lowered).map_err(describe)?)
}

/// Lower-cases the table's keys in the text itself, so that an error still points at the right place.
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
