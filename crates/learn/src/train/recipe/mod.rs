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
use mage_model::Settings;
pub(crate) use model::MIN_CONTEXT;
pub use model::ModelSettings;
use serde::{Deserialize, Serialize};
pub(crate) use warm_start::TRANSCRIPTS_PER_TREE;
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

    /// The settings with which the run's model is played and evaluated after `step` steps. `game`
    /// is the name that the game gives itself, if that is known.
    pub(crate) fn play_settings(&self, game: Option<&str>, step: usize) -> Settings {
        // A model that MAGE has not yet updated is the base model, whatever the recipe's method.
        let is_trained = self.method.is_trained() && step > self.warm_start.steps;
        let prescribed = self.method.memory().filter(|_| is_trained);
        Settings {
            game: game.filter(|_| self.other_games.is_empty()).map(str::to_owned),
            temperature: self.model.temperature,
            memory_entries: self.rules.episodes - 1,
            memory: Some(prescribed.unwrap_or(self.rules.memory)),
            method: is_trained.then_some(self.method),
        }
    }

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
