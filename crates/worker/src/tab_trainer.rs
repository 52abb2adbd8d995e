//! Training in the tab: the game's own preset, with fewer and smaller updates. A run starts from
//! the shipped base model or, if the game has none, with the preset's warm start.

use std::cell::RefCell;

use burn::tensor::Device;
use js_sys::{Array, Map, Uint8Array};
use mage_core::{
    Game, InputError, MetaEpisode, Opponent, Split,
    metrics::{Evaluation, Intervention, Tally},
};
use mage_learn::{
    Evaluator, Result,
    train::{CheckpointSummary, DeviceGroup, Initialisation, Recipe, Stage, Trainer},
};
use mage_model::{Files, SavedModel};
use web_sys::Blob;

use crate::{Reply, TestResult, TrainingOptions, UPDATES, UpdateMetrics, WarmStartProgress};

const GROUPS: usize = 8;
const TEST_TRIALS: usize = 128;
/// Warm-start steps in one request. A step is short, and a checkpoint follows each request.
const WARM_START_STEPS: usize = 10;

/// The game's preset, adapted to the tab. A run whose model a tutor taught continues with the
/// tutor's preset.
fn recipe(game: &dyn Game, options: TrainingOptions, is_tutored: bool) -> Recipe {
    let tutored = mage_games::tutor_preset(game.name()).filter(|_| is_tutored);
    let preset = tutored.or_else(|| mage_games::preset(game.name()));
    let text = preset.expect("each game has a preset of its own name").text;
    let recipe = text.parse().and_then(|table| Recipe::from_table(table, Recipe::FORMAT));
    let mut recipe = recipe.expect("a preset is valid");
    recipe.rules.protocol = game.default_protocol();
    recipe.credit.reward = options.reward;
    let mage = &mut recipe.mage;
    (mage.updates, mage.groups, mage.warm_up) = (UPDATES, GROUPS, Some(5));
    // Validation is off, because the page tests the run itself and always uses the latest weights.
    mage.validations = None;
    (mage.one_opponent, mage.mixed_groups) = (options.one_opponent, options.mixed_groups);
    if recipe.opponents.is_empty() {
        recipe.opponents.insert(game.opponents()[0].name.into(), 1.0);
    }
    recipe
}

/// Copies bytes into a blob through one reused buffer. A new buffer for each checkpoint would pile
/// up until the garbage collector ran.
fn blob(bytes: &[u8]) -> Blob {
    thread_local!(static BUFFER: RefCell<Uint8Array> = Uint8Array::new_with_length(0).into());
    let length = bytes.len() as u32;
    let array = BUFFER.with_borrow_mut(|buffer| {
        if buffer.length() < length {
            *buffer = Uint8Array::new_with_length(length);
        }
        buffer.subarray(0, length)
    });
    array.copy_from(bytes);
    Blob::new_with_u8_array_sequence(&Array::of1(&array)).expect("bytes make a blob")
}

pub(crate) struct TabTrainer {
    game: &'static dyn Game,
    trainer: Trainer,
    /// The same trials, with the memory kept and with it blanked.
    evaluators: [Evaluator; 2],
    warm_start_steps: usize,
}

impl TabTrainer {
    pub fn open(
        game: &str,
        options: TrainingOptions,
        base: Option<SavedModel>,
        checkpoint: Option<&[u8]>,
    ) -> Result<Self> {
        let game = mage_games::game(game).map_err(InputError::from)?;
        let summary = checkpoint.map(CheckpointSummary::read).transpose()?;
        let is_tutored = base.is_some() && summary.is_some_and(|it| !it.writes_generic_notes);
        let mut recipe = recipe(game, options, is_tutored);
        if base.is_some() {
            recipe.warm_start.steps = 0;
        }
        let warm_start_steps = recipe.warm_start.steps;
        let opponents: Vec<_> = recipe
            .opponents
            .iter()
            .map(|(name, weight)| (Opponent::Named(name.clone()), *weight))
            .collect();
        let evaluator = |intervention| {
            let evaluation = Evaluation {
                opponent: Opponent::Named(game.opponents()[0].name.into()),
                rules: recipe.rules,
                seats: recipe.mage.seats,
                split: Split::Validation,
                intervention,
                seed: 0,
            };
            Evaluator::new(game, evaluation)
        };
        let evaluators = [evaluator(None)?, evaluator(Some(Intervention::Blank))?];
        let mut initialisation = Initialisation::default();
        (initialisation.base, initialisation.checkpoint) = (base, checkpoint);
        let other_games = recipe.other_games.iter().map(|name| mage_games::game(name));
        let other_games =
            other_games.collect::<std::result::Result<Vec<_>, _>>().map_err(InputError::from)?;
        let trainer = Trainer::from_recipe(
            recipe,
            game,
            &other_games,
            &opponents,
            initialisation,
            DeviceGroup::new(Device::flex(), []),
        )?;
        Ok(Self { game, trainer, evaluators, warm_start_steps })
    }

