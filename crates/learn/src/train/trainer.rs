//! A training run, one step at a time. A step depends on the recipe and the steps before it alone,
//! so a run that is resumed ends as it would have.

use burn::tensor::{Device, Tensor};
use mage_core::{Opponent, Seed, choice, metrics::Report};
use mage_model::{Adapter, Config, Decoder, Model, Probe, SavedModel, Settings, Weights};
use serde::Serialize;

use super::{
    DeviceGroup, Recipe,
    body::Body,
    cast::Cast,
    checkpoint::State,
    consolidation::Springs,
    gradient::{Bundle, Learner},
    mage,
    matchmaker::Matchmaker,
    objective::{Objective, Terms},
    optimizer::{Optimizer, Stride, WARM_UP_STEPS, schedule},
    recipe::PASS_TOKENS,
    validation::{self, Validated},
};
use crate::{Error, Result, spread::spread};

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
    /// Both are NaN, and null in JSON, if no penalty needs the base model, which is then not run.
    pub kl_moves: f64,
    pub kl_reflections: f64,
    pub reward_spread: f64,
    /// The entropy bonus of this update, with the controller's part.
    pub entropy_bonus: f64,
    /// See [`PlanTally`](mage_core::metrics::PlanTally).
    pub plan_kept: f64,
    pub plan_coverage: f64,
    /// The [objective](Report::objective) on validation seeds, if it was measured after this update.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation: Option<f64>,
    /// The batch, as it was played before the update.
    pub batch: Report,
}

pub struct Trainer {
    pub(super) recipe: Recipe,
    /// The recipe as its method changes it, for the second stage.
    pub(super) plan: Recipe,
    pub(super) cast: Cast,
    pub(super) state: State,
    /// They follow from the base model, so a checkpoint need not hold them.
    pub(super) springs: Option<Springs>,
    pub(super) fleet: DeviceGroup,
    /// One for each device.
    pub(super) bodies: Vec<Body>,
    /// The model that LoRA adapts.
    pub(super) frozen: Option<SavedModel>,
    pub(super) forgetting: Option<String>,
}

impl Trainer {
    pub async fn checkpoint(&self) -> Result<Vec<u8>> {
        self.state.to_bytes().await
    }

    /// In the whole run.
    pub fn steps(&self) -> usize {
        self.recipe.warm_start.steps + self.plan.mage.updates
    }

    pub fn steps_done(&self) -> usize {
        self.state.step
    }

    pub fn config(&self) -> &Config {
        &self.state.config
    }

    /// The rule by which the last update's memories were cut, if any was.
    pub fn truncation_rule(&self) -> Option<&str> {
        self.forgetting.as_deref()
    }

    /// The stage of the next step; none once the run is over.
    pub fn stage(&self) -> Option<Stage> {
        match self.state.step.checked_sub(self.recipe.warm_start.steps) {
            None => Some(Stage::WarmStart),
            Some(update) => (update < self.plan.mage.updates).then_some(Stage::Mage),
        }
    }

    /// Takes the next step, if there is one. If the game fails, the run is as it was before the step.
    pub async fn step(&mut self) -> Result<Option<Progress>> {
        let progress = match self.stage() {
            None => return Ok(None),
            Some(Stage::WarmStart) => self.imitate().await?,
            Some(Stage::Mage) => self.reinforce_and_validate().await?,
        };
        self.state.step += 1;
        Ok(Some(progress))
    }

    /// The step whose weights had the best validation so far, and its score. None without validation.
    pub fn best(&self) -> Option<(usize, f64)> {
        self.state.past.best.map(|best| (best.step, best.score))
    }

    /// The weights that the run has to show: the best that were validated, or else the latest.
    fn result(&self) -> &Vec<Tensor<2>> {
        self.state.best.as_ref().unwrap_or(&self.state.optimizer.parameters)
    }

    /// The model as `stage` left it, or as it stands if that stage is not over. With validation, MAGE
    /// leaves its best model. The probe, the text of a transcript, is recorded on `trusted`.
    pub async fn saved_model(&self, stage: Stage, trusted: &Device) -> Result<SavedModel> {
        let tensors = match (stage, &self.state.base) {
            (Stage::WarmStart, Some(base)) => base,
            _ => self.result(),
        };
        let mut folder = match self.frozen.clone().zip(self.adapter().await?) {
            Some((base, adapter)) if stage == Stage::Mage => adapter.merged(base)?,
            Some((base, adapter)) => adapter.beneath(base)?,
            None => SavedModel {
                config: self.state.config.clone(),
                tokenizer: self.state.tokenizer.clone(),
                weights: Weights::from_tensors(tensors).await?,
                settings: self.settings(stage),
                probe: None,
            },
        };
        let text = self.cast.probe_text(&self.recipe)?;
        folder.probe = Some(Probe::record(&folder.load(trusted), &text).await?);
        Ok(folder)
    }

