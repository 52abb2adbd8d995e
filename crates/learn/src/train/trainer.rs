//! A training run, one step at a time. A step depends on the recipe and the steps before it alone,
//! so a run that is resumed ends as it would have.

use burn::tensor::{Device, Tensor};
use mage_core::{InputError, Opponent, Population, Seed, choice, metrics::Report};
use mage_model::{Config, Decoder, Folder, Model, Probe, Settings, Tokenizer, Weights};
use serde::Serialize;

use super::{
    Recipe,
    checkpoint::State,
    gradient::{Bundle, Learner},
    mage,
    objective::{Objective, Terms},
    optimizer::{Optimizer, schedule},
    warm_start::{self, Example},
};
use crate::{Error, Result, spread::spread};

/// The tokenizer is trained on this many transcripts.
const TOKENIZER_TRANSCRIPTS: usize = 600;
/// Warm-start transcripts that share a tree.
const BUNDLE: usize = 4;

choice! {
    pub enum Stage as "stage" { WarmStart = "warm_start", Mage = "mage" }
}

/// What one step did: a line of `metrics.jsonl`.
#[derive(Debug, Clone, Serialize)]
pub struct Progress {
    /// Counted from 1, through both stages.
    pub step: usize,
    pub stage: Stage,
    pub learning_rate: f64,
    pub loss: f64,
    pub gradient_norm: f64,
    pub tokens: usize,
    #[serde(flatten)]
    pub mage: Option<MageProgress>,
}

#[derive(Debug, Clone, Serialize)]
pub struct MageProgress {
    pub kl_moves: f64,
    pub kl_reflections: f64,
    pub reward_spread: f64,
    /// The batch, as it was played before the update.
    pub batch: Report,
}

pub struct Trainer {
    recipe: Recipe,
    population: Box<dyn Population>,
    state: State,
}

impl Trainer {
    /// Starts from random weights or, to skip the warm start, from `base`.
    pub fn new(
        recipe: Recipe,
        opponents: &[(Opponent, f64)],
        base: Option<Folder>,
        device: &Device,
    ) -> Result<Self> {
        let population = population(&recipe, opponents)?;
        let (step, config, tokenizer, weights) = match base {
            Some(base) => (recipe.warm_start.steps, base.config, base.tokenizer, base.weights),
            None => {
                let (config, tokenizer) = design(&recipe, &*population)?;
                let weights = Weights::random(&config, Seed(recipe.seed).named("weights"));
                (0, config, tokenizer, weights)
            }
        };
        let optimizer = Optimizer::new(weights.to_tensors(device));
        let state = State { step, config, tokenizer, optimizer, base: None };
        Ok(Self { recipe, population, state })
    }

    pub fn resume(
        recipe: Recipe,
        opponents: &[(Opponent, f64)],
        checkpoint: &[u8],
        device: &Device,
    ) -> Result<Self> {
        let population = population(&recipe, opponents)?;
        Ok(Self { recipe, population, state: State::from_bytes(checkpoint, device)? })
    }

    pub async fn checkpoint(&self) -> Result<Vec<u8>> {
        self.state.to_bytes().await
    }

    pub fn steps_done(&self) -> usize {
        self.state.step
    }

    pub fn config(&self) -> &Config {
        &self.state.config
    }

    /// The stage of the next step; none once the run is over.
    pub fn stage(&self) -> Option<Stage> {
        match self.state.step.checked_sub(self.recipe.warm_start.steps) {
            None => Some(Stage::WarmStart),
            Some(update) => (update < self.recipe.mage.updates).then_some(Stage::Mage),
        }
    }

    /// Takes the next step, if there is one.
    pub async fn step(&mut self) -> Result<Option<Progress>> {
        let progress = match self.stage() {
            None => return Ok(None),
            Some(Stage::WarmStart) => self.imitate().await?,
            Some(Stage::Mage) => self.reinforce().await?,
        };
        self.state.step += 1;
        Ok(Some(progress))
    }

    /// The model as `stage` left it, or as it stands if that stage is not over. Its probe, the text
    /// of a transcript, is recorded on `trusted`.
    pub async fn folder(&self, stage: Stage, trusted: &Device) -> Result<Folder> {
        let tensors = match (stage, &self.state.base) {
            (Stage::WarmStart, Some(base)) => base,
            _ => &self.state.optimizer.parameters,
        };
        let Model { tokenizer, settings, .. } = self.model(self.recipe.model.temperature);
        let (config, weights) = (self.state.config.clone(), Weights::from_tensors(tensors).await?);
        let mut folder = Folder { config, tokenizer, weights, settings, probe: None };
        let examples = warm_start::transcript(&*self.population, self.recipe.rules, Seed(0))?;
        let text: String = examples.last().into_iter().flat_map(Example::pieces).collect();
        folder.probe = Some(Probe::record(&folder.load(trusted), &text).await?);
        Ok(folder)
    }

