//! The names of earlier releases. They keep old programs compiling, and nothing here uses them.

use burn::tensor::Device;
use mage_model::SavedModel;

use super::{DeviceGroup, DistillationData, Initialisation, Stage, Trainer};
use crate::Result;

#[doc(hidden)]
#[deprecated = "renamed to `DeviceGroup`"]
pub type Fleet = DeviceGroup;

#[doc(hidden)]
#[deprecated = "renamed to `DistillationData`"]
pub type Lessons = DistillationData;

#[doc(hidden)]
#[deprecated = "renamed to `Initialisation`"]
pub type Origin<'a> = Initialisation<'a>;

impl Trainer {
    #[doc(hidden)]
    #[deprecated = "renamed to `saved_model`"]
    pub async fn folder(&self, stage: Stage, trusted: &Device) -> Result<SavedModel> {
        self.saved_model(stage, trusted).await
    }

    #[doc(hidden)]
    #[deprecated = "renamed to `truncation_rule`"]
    pub fn forgetting(&self) -> Option<&str> {
        self.truncation_rule()
    }
}

/// The entry points that look a recipe's games up among the built-in ones.
#[cfg(feature = "train")]
#[allow(deprecated)]
mod by_name {
    use burn::tensor::Device;
    use mage_core::{Game, InputError, Opponent};
    use mage_model::SavedModel;

    use crate::train::{DeviceGroup, Initialisation, Recipe, Trainer};

    fn find(name: &str) -> Result<&'static dyn Game, InputError> {
        Ok(mage_games::game(name)?)
    }

    fn other_games(recipe: &Recipe) -> Result<Vec<&'static dyn Game>, InputError> {
        recipe.other_games.iter().map(|name| find(name)).collect()
    }

    impl Recipe {
        #[doc(hidden)]
        #[deprecated = "look the games up, and use `validate_settings`"]
        pub fn validate(&self) -> Result<(), InputError> {
            self.validate_for(find(&self.game)?)
        }

        #[doc(hidden)]
        #[deprecated = "look `other_games` up, and use `validate_settings`"]
        pub fn validate_for(&self, game: &dyn Game) -> Result<(), InputError> {
            self.validate_settings(game)?;
            other_games(self).map(drop)
        }
    }

    impl Trainer {
        #[doc(hidden)]
        #[deprecated = "use `Trainer::from_recipe`"]
        pub fn new(
            recipe: Recipe,
            opponents: &[(Opponent, f64)],
            base: Option<SavedModel>,
            device: &Device,
        ) -> crate::Result<Self> {
            Self::for_game(find(&recipe.game)?, recipe, opponents, base, device)
        }

        #[doc(hidden)]
        #[deprecated = "use `Trainer::from_recipe`"]
        pub fn for_game(
            game: &'static dyn Game,
            recipe: Recipe,
            opponents: &[(Opponent, f64)],
            base: Option<SavedModel>,
            device: &Device,
        ) -> crate::Result<Self> {
            let start = Initialisation { base, ..Initialisation::default() };
            Self::open(game, recipe, opponents, start, DeviceGroup::new(device.clone(), []))
        }

        #[doc(hidden)]
        #[deprecated = "use `Trainer::from_recipe`"]
        pub fn resume(
            recipe: Recipe,
            opponents: &[(Opponent, f64)],
            checkpoint: &[u8],
            device: &Device,
        ) -> crate::Result<Self> {
            Self::resume_for_game(find(&recipe.game)?, recipe, opponents, checkpoint, device)
        }

        #[doc(hidden)]
        #[deprecated = "use `Trainer::from_recipe`"]
        pub fn resume_for_game(
            game: &'static dyn Game,
            recipe: Recipe,
            opponents: &[(Opponent, f64)],
            checkpoint: &[u8],
            device: &Device,
        ) -> crate::Result<Self> {
            let start =
                Initialisation { checkpoint: Some(checkpoint), ..Initialisation::default() };
            Self::open(game, recipe, opponents, start, DeviceGroup::new(device.clone(), []))
        }

        #[doc(hidden)]
        #[deprecated = "use `Trainer::from_recipe`"]
        pub fn open(
            game: &'static dyn Game,
            recipe: Recipe,
            opponents: &[(Opponent, f64)],
            initialisation: Initialisation,
            devices: DeviceGroup,
        ) -> crate::Result<Self> {
            let other_games = other_games(&recipe)?;
            Self::from_recipe(recipe, game, &other_games, opponents, initialisation, devices)
        }
    }
}
