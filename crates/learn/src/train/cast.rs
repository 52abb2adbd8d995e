//! The games and opponents of a run, and the tokenizer that their text calls for.

use std::collections::BTreeSet;

use mage_core::{Game, InputError, Opponent, Population, Prompt, Rules, Seed};
use mage_model::{Config, Model, Tokenizer};

use super::{
    Lessons, Recipe,
    gradient::Bundle,
    warm_start::{self, Example},
};
use crate::{Error, Result};

/// The tokenizer is trained on this many transcripts of each game.
const TOKENIZER_TRANSCRIPTS: usize = 600;

pub(super) struct Cast {
    pub game: &'static dyn Game,
    pub population: Box<dyn Population>,
    /// The game's fixed opponent alone.
    pub fixed: Box<dyn Population>,
    /// The default opponent of each of the recipe's other games.
    pub others: Vec<Box<dyn Population>>,
    /// The game, and then the others.
    games: Vec<&'static dyn Game>,
    lessons: Option<Lessons>,
}

impl Cast {
    pub fn new(
        game: &'static dyn Game,
        recipe: &Recipe,
        opponents: &[(Opponent, f64)],
        lessons: Option<Lessons>,
    ) -> std::result::Result<Self, InputError> {
        recipe.validate_for(game)?;
        let (mut others, mut games) = (Vec::new(), vec![game]);
        for name in &recipe.other_games {
            let other = mage_games::game(name)?;
            others.push(other.default_population());
            games.push(other);
        }
        let (population, fixed) = (
            game.population(opponents)?,
            game.population(&[(Opponent::Named(game.fixed_opponent().into()), 1.0)])?,
        );
        Ok(Self { game, population, fixed, others, games, lessons })
    }

    /// One for each game.
    fn for_warm_start(&self) -> Vec<&dyn Population> {
        std::iter::once(&self.population)
            .chain(&self.others)
            .map(|population| &**population)
            .collect()
    }

    /// A transcript of the warm start for each seed: the teacher's, or else the tutor's.
    pub fn bundle(
        &self,
        model: &Model,
        rules: Rules,
        seeds: &[Seed],
        draws: usize,
    ) -> Result<Bundle> {
        let (mut bundle, populations) = (Bundle::new(), self.for_warm_start());
        for &seed in seeds {
            let mut dice = seed.named("game").dice();
            let examples = match &self.lessons {
                Some(lessons) => lessons.examples(dice.below(lessons.count()), draws, &mut dice)?,
                None => warm_start::record(dice.pick(&populations), rules, seed, draws)?,
            };
            for example in examples {
                bundle.push((example.trace(model)?, 1.0));
            }
        }
        Ok(bundle)
    }

    /// Makes a tokenizer for the games' text, and sizes a decoder to it.
    pub fn design(&self, recipe: &Recipe) -> Result<(Config, Tokenizer)> {
        let lists: Vec<_> = self.games.iter().map(|game| game.phrases()).collect();
        let tokenizer = match lists.iter().any(Vec::is_empty) || self.free_teacher().is_some() {
            true => self.train_tokenizer(recipe)?,
            false => Tokenizer::of_phrases(&[lists.concat(), vec![Prompt::CUE.into()]].concat())?,
        };
        Ok((recipe.model.config(tokenizer.size()), tokenizer))
    }

    /// A teacher who writes notes in words of its own.
    fn free_teacher(&self) -> Option<&Lessons> {
        self.lessons.as_ref().filter(|lessons| !lessons.keeps_to_the_grammar())
    }

    fn train_tokenizer(&self, recipe: &Recipe) -> Result<Tokenizer> {
        let mut texts = BTreeSet::new();
        if let Some(lessons) = self.free_teacher() {
            for trial in 0..lessons.count().min(TOKENIZER_TRANSCRIPTS) {
                let examples = lessons.examples(trial, 1, &mut Seed(0).dice())?;
                texts.extend(examples.iter().flat_map(Example::pieces).map(str::to_owned));
            }
        }
        for population in self.for_warm_start() {
            for index in 0..TOKENIZER_TRANSCRIPTS {
                let seed = Seed(recipe.seed).named("tokenizer").nth(index);
                let examples = warm_start::transcript(population, recipe.rules, seed)?;
                texts.extend(examples.iter().flat_map(Example::pieces).map(str::to_owned));
            }
        }
        Error::check(self.game)?;
        let texts: Vec<String> = texts.into_iter().collect();
        let patterns: Vec<_> = self.games.iter().map(|game| game.phrase_pattern()).collect();
        Ok(Tokenizer::train(&texts, &patterns.join("|"), recipe.model.vocabulary)?)
    }
}