    /// LoRA's factors as they stand; none in a run that trains every weight.
    pub async fn adapter(&self) -> Result<Option<Adapter>> {
        let Some((lora, _)) = self.state.lora else { return Ok(None) };
        let factors = Weights::from_tensors(self.result()).await?;
        let (tokenizer, settings) = (self.state.tokenizer.clone(), self.settings(Stage::Mage));
        let model = Model { tokenizer, settings, ..self.model(0) };
        Ok(Some(Adapter::new(self.recipe.base.as_deref().unwrap_or(""), &model, lora, &factors)))
    }

    /// For play and evaluation.
    fn settings(&self, stage: Stage) -> Settings {
        // A model that MAGE has not yet updated is the base model, whatever its run was to become.
        let has_updated = self.state.step > self.recipe.warm_start.steps;
        let is_trained = stage == Stage::Mage && self.plan.method.is_trained() && has_updated;
        Settings {
            game: self.recipe.other_games.is_empty().then(|| self.cast.game.name().to_owned()),
            temperature: self.recipe.model.temperature,
            memory_entries: self.recipe.rules.episodes - 1,
            memory: Some(if is_trained { &self.plan } else { &self.recipe }.rules.memory),
            method: is_trained.then_some(self.plan.method),
        }
    }

    /// On the device with this index, sampling from the very distribution that the update is of.
    fn model(&self, device: usize) -> Model {
        let parameters = self.fleet.copy(&self.state.optimizer.parameters, device);
        let mut tokenizer = self.state.tokenizer.clone();
        if let Some(manner) = tokenizer.manner_mut() {
            (manner.top_k, manner.top_p) = (0, 1.0);
        }
        let settings = Settings { temperature: 1.0, ..self.settings(Stage::WarmStart) };
        Model { decoder: self.bodies[device].decoder(&parameters), tokenizer, settings }
    }

    async fn imitate(&mut self) -> Result<Progress> {
        let settings = self.recipe.warm_start;
        let seed = Seed(self.recipe.seed).named("warm start").nth(self.state.step);
        let seeds: Vec<Seed> = (0..settings.meta_episodes).map(|index| seed.nth(index)).collect();
        let (model, cast, recipe) = (self.model(0), &self.cast, &self.recipe);
        let write = async |seeds: &&[Seed]| cast.bundle(&model, recipe, seeds);
        let bundles = spread(&seeds.chunks(BUNDLE).collect::<Vec<_>>(), true, write).await?;
        Error::check(self.cast.game)?;

        let rate =
            settings.learning_rate * schedule(self.state.step, settings.steps, WARM_UP_STEPS);
        let mut progress = self.progress(Stage::WarmStart, rate);
        self.descend(&bundles, Objective::Imitate, &mut progress).await?;
        Ok(progress)
    }

    async fn reinforce_and_validate(&mut self) -> Result<Progress> {
        let update = self.state.step - self.recipe.warm_start.steps;
        if !self.plan.mage.validates_after(update) {
            return self.reinforce().await;
        }
        // A game's program can fail during the validation too, and the update must then be undone.
        let before = self.state.clone();
        let mut progress = self.reinforce().await?;
        let score = self.validate(progress.step).await.inspect_err(|_| self.state = before)?;
        progress.mage.iter_mut().for_each(|mage| mage.validation = Some(score));
        Ok(progress)
    }

