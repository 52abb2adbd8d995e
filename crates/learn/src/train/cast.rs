//! The games and opponents of a run, and the tokenizer that their text calls for.

use std::collections::{BTreeMap, BTreeSet};

use mage_core::{Game, InputError, Opponent, Population, Prompt, Seed, Teacher, note};
use mage_model::{Config, Model, Tokenizer};

use super::{
    DistillationData, Recipe,
    demonstration::Demonstration,
    gradient::Bundle,
    vocabulary::Corpus,
    warm_start::{self, Example},
};
use crate::{Error, Result, prompt::max_free_text_tokens};

/// The tokenizer is trained on this many transcripts of each game.
const TOKENIZER_TRANSCRIPTS: usize = 600;

/// The least and the most tokens of a context that is sized to the game's text.
const CONTEXT: [usize; 2] = [256, 4096];
/// The tokens that every pocket model has: one for each byte, and the end of a text.
const BASIC_TOKENS: usize = 257;

pub(super) struct Cast {
    pub game: &'static dyn Game,
    /// The members of the population, with their weights.
    pub opponents: Vec<(Opponent, f64)>,
    pub population: Box<dyn Population>,
    /// The game's fixed opponent alone.
    pub fixed: Box<dyn Population>,
    /// The default opponent of each of the recipe's other games.
    pub others: Vec<Box<dyn Population>>,
    /// The game, and then the others.
    games: Vec<&'static dyn Game>,
    lessons: Option<DistillationData>,
}

