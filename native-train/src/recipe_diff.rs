//! Finds the settings in which two recipes differ, so that a message can name them.

use std::collections::{BTreeMap, BTreeSet};

use mage_learn::train::Recipe;
use serde_json::Value;

/// A message names at most this many differences.
const MAX_LISTED: usize = 4;

/// A setting that has different values in two recipes. Null is a setting that is not set.
pub struct Difference {
    /// The setting's name as `--set` takes it, like `mage.updates`.
    pub key: String,
    pub old: Value,
    pub new: Value,
}

pub fn differences(old: &Recipe, new: &Recipe) -> Vec<Difference> {
    let (old, new) = (settings(old), settings(new));
    let keys: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let compare = |key: &String| {
        let [old, new] = [&old, &new].map(|it| it.get(key).cloned().unwrap_or_default());
        (old != new).then(|| Difference { key: key.clone(), old, new })
    };
    keys.into_iter().filter_map(compare).collect()
}

/// Lists differences for a message, each like "seed is 7, not 8". The old value comes first.
pub fn describe(differences: &[Difference]) -> String {
    let show = |value: &Value| if value.is_null() { "unset".into() } else { value.to_string() };
    let one = |it: &Difference| format!("{} is {}, not {}", it.key, show(&it.old), show(&it.new));
    let mut listed: Vec<String> = differences.iter().take(MAX_LISTED).map(one).collect();
    if differences.len() > MAX_LISTED {
        listed.push(format!("and {} more", differences.len() - MAX_LISTED));
    }
    listed.join("; ")
}

fn settings(recipe: &Recipe) -> BTreeMap<String, Value> {
    let mut settings = BTreeMap::new();
    let Ok(Value::Object(entries)) = serde_json::to_value(recipe) else {
        unreachable!("a recipe is a struct of plain data")
    };
    for (name, entry) in entries {
        match entry {
            Value::Object(section) => settings
                .extend(section.into_iter().map(|(key, value)| (format!("{name}.{key}"), value))),
            value => settings.extend([(name, value)]),
        }
    }
    settings
}
