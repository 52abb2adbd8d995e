//! Seeded trials, with or without an intervention on the memory.

use std::{
    ops::Range,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use mage_core::{
    Archive, Bounds, Game, InputError, MemoryEntry, MemoryMode, MetaEpisode, Opponent, Policy,
    Population, Protocol, Replay, Rng, Seed, Task,
    metrics::{Evaluation, Intervention},
    play_out,
};
use mage_model::Model;

use crate::{
    Error, RemotePolicy, Result,
    remote_policy::Player,
    rollout::{Rollout, session_size},
    spread::spread,
    tabulate::tabulate,
};

/// An archive is filled in this many waves of this many meta-episodes. Each reads what the waves before
/// it left, and the trials then read it all and add nothing, so that they stay independent.
const ARCHIVE_WAVES: [usize; 2] = [4, 16];

/// A swap asks at most this many donors for one trial's memory.
const MOST_DONORS: usize = 32;
/// A donor's task is drawn this many times from the population, and then as often from the game's
/// default one, until it differs from the trial's.
const DONOR_DRAWS: usize = 32;

/// Plays the trials of one model.
pub struct Evaluator {
    game: &'static dyn Game,
    settings: Evaluation,
    population: Box<dyn Population>,
    /// The game's default opponents, for a swap when the population has only one.
    others: Box<dyn Population>,
    archive: OnceLock<Arc<Archive>>,
    forgetful: AtomicUsize,
    forced_plan: Option<Arc<str>>,
}

impl Evaluator {
    pub fn new(game: &'static dyn Game, settings: Evaluation) -> Result<Self> {
        let opponents = [(settings.opponent.clone(), 1.0)];
        Self::among(game, settings, &opponents)
    }

    /// Against these, in place of the settings' one opponent.
    pub(crate) fn among(
        game: &'static dyn Game,
        settings: Evaluation,
        opponents: &[(Opponent, f64)],
    ) -> Result<Self> {
        settings.rules.validate()?;
        let population = game.population(opponents)?;
        let others = game.default_population();
        Ok(Self {
            game,
            settings,
            population,
            others,
            archive: OnceLock::new(),
            forgetful: 0.into(),
            forced_plan: None,
        })
    }

    /// Intervenes: the model reads each of its notes with `plan` in place of the plan that it wrote.
    /// See [`MetaEpisode::force_plan`].
    pub fn with_plan(self, plan: Option<&str>) -> Self {
        Self { forced_plan: plan.map(Arc::from), ..self }
    }

    /// There are none under `retry`, where an episode is played only if the ones before it failed.
    pub fn bounds(&self) -> Option<Bounds> {
        let Evaluation { rules, seats, .. } = self.settings;
        (rules.protocol == Protocol::Fresh).then(|| self.population.bounds(seats, rules.hands))?
    }

    /// Of the trials so far, the prompts whose memory was cut as [`truncation_rule`](crate::truncation_rule) says.
    pub fn truncated_prompts(&self) -> usize {
        self.forgetful.load(Relaxed)
    }

    /// Plays these trials. Each is the same however they are batched.
    pub async fn play(&self, model: &Model, trials: Range<usize>) -> Result<Vec<MetaEpisode>> {
        self.play_as(Player::Model(model), trials).await
    }

    /// The same trials, with a model that runs elsewhere.
    pub async fn play_with(
        &self,
        respondent: &dyn RemotePolicy,
        trials: Range<usize>,
    ) -> Result<Vec<MetaEpisode>> {
        self.play_as(Player::Other(respondent), trials).await
    }

    async fn play_as(&self, player: Player<'_>, trials: Range<usize>) -> Result<Vec<MetaEpisode>> {
        if self.settings.rules.memory == MemoryMode::Archive && self.archive.get().is_none() {
            let archive = self.fill_archive(player).await?;
            self.archive.get_or_init(|| archive);
        }
        let (trials, (size, parallel)) = (Vec::from_iter(trials), player.batching());
        let batches: Vec<_> = trials.chunks(size).collect();
        let play = async |batch: &&[usize]| self.play_batch(player, batch).await;
        let played = spread(&batches, parallel, play).await;
        Error::check(self.game)?;
        Ok(played?.into_iter().flatten().collect())
    }

    /// The same trials, with a scripted player in the agent's seat. Its memory can only be blanked.
    pub fn play_scripted<P: Policy>(
        &self,
        player: impl Fn(Rng) -> P,
        trials: Range<usize>,
    ) -> Result<Vec<MetaEpisode>> {
        let play = |trial: usize| {
            let mut meta = self.begin(trial).meta;
            if self.settings.intervention.is_some() {
                meta = meta.with_memory(Vec::new());
            }
            play_out(&mut meta, &mut player(self.seed(trial).named("sampling").rng()))?;
            Error::check(self.game).map(|()| meta)
        };
        trials.map(play).collect()
    }

    /// That of the policy which each one's final memory induces. It is empty unless the game is tabular.
    pub async fn exploitability(&self, model: &Model, played: &[MetaEpisode]) -> Result<Vec<f64>> {
        let Some(game) = self.game.tabular() else { return Ok(Vec::new()) };
        let batches: Vec<_> = played.chunks(session_size(model)).collect();
        let tables = async |batch: &&[MetaEpisode]| tabulate(model, game, batch).await;
        let tables = spread(&batches, model.decoder.is_on_cpu(), tables).await?;
        Ok(tables.iter().flatten().map(|policy| game.exploitability(policy)).collect())
    }

    async fn fill_archive(&self, player: Player<'_>) -> Result<Arc<Archive>> {
        let ([waves, size], mut archive) = (ARCHIVE_WAVES, Arc::<Archive>::default());
        for wave in 0..waves {
            let start = |index: usize| {
                let seed = self.seed(wave * size + index).named("archive");
                let mut rollout =
                    self.start(self.population.draw(seed, self.settings.split), index, seed);
                rollout.meta = rollout.meta.with_archive(archive.clone());
                rollout
            };
            let mut rollouts: Vec<_> = (0..size).map(start).collect();
            player.play_all(&mut rollouts).await?;
            for note in rollouts
                .iter()
                .flat_map(|rollout| rollout.meta.records())
                .flat_map(|record| &record.reflection)
            {
                Arc::make_mut(&mut archive).keep(&note.text);
            }
        }
        Ok(archive)
    }

    async fn play_batch(&self, player: Player<'_>, trials: &[usize]) -> Result<Vec<MetaEpisode>> {
        let memories = match self.settings.intervention {
            None => vec![None; trials.len()],
            Some(Intervention::Blank) => vec![Some(Vec::new()); trials.len()],
            Some(Intervention::Swap) => {
                self.swapped_memories(player, trials).await?.into_iter().map(Some).collect()
            }
        };
        let start = |(&trial, memory): (&usize, Option<_>)| {
            let mut rollout = self.begin(trial);
            if let Some(entries) = memory {
                rollout.meta = rollout.meta.with_memory(entries);
            } else if let Some(archive) = self.archive.get() {
                rollout.meta = rollout.meta.with_archive(archive.clone());
            }
            rollout
        };
        let mut rollouts: Vec<_> = trials.iter().zip(memories).map(start).collect();
        player.play_all(&mut rollouts).await?;
        self.forgetful.fetch_add(rollouts.iter().map(|rollout| rollout.forgetful).sum(), Relaxed);
        Ok(rollouts.into_iter().map(|rollout| rollout.meta).collect())
    }

    fn seed(&self, trial: usize) -> Seed {
        Seed(self.settings.seed).named("evaluate").named(self.settings.split.name()).nth(trial)
    }

    fn task(&self, trial: usize) -> Arc<dyn Task> {
        self.population.draw(self.seed(trial).named("task"), self.settings.split)
    }

    /// How a trial is set up. Its memory is the agent's own, whatever the intervention.
    pub fn replay(&self, trial: usize) -> Replay {
        let Evaluation { ref opponent, rules, seats, split, .. } = self.settings;
        let mut replay = Replay::new(
            self.game,
            Some(opponent.clone()),
            rules,
            seats.nth(trial),
            self.seed(trial),
        );
        replay.split = split;
        replay
    }

    pub(crate) fn begin(&self, trial: usize) -> Rollout {
        self.start(self.task(trial), trial, self.seed(trial))
    }

    fn start(&self, task: Arc<dyn Task>, trial: usize, seed: Seed) -> Rollout {
        let Evaluation { rules, seats, .. } = self.settings;
        let meta = MetaEpisode::new(task, rules, seats.nth(trial), seed);
        let mut rollout = Rollout::new(meta, seed.named("sampling"));
        rollout.forced_plan.clone_from(&self.forced_plan);
        rollout
    }

    /// For each trial, a memory that was written against other opponents. Under `retry` a donor that
    /// wins early leaves too few entries, and further donors then make up the rest.
    async fn swapped_memories(
        &self,
        player: Player<'_>,
        trials: &[usize],
    ) -> Result<Vec<Vec<MemoryEntry>>> {
        let rules = self.settings.rules;
        let wanted = if rules.memory == MemoryMode::None { 0 } else { rules.episodes - 1 };
        let mut memories = vec![Vec::new(); trials.len()];
        for round in 0..MOST_DONORS {
            let short = trials.iter().zip(&mut memories).filter(|(_, it)| it.len() < wanted);
            let (trials, memories): (Vec<&usize>, Vec<_>) = short.unzip();
            let donors = trials.into_iter().map(|&trial| self.donor(trial, round));
            let mut donors = donors.collect::<Result<Vec<_>>>()?;
            player.play_all(&mut donors).await?;
            for (memory, donor) in memories.into_iter().zip(&donors) {
                memory.extend_from_slice(donor.meta.memory());
            }
        }
        Ok(memories)
    }

    /// A meta-episode against another opponent, with luck of its own.
    fn donor(&self, trial: usize, round: usize) -> Result<Rollout> {
        let (first, taken) = (self.seed(trial).named("donor"), self.task(trial).describe());
        let seed = if round == 0 { first } else { first.named("further").nth(round) };
        let draw = |attempt: usize| {
            let population = if attempt < DONOR_DRAWS { &self.population } else { &self.others };
            population.draw(seed.nth(attempt), self.settings.split)
        };
        let task = (0..2 * DONOR_DRAWS).map(draw).find(|task| task.describe() != taken);
        let alone = || {
            let name = self.game.name();
            InputError(format!(
                "{name} has only one task, so there is no other's memory to swap in"
            ))
        };
        Ok(self.start(task.ok_or_else(alone)?, trial, seed))
    }
}