    fn model(&self, temperature: f64) -> Model {
        let game = Some(self.recipe.game.clone());
        Model {
            decoder: Decoder::from_tensors(&self.state.config, &self.state.optimizer.parameters),
            tokenizer: self.state.tokenizer.clone(),
            settings: Settings {
                game,
                temperature,
                memory_entries: self.recipe.rules.episodes - 1,
            },
        }
    }

    async fn imitate(&mut self) -> Result<Progress> {
        let (settings, rules) = (self.recipe.warm_start, self.recipe.rules);
        let seed = Seed(self.recipe.seed).named("warm start").nth(self.state.step);
        let seeds: Vec<Seed> = (0..settings.meta_episodes).map(|index| seed.nth(index)).collect();
        let (model, population) = (self.model(1.0), &*self.population);
        let write = async |seeds: &&[Seed]| warm_start::bundle(&model, population, rules, seeds);
        let bundles = spread(&seeds.chunks(BUNDLE).collect::<Vec<_>>(), true, write).await?;

        let rate = settings.learning_rate * schedule(self.state.step, settings.steps);
        let mut progress = self.progress(Stage::WarmStart, rate);
        self.descend(&bundles, Objective::Imitate, settings.weight_decay, &mut progress).await?;
        Ok(progress)
    }

    async fn reinforce(&mut self) -> Result<Progress> {
        let (settings, update) = (self.recipe.mage, self.state.step - self.recipe.warm_start.steps);
        if self.state.base.is_none() {
            let base: Vec<Tensor<2>> = self.state.optimizer.parameters.clone();
            self.state.optimizer = Optimizer::new(base.clone());
            self.state.base = Some(base);
        }
        let mage::Experience { bundles, report, reward_spread } =
            mage::gather(&self.model(1.0), &*self.population, &self.recipe, update).await?;

        let rate = settings.learning_rate * schedule(update, settings.updates);
        let (mut progress, mut terms) = (self.progress(Stage::Mage, rate), Terms::default());
        for minibatch in bundles.chunks(bundles.len().div_ceil(settings.minibatches)) {
            let objective = Objective::Reinforce(settings.at(update));
            terms.merge(&self.descend(minibatch, objective, 0.0, &mut progress).await?);
        }
        let (kl_moves, kl_reflections) = (terms.kl_moves.mean(), terms.kl_reflections.mean());
        let mage = Some(MageProgress { kl_moves, kl_reflections, reward_spread, batch: report });
        Ok(Progress { loss: terms.loss.mean(), mage, ..progress })
    }

    fn progress(&self, stage: Stage, learning_rate: f64) -> Progress {
        let step = self.state.step + 1;
        Progress {
            step,
            stage,
            learning_rate,
            loss: 0.0,
            gradient_norm: 0.0,
            tokens: 0,
            mage: None,
        }
    }

    async fn descend(
        &mut self,
        bundles: &[Bundle],
        objective: Objective,
        decay: f64,
        progress: &mut Progress,
    ) -> Result<Terms> {
        let (model, state) = (self.model(1.0), &mut self.state);
        let base = state.base.as_ref().map(|base| Decoder::from_tensors(&state.config, base));
        let parameters = &state.optimizer.parameters;
        let learner = Learner { model: &model, parameters, base: base.as_ref(), objective };
        let gradient = learner.gradient(bundles).await?;
        let norm = state.optimizer.step(gradient.tensors, progress.learning_rate, decay).await?;
        if !norm.is_finite() {
            return Err(Error::Diverged(progress.step));
        }
        progress.loss = gradient.terms.loss.mean();
        progress.gradient_norm = progress.gradient_norm.max(norm);
        progress.tokens += gradient.tokens;
        Ok(gradient.terms)
    }
}

fn population(recipe: &Recipe, opponents: &[(Opponent, f64)]) -> Result<Box<dyn Population>> {
    recipe.validate()?;
    Ok(mage_games::game(&recipe.game).map_err(InputError::from)?.population(opponents)?)
}

/// Trains a tokenizer on the tutor's transcripts, and sizes a decoder to it.
fn design(recipe: &Recipe, population: &dyn Population) -> Result<(Config, Tokenizer)> {
    let game = mage_games::game(&recipe.game).map_err(InputError::from)?;
    let mut texts = std::collections::BTreeSet::new();
    for index in 0..TOKENIZER_TRANSCRIPTS {
        let seed = Seed(recipe.seed).named("tokenizer").nth(index);
        let examples = warm_start::transcript(population, recipe.rules, seed)?;
        texts.extend(examples.iter().flat_map(Example::pieces).map(str::to_owned));
    }
    let texts: Vec<String> = texts.into_iter().collect();
    let tokenizer = Tokenizer::train(&texts, game.phrase_pattern(), recipe.model.vocabulary)?;
    Ok((recipe.model.config(tokenizer.size()), tokenizer))
}