impl Cast {
    pub fn new(
        game: &'static dyn Game,
        other_games: &[&'static dyn Game],
        recipe: &Recipe,
        opponents: &[(Opponent, f64)],
        lessons: Option<DistillationData>,
    ) -> std::result::Result<Self, InputError> {
        recipe.validate_settings(game)?;
        let has_exact_targets = lessons.is_none() && recipe.warm_start.teacher() != Teacher::Tutor;
        if has_exact_targets && recipe.warm_start.draws > Some(1) {
            let cause = "warm_start.draws is for a tutor, or for distillation; leave it out";
            return Err(InputError(cause.into()));
        }
        if other_games.len() != recipe.other_games.len() {
            let (named, given) = (recipe.other_games.len(), other_games.len());
            let cause = format!("the recipe names {named} other_games, but {given} were given");
            return Err(InputError(cause));
        }
        let others = other_games.iter().map(|other| other.default_population()).collect();
        let games = [&[game], other_games].concat();
        let (population, fixed) = (
            game.population(opponents)?,
            game.population(&[(Opponent::Named(game.fixed_opponent().into()), 1.0)])?,
        );
        Ok(Self { game, opponents: opponents.to_vec(), population, fixed, others, games, lessons })
    }

    /// One for each game.
    fn for_warm_start(&self) -> Vec<&dyn Population> {
        std::iter::once(&self.population)
            .chain(&self.others)
            .map(|population| &**population)
            .collect()
    }

    /// A transcript of the warm start for each seed: of the model that is distilled, or else of the
    /// recipe's teacher.
    pub fn bundle(&self, model: &Model, recipe: &Recipe, seeds: &[Seed]) -> Result<Bundle> {
        let (mut bundle, populations) = (Bundle::new(), self.for_warm_start());
        let (rules, settings) = (recipe.rules, recipe.warm_start);
        let draws = settings.draws.unwrap_or(1);
        for &seed in seeds {
            let mut rng = seed.named("game").rng();
            let examples = match (&self.lessons, settings.teacher()) {
                (Some(lessons), _) => {
                    lessons.examples(rng.below(lessons.count()), draws, &mut rng)?
                }
                (None, Teacher::Tutor) => {
                    warm_start::record(rng.pick(&populations), rules, seed, draws)?
                }
                (None, teacher) => {
                    let shown = Demonstration::play(rng.pick(&populations), rules, seed, teacher)?;
                    bundle.extend(shown.traces(model, settings.prediction.unwrap_or(0.0))?);
                    continue;
                }
            };
            for example in examples {
                bundle.push((example.trace(model)?, 1.0));
            }
        }
        Ok(bundle)
    }

    /// Text like that which a model with the recipe's teacher reads, for its probe.
    pub fn probe_text(&self, recipe: &Recipe) -> Result<String> {
        let (population, rules) = (&*self.population, recipe.rules);
        let text = match recipe.warm_start.teacher() {
            Teacher::Tutor => {
                let examples = warm_start::transcript(population, rules, Seed(0))?;
                examples.last().into_iter().flat_map(Example::pieces).collect()
            }
            teacher => {
                let shown = Demonstration::play(population, rules, Seed(0), teacher)?;
                shown.meta.prompt().pieces().collect()
            }
        };
        Ok(Some(text).filter(|text: &String| !text.is_empty()).unwrap_or(Prompt::CUE.into()))
    }

    /// Makes a tokenizer for the games' text, and sizes a decoder to it.
    pub fn design(&self, recipe: &Recipe) -> Result<(Config, Tokenizer)> {
        if recipe.warm_start.teacher() != Teacher::Tutor {
            return self.design_for_generic_notes(recipe);
        }
        let lists: Vec<_> = self.games.iter().map(|game| game.phrases()).collect();
        let tokenizer = match lists.iter().any(Vec::is_empty) || self.free_teacher().is_some() {
            true => self.train_tokenizer(recipe)?,
            false => Tokenizer::of_phrases(&[lists.concat(), vec![Prompt::CUE.into()]].concat())?,
        };
        let context = Some(recipe.model.context).filter(|&tokens| tokens > 0);
        let context = context.unwrap_or(2 * CONTEXT[0]);
        Ok((recipe.model.config(tokenizer.size(), context), tokenizer))
    }

    fn design_for_generic_notes(&self, recipe: &Recipe) -> Result<(Config, Tokenizer)> {
        let (teacher, mut sample) = (recipe.warm_start.teacher(), Vec::new());
        for (game, population) in self.games.iter().zip(self.for_warm_start()) {
            for index in 0..TOKENIZER_TRANSCRIPTS {
                let seed = Seed(recipe.seed).named("tokenizer").nth(index);
                let shown = Demonstration::play(population, recipe.rules, seed, teacher)?;
                Error::check(self.game)?;
                if teacher == Teacher::Demonstrator
                    && shown.meta.environment().demonstrator().is_none()
                {
                    let name = game.name();
                    let cause =
                        format!("{name} has no demonstrator; set warm_start.teacher to generic");
                    return Err(InputError(cause).into());
                }
                sample.push(shown);
            }
        }

        let listed = self.games.iter().flat_map(|game| game.phrases());
        let mut corpus =
            Corpus::new(listed.chain(note::fixed_phrases()).chain([Prompt::CUE.into()]));
        count_pieces(&sample).into_iter().for_each(|(piece, count)| corpus.add(piece, count));
        self.lessons
            .iter()
            .flat_map(DistillationData::foreign_notes)
            .for_each(|it| corpus.add(&it, 1));
        let tokenizer =
            Tokenizer::of_phrases(&corpus.phrases(recipe.model.vocabulary - BASIC_TOKENS))?;
        let context = context_for(&sample, &tokenizer, recipe.model.context)?;
        Ok((recipe.model.config(tokenizer.size(), context), tokenizer))
    }

    /// A teacher who writes notes in words of its own.
    fn free_teacher(&self) -> Option<&DistillationData> {
        self.lessons.as_ref().filter(|lessons| !lessons.keeps_to_the_grammar())
    }

    fn train_tokenizer(&self, recipe: &Recipe) -> Result<Tokenizer> {
        let mut texts = BTreeSet::new();
        if let Some(lessons) = self.free_teacher() {
            for trial in 0..lessons.count().min(TOKENIZER_TRANSCRIPTS) {
                let examples = lessons.examples(trial, 1, &mut Seed(0).rng())?;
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

/// The pieces of text that a model will read or write. A quote that repeats the episode word for word
/// is left out, so that it is spelled with the episode's own tokens.
fn count_pieces(sample: &[Demonstration]) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for shown in sample {
        let (records, environments) = (shown.meta.records(), shown.meta.environments());
        let read = environments.iter().flat_map(|environment| environment.text());
        let legal = records.iter().flat_map(|record| &record.moves).flat_map(|made| &made.legal);
        let all: String = read.clone().map(String::as_str).collect();
        let noted = shown.note_pieces().filter(|piece| !all.contains(piece));
        let pieces = read.chain(legal).map(String::as_str).chain(noted);
        pieces.for_each(|piece| *counts.entry(piece).or_default() += 1);
    }
    counts
}

/// The context that the recipe asks for, if the sample fits in it. If it asks for 0, the context has
/// room for twice the longest meta-episode of the sample, since a trained agent may play for longer.
fn context_for(sample: &[Demonstration], tokenizer: &Tokenizer, asked: usize) -> Result<usize> {
    let (mut episode, mut note, mut memory) = (0, 0, 0);
    for Demonstration { meta, .. } in sample {
        for environment in meta.environments() {
            episode = episode.max(tokenizer.encode(environment.text())?.len() + 2);
        }
        for written in meta.records().iter().flat_map(|record| &record.reflection) {
            note = note.max(tokenizer.encode([format!(" {}", written.text)])?.len() + 1);
        }
        memory = memory.max(tokenizer.encode(meta.prompt().memory.concat())?.len());
    }
    let ample = (2 * (memory + episode + note)).max(6 * note).next_multiple_of(64);
    let context = if asked == 0 { ample.clamp(CONTEXT[0], CONTEXT[1]) } else { asked };
    let room = max_free_text_tokens(tokenizer, context);
    if note <= room && episode + room <= context {
        return Ok(context);
    }
    let advice = match asked {
        0 => "shorten the game's text, or train a pretrained model".to_owned(),
        _ => format!("set it to 0, which gives {}", ample.clamp(CONTEXT[0], CONTEXT[1])),
    };
    Err(InputError(format!(
        "model.context of {context} tokens is too small for episodes of up to {episode} tokens and \
         notes of up to {note}; {advice}"
    ))
    .into())
}
