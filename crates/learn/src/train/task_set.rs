//! The games and opponents that a run trains on.

use mage_core::{Game, InputError, Opponent, Population, Teacher};

use super::{recipe::Recipe, warm_start::distillation::DistillationData};

pub(super) struct TaskSet {
    pub game: &'static dyn Game,
    /// The members of the population, with their weights.
    pub opponents: Vec<(Opponent, f64)>,
    pub population: Box<dyn Population>,
    /// The game's fixed opponent alone, for `mage.one_opponent`.
    pub fixed_population: Box<dyn Population>,
    /// The default population of each of the recipe's other games.
    pub other_populations: Vec<Box<dyn Population>>,
    /// The game, and then the recipe's other games.
    pub all_games: Vec<&'static dyn Game>,
    /// The transcripts that the warm start imitates, if the run distils another model.
    pub distillation: Option<DistillationData>,
}

impl TaskSet {
    /// Fails if the recipe is invalid, or does not suit the games and the opponents.
    pub fn new(
        recipe: &Recipe,
        game: &'static dyn Game,
        other_games: &[&'static dyn Game],
        opponents: &[(Opponent, f64)],
        distillation: Option<DistillationData>,
    ) -> Result<Self, InputError> {
        recipe.validate_settings(game)?;
        let has_exact_targets =
            distillation.is_none() && recipe.warm_start.teacher() != Teacher::Tutor;
        if has_exact_targets && recipe.warm_start.draws > Some(1) {
            let cause = "warm_start.draws is for a tutor, or for distillation; leave it out";
            return Err(InputError(cause.into()));
        }
        let (named, given) = (recipe.other_games.len(), other_games.len());
        if named != given {
            let cause = format!("the recipe names {named} other_games, but {given} were given");
            return Err(InputError(cause));
        }
        let fixed_opponent = (Opponent::Named(game.fixed_opponent().into()), 1.0);
        Ok(Self {
            game,
            opponents: opponents.to_vec(),
            other_populations: other_games.iter().map(|it| it.default_population()).collect(),
            population: game.population(opponents)?,
            fixed_population: game.population(&[fixed_opponent])?,
            all_games: [&[game], other_games].concat(),
            distillation,
        })
    }

    /// The population of each of [`all_games`](Self::all_games).
    pub fn all_populations(&self) -> Vec<&dyn Population> {
        std::iter::once(&self.population).chain(&self.other_populations).map(|it| &**it).collect()
    }
}
