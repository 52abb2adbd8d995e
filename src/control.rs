//! Each game's strongest untrained control, as `mage eval --control` chose it against the game's
//! default opponent. `cargo xtask results` writes the file.

use std::collections::HashMap;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Control {
    pub temperature: f64,
    pub plan: Option<String>,
}

impl Control {
    /// `None` for a game whose control has not been recorded.
    pub fn of(game: &str) -> Option<Self> {
        let all = serde_json::from_str(include_str!("../public/results/controls.json"));
        let mut all: HashMap<String, Self> = all.expect("the file is valid");
        all.remove(game)
    }

    /// The flags with which `mage eval` plays this control. No shipped plan holds a character that
    /// would need escaping in a shell.
    pub fn flags(&self) -> String {
        let plan =
            self.plan.as_ref().map(|plan| format!(" --plan '{}'", plan.replace('\n', " | ")));
        format!("--method reflexion --temperature {}{}", self.temperature, plan.unwrap_or_default())
    }
}
