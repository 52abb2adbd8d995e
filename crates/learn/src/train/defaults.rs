//! The defaults of a recipe, which depend on its format.

use toml::{Table, Value};

use super::Recipe;

/// The defaults of format 2, where they differ from those of format 1, which are the types' own.
const DEFAULTS: &str = include_str!("defaults.toml");

impl Recipe {
    /// Reads a recipe with the defaults of its format. `format` is the one that is assumed if the
    /// table names none. Deserializing a `Recipe` directly always gives the defaults of format 1.
    pub fn from_table(mut table: Table, format: u32) -> Result<Self, toml::de::Error> {
        if *table.entry("format").or_insert(format.into()) != Value::from(1) {
            let defaults: Table = DEFAULTS.parse().expect("the defaults are valid");
            for (name, defaults) in defaults {
                let section = table.entry(name).or_insert_with(|| Table::new().into());
                if let (Value::Table(section), Value::Table(defaults)) = (section, defaults) {
                    for (key, value) in defaults {
                        section.entry(key).or_insert(value);
                    }
                }
            }
        }
        table.try_into()
    }
}
