//! The defaults of a recipe, which depend on its format and its teacher.

use mage_core::Teacher;
use toml::{Table, Value};

use super::Recipe;

/// The defaults of format 2, where they differ from format 1's. Those are the types' `Default`s.
const DEFAULTS: &str = include_str!("defaults.toml");

impl Recipe {
    /// Reads a recipe with the defaults of its format. `format` is the one that is assumed if the
    /// table names none. A recipe whose teacher is the tutor always has the defaults of format 1,
    /// as does one that is deserialized directly.
    pub fn from_table(table: Table, format: u32) -> Result<Self, toml::de::Error> {
        let names = |section, key| table.get(section).is_some_and(|it| it.get(key).is_some());
        let (names_minibatches, names_kv_heads) =
            (names("mage", "minibatches"), names("model", "kv_heads"));
        let mut recipe = Self::with_defaults_of_format(table, format)?;
        // A default gives way to a setting that it would conflict with.
        let Self { mage, model, .. } = &mut recipe;
        if !names_minibatches {
            mage.minibatches = mage.minibatches.min(mage.groups);
        }
        if !names_kv_heads && !model.heads.is_multiple_of(model.kv_heads) {
            model.kv_heads = model.heads;
        }
        Ok(recipe)
    }

    fn with_defaults_of_format(mut table: Table, format: u32) -> Result<Self, toml::de::Error> {
        table.entry("format").or_insert(format.into());
        let as_format_1: Self = table.clone().try_into()?;
        if as_format_1.format == 1 || as_format_1.warm_start.teacher == Some(Teacher::Tutor) {
            return Ok(as_format_1);
        }
        let mut defaults: Table = DEFAULTS.parse().expect("the defaults are valid");
        // Muon works on whole matrices, and not on LoRA's factors.
        defaults["mage"]["muon"] = as_format_1.model.lora().is_none().into();
        for (name, defaults) in defaults {
            let section = table.entry(name).or_insert_with(|| Table::new().into());
            if let (Value::Table(section), Value::Table(defaults)) = (section, defaults) {
                for (key, value) in defaults {
                    section.entry(key).or_insert(value);
                }
            }
        }
        table.try_into()
    }
}
