//! The defaults of a recipe, which depend on its format and its teacher.

use mage_core::Teacher;
use toml::{Table, Value};

use super::Recipe;

/// The defaults of format 2, where they differ from those of format 1, which are the types' own.
const DEFAULTS: &str = include_str!("defaults.toml");

impl Recipe {
    /// Reads a recipe with the defaults of its format. `format` is the one that is assumed if the
    /// table names none. A recipe whose teacher is the tutor always has the defaults of format 1, as
    /// does one that is deserialized directly.
    pub fn from_table(mut table: Table, format: u32) -> Result<Self, toml::de::Error> {
        table.entry("format").or_insert(format.into());
        let bare: Self = table.clone().try_into()?;
        if bare.format == 1 || bare.warm_start.teacher == Some(Teacher::Tutor) {
            return Ok(bare);
        }
        let mut defaults: Table = DEFAULTS.parse().expect("the defaults are valid");
        // Muon works on whole matrices, and not on LoRA's factors.
        defaults["mage"]["muon"] = bare.model.lora().is_none().into();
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

    /// The first setting that is on, among those that work only on generic notes.
    pub(super) fn setting_for_generic_notes(&self) -> Option<&'static str> {
        let mage = &self.mage;
        let settings = [
            ("mage.truth_penalty", mage.truth_penalty() > 0.0),
            ("mage.plan_penalty", mage.plan_penalty() > 0.0),
            ("mage.late_commitment", mage.late_commitment() > 0.0),
            ("mage.rule_credit", mage.rule_credit == Some(true)),
            ("mage.rule_bonus", mage.rule_bonus() > 0.0),
        ];
        settings.into_iter().find_map(|(key, is_on)| is_on.then_some(key))
    }
}