    async fn reinforce(&mut self) -> Result<Progress> {
        let (settings, update) = (self.plan.mage, self.state.step - self.recipe.warm_start.steps);
        if self.state.base.is_none() {
            let base: Vec<Tensor<2>> = self.state.optimizer.parameters.clone();
            self.state.optimizer = Optimizer::new(base.clone());
            self.state.base = Some(base);
        }
        self.fit_springs().await?;
        let matchmaker = Matchmaker {
            game: self.cast.game,
            population: if settings.one_opponent {
                &*self.cast.fixed
            } else {
                &*self.cast.population
            },
            recipe: &self.plan,
            standings: &self.state.past.standings,
            update,
        };
        let models: Vec<_> = (0..self.bodies.len()).map(|device| self.model(device)).collect();
        let mage::Experience { bundles, report, plans, reward_spread, standings, forgets } =
            mage::gather(&models, matchmaker).await?;
        self.forgetting = forgets.then(|| crate::truncation_rule(&models[0]));
        drop(models);
        self.state.past.standings = standings;

        let warm_up = settings.warm_up.unwrap_or(WARM_UP_STEPS);
        let rate = settings.learning_rate * schedule(update, settings.updates, warm_up);
        let (mut progress, mut terms) = (self.progress(Stage::Mage, rate), Terms::default());
        let (mut now, size) = (settings.at(update), bundles.len().div_ceil(settings.minibatches));
        let entropy_target = settings.entropy_target_at(update);
        if entropy_target.is_some() {
            now.entropy += self.state.past.entropy.get_or_insert_default().bonus;
        }
        for minibatch in bundles.chunks(size) {
            terms.merge(&self.descend(minibatch, Objective::Reinforce(now), &mut progress).await?);
        }
        let seed = Seed(self.recipe.seed).named("replay").nth(update);
        let replayed = self.state.past.replay(bundles, size, self.plan.aids.replay, seed);
        if !replayed.is_empty() {
            self.descend(&replayed, Objective::Replay(now), &mut progress).await?;
        }
        if let Some((controller, target)) = self.state.past.entropy.as_mut().zip(entropy_target) {
            controller.observe(terms.entropy.mean(), target);
        }

        let [kl_moves, kl_reflections] = [terms.kl_moves, terms.kl_reflections]
            .map(|kl| if settings.reads_base() { kl.mean() } else { f64::NAN });
        let mage = Some(MageProgress {
            kl_moves,
            kl_reflections,
            reward_spread,
            entropy_bonus: now.entropy,
            plan_kept: plans.kept(),
            plan_coverage: plans.coverage(),
            validation: None,
            batch: report,
        });
        Ok(Progress { loss: terms.loss.mean(), mage, ..progress })
    }

    /// Scores the weights as they stand after `step` steps, and keeps them if none has scored higher.
    async fn validate(&mut self, step: usize) -> Result<f64> {
        let (game, mut model) = (self.cast.game, self.model(0));
        (model.tokenizer, model.settings.temperature) =
            (self.state.tokenizer.clone(), self.recipe.model.temperature);
        let fixed = [(Opponent::Named(game.fixed_opponent().into()), 1.0)];
        let opponents = if self.plan.mage.one_opponent { &fixed } else { &self.cast.opponents[..] };
        let score = validation::score(&model, game, opponents, &self.plan).await?;
        if self.state.past.best.is_none_or(|best| score >= best.score) {
            self.state.past.best = Some(Validated { step, score });
            self.state.best = Some(self.state.optimizer.parameters.clone());
        }
        Ok(score)
    }

    async fn fit_springs(&mut self) -> Result<()> {
        let Recipe { aids, rules, seed, .. } = self.recipe;
        if let Some(anchors) =
            self.state.base.as_ref().filter(|_| aids.ewc > 0.0 && self.springs.is_none())
        {
            let base = Model {
                decoder: Decoder::from_tensors(&self.state.config, anchors),
                ..self.model(0)
            };
            let (games, play) = (&self.cast.others, (rules, Seed(seed).named("fisher")));
            self.springs = Some(Springs::measure((&base, anchors), games, play, aids.ewc).await?);
        }
        Ok(())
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
        progress: &mut Progress,
    ) -> Result<Terms> {
        let (rate, warm_start) = (progress.learning_rate, self.recipe.warm_start);
        let (decay, muon) = match objective {
            Objective::Imitate => (warm_start.weight_decay, warm_start.muon),
            _ => (0.0, self.recipe.mage.muon),
        };
        let stride = Stride { rate, decay, muon: muon == Some(true) };
        let Self { state, fleet, bodies, .. } = self;
        let parameters = &state.optimizer.parameters;
        let copies: Vec<_> =
            (0..bodies.len()).map(|device| fleet.copy(parameters, device)).collect();
        let pass_tokens =
            self.recipe.mage.pass_tokens.or(state.tokenizer.manner().map(|_| PASS_TOKENS));
        let learner = |device: usize| {
            let body = &bodies[device];
            let base = match body {
                _ if !objective.reads_base() => None,
                Body::Adapted(backbone, _) => Some(backbone.decoder()),
                Body::Whole(..) => {
                    state.base.as_ref().map(|it| body.decoder(&fleet.copy(it, device)))
                }
            };
            let (tokenizer, parameters) = (&state.tokenizer, &copies[device]);
            Learner { tokenizer, body, parameters, base, objective, pass_tokens }
        };
        let learners: Vec<_> = (0..bodies.len()).map(learner).collect();
        let mut gradient = fleet.gradient(&learners, bundles).await?;
        drop(learners);
        drop(copies);
        self.springs.iter().for_each(|springs| springs.pull(parameters, &mut gradient.tensors));
        let norm = state.optimizer.step(gradient.tensors, stride).await?;
        if !norm.is_finite() {
            return Err(Error::Diverged(progress.step));
        }
        progress.loss = gradient.terms.loss.mean();
        progress.gradient_norm = progress.gradient_norm.max(norm);
        progress.tokens += gradient.tokens;
        Ok(gradient.terms)
    }
}