    /// How far the run has come in each of its two stages.
    pub fn progress(&self) -> Reply {
        let done = self.trainer.steps_done().saturating_sub(self.warm_start_steps);
        Reply::Training { done, warm_start: self.warm_start_progress() }
    }

    fn warm_start_progress(&self) -> WarmStartProgress {
        let steps = self.warm_start_steps;
        WarmStartProgress { done: self.trainer.steps_done().min(steps), steps }
    }

    pub async fn warm_start(&mut self) -> Result<Reply> {
        let WarmStartProgress { done, steps } = self.warm_start_progress();
        for _ in 0..WARM_START_STEPS.min(steps - done) {
            self.trainer.step().await?;
        }
        let checkpoint = blob(&self.trainer.checkpoint().await?).into();
        Ok(Reply::WarmStarted { progress: self.warm_start_progress(), checkpoint })
    }

    pub async fn update(&mut self) -> Result<Reply> {
        let batch =
            self.trainer.step().await?.and_then(|progress| progress.mage).map(|mage| mage.batch);
        let batch = batch.ok_or(InputError("the run is over".into()))?;
        let last = &batch.episodes[batch.episodes.len() - 1];
        let reward = if self.game.is_solo() { batch.pass_at_k } else { last.mean };
        let checkpoint = blob(&self.trainer.checkpoint().await?).into();
        Ok(Reply::Updated { update: UpdateMetrics { reward, entropy: last.entropy }, checkpoint })
    }

    /// Scores the model on validation seeds: Pass@k in a single-agent world, and otherwise the last
    /// episode's score. In a tabular game such as Kuhn poker, the luck of the deals is taken out.
    pub async fn test(&self) -> Result<TestResult> {
        let model =
            self.trainer.saved_model(Stage::Mage, &Device::flex()).await?.load(&Device::flex());
        let [kept, blanked] = &self.evaluators;
        let bounds = self.game.tabular().and_then(|_| kept.bounds());
        let score = |played: &[MetaEpisode]| {
            let mut tally = Tally::default();
            played.iter().for_each(|meta| tally.add_played(meta));
            let report = tally.report(bounds);
            let last = report.expected(report.episodes.len() - 1).filter(|_| !self.game.is_solo());
            last.unwrap_or(report.pass())
        };
        let played = kept.play(&model, 0..TEST_TRIALS).await?;
        let sample = played.iter().find_map(|meta| {
            Some((meta.records()[0].reflection.as_ref()?.text.clone(), meta.task().family()))
        });
        let blanked = score(&blanked.play(&model, 0..TEST_TRIALS).await?);
        Ok(TestResult { score: score(&played), blanked, sample, bounds })
    }

    pub async fn export(&self) -> Result<Reply> {
        let model = self.trainer.saved_model(Stage::Mage, &Device::flex()).await?;
        let Files { manifest, config, tokenizer, weights } =
            model.quantized(&Device::flex()).await?.to_files();
        let (files, mut archive) = (Map::new(), tar::Builder::new(Vec::new()));
        for (name, bytes) in [
            (Files::MANIFEST, manifest.unwrap_or_default()),
            (Files::CONFIG, config),
            (Files::TOKENIZER, tokenizer),
            (Files::WEIGHTS, weights),
        ] {
            files.set(&name.into(), &blob(&bytes));
            let mut header = tar::Header::new_ustar();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            header.set_mtime((js_sys::Date::now() / 1000.0) as u64);
            let path = format!("mage-{}/{name}", self.game.name());
            archive.append_data(&mut header, path, &bytes[..]).expect("memory can be written");
        }
        let archive = blob(&archive.into_inner().expect("memory can be written")).into();
        Ok(Reply::Exported { files, archive })
    }
}
