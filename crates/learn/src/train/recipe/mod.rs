//! A recipe: all the settings that decide a training run. `docs/training.md` describes each of
//! them.

mod aids;
mod defaults;
mod mage;
mod model;
mod validate;
mod warm_start;

use std::collections::BTreeMap;

pub use aids::AidSettings;
pub(crate) use mage::MICRO_BATCH_TOKENS;
pub use mage::MageSettings;
use mage_core::{
    Method, Rules,
    bonus::Bonus,
    credit::{Credit, Reward},
};
pub use model::ModelSettings;
use serde::{Deserialize, Serialize};
pub use warm_start::WarmStartSettings;

/// All the settings that decide a training run. [`from_table`](Self::from_table) reads one from
/// TOML.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The version of the recipe format, which selects the defaults.
    #[serde(default = "first_format")]
    pub format: u32,
    /// The name of the game to train on.
    pub game: String,
    /// Further games, which the warm start teaches and `aids.ewc` protects.
    #[serde(default)]
    pub other_games: Vec<String>,
    /// MAGE or one of its baselines.
    #[serde(default = "default_method")]
    pub method: Method,
    /// The seed of the initial weights and of all the data.
    #[serde(default)]
    pub seed: u64,
    /// The initial model, which replaces the warm start: a folder, or a name on Hugging Face.
    pub base: Option<String>,
    /// The opponents' names or files, with their weights. With none, the game's default opponent is
    /// used.
    #[serde(default)]
    pub opponents: BTreeMap<String, f64>,
    #[serde(default)]
    pub rules: Rules,
    #[serde(default)]
    pub model: ModelSettings,
    #[serde(default)]
    pub warm_start: WarmStartSettings,
    #[serde(default)]
    pub mage: MageSettings,
    #[serde(default)]
    pub credit: Credit,
    #[serde(default)]
    pub bonus: Bonus,
    #[serde(default)]
    pub aids: AidSettings,
}

fn default_method() -> Method {
    Method::Mage
}

fn first_format() -> u32 {
    1
}

impl Recipe {
    /// The newest version of the format. Versions differ only in their defaults.
    pub const FORMAT: u32 = 2;

    /// The recipe of the second stage, changed as its method requires. Every method that trains
    /// plays the same number of episodes.
    pub(crate) fn for_method(&self) -> Self {
        let mut recipe = self.clone();
        recipe.rules.memory = self.method.memory().unwrap_or(self.rules.memory);
        match self.method {
            Method::React | Method::Reflexion | Method::AMem => recipe.mage.updates = 0,
            Method::Grpo | Method::Gigpo => {
                recipe.mage.groups *= std::mem::replace(&mut recipe.rules.episodes, 1);
                recipe.credit.step_weight *= f64::from(self.method == Method::Gigpo);
            }
            Method::Lamer => {
                (recipe.credit.reward, recipe.mage.one_opponent) = (Reward::Cumulative, true)
            }
            Method::Mage => {}
        }
        recipe
    }
}
