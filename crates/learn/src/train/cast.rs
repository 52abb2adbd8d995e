//! The games and opponents of a run, and the tokenizer that their text calls for.

use std::collections::BTreeSet;

use mage_core::{Game, InputError, Opponent, Population, Seed};
use mage_model::{Config, Tokenizer};

use super::{
    Recipe,
    warm_start::{self, Example},
};
use crate::Result;

/// The tokenizer is trained on this many transcripts of each game.
const TOKENIZER_TRANSCRIPTS: usize = 600;

pub(super) struct Cast {
    pub game: &'static dyn Game,
    pub population: Box<dyn Population>,
    /// The game's fixed opponent alone.
    pub fixed: Box<dyn Population>,
    /// The default opponent of each of the recipe's other games.
    pub others: Vec<Box<dyn Population>>,
    phrase_pattern: String,
}

impl Cast {
    pub fn new(
        recipe: &Recipe,
        opponents: &[(Opponent, f64)],
    ) -> std::result::Result<Self, InputError> {
        recipe.validate()?;
        let game = mage_games::game(&recipe.game)?;
        let (mut others, mut patterns) = (Vec::new(), vec![game.phrase_pattern()]);
        for name in &recipe.other_games {
            let other = mage_games::game(name)?;
            others.push(other.default_population());
            patterns.push(other.phrase_pattern());
        }
        let (population, fixed) = (
            game.population(opponents)?,
            game.population(&[(Opponent::Named(game.fixed_opponent().into()), 1.0)])?,
        );
        Ok(Self { game, population, fixed, others, phrase_pattern: patterns.join("|") })
    }

    /// One for each game.
    pub fn for_warm_start(&self) -> Vec<&dyn Population> {
        std::iter::once(&self.population)
            .chain(&self.others)
            .map(|population| &**population)
            .collect()
    }

    /// Trains a tokenizer on the tutors' transcripts, and sizes a decoder to it.
    pub fn design(&self, recipe: &Recipe) -> Result<(Config, Tokenizer)> {
        let mut texts = BTreeSet::new();
        for population in self.for_warm_start() {
            for index in 0..TOKENIZER_TRANSCRIPTS {
                let seed = Seed(recipe.seed).named("tokenizer").nth(index);
                let examples = warm_start::transcript(population, recipe.rules, seed)?;
                texts.extend(examples.iter().flat_map(Example::pieces).map(str::to_owned));
            }
        }
        let texts: Vec<String> = texts.into_iter().collect();
        let tokenizer = Tokenizer::train(&texts, &self.phrase_pattern, recipe.model.vocabulary)?;
        Ok((recipe.model.config(tokenizer.size()), tokenizer))
    }
}
