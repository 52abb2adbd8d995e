//! Controls a training run in the tab. The run has a worker of its own, and the page holds its last
//! checkpoint. Pausing therefore just ends the worker, which is immediate and loses only the step
//! in progress.

use js_sys::Map;
use leptos::{prelude::*, task::spawn_local};
use mage_core::metrics::Estimate;
use mage_worker::{Reply, Request, TrainingOptions, UPDATES, WarmStartProgress, WorkerError};
use serde::{Deserialize, Serialize};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::Blob;

use crate::{
    engine::{ModelId, WorkerConnection, download, unexpected},
    job::Job,
    locks,
    store::{self, BlobCache},
};

/// The number of updates from one test to the next.
pub const TEST_EVERY: usize = 5;
const CACHE: &str = "runs";
const FORMAT: u32 = 1;

/// A run's options and metrics, which the browser stores as JSON. The checkpoint is stored apart,
/// in a blob cache.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TrainingLog {
    format: u32,
    #[serde(rename = "switches")]
    pub options: TrainingOptions,
    pub updates: Vec<mage_worker::UpdateMetrics>,
    /// The test scores: one before the first update, and one after every [`TEST_EVERY`] updates.
    pub tests: Vec<Estimate>,
    /// `None` unless the run began from random weights, because its game had no shipped base model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warm_start: Option<WarmStartProgress>,
}

impl TrainingLog {
    fn stored(key: &str) -> Option<Self> {
        store::load_json::<Self>(key).filter(|it| it.format == FORMAT)
    }

    fn new(options: TrainingOptions) -> Self {
        Self { format: FORMAT, options, updates: Vec::new(), tests: Vec::new(), warm_start: None }
    }

    /// Whether the run has taken a step of either stage, and so has a checkpoint.
    pub fn has_begun(&self) -> bool {
        !self.updates.is_empty() || self.warm_start.is_some_and(|it| it.done > 0)
    }

    /// The progress of the warm start, while it is unfinished.
    pub fn unfinished_warm_start(&self) -> Option<WarmStartProgress> {
        self.warm_start.filter(|it| it.done < it.steps)
    }
}

#[derive(Clone, Copy)]
pub struct TrainingController {
    game: &'static str,
    pub name: &'static str,
    pub log: RwSignal<TrainingLog>,
    /// False if the browser refused to store the last checkpoint.
    pub is_stored: RwSignal<bool>,
    pub job: Job,
    checkpoint: StoredValue<Option<Blob>, LocalStorage>,
    /// The worker, while no task is using it. A task takes it from here, so stopping the task ends
    /// the worker.
    idle: StoredValue<Option<WorkerConnection>, LocalStorage>,
}

fn explain(error: WorkerError) -> String {
    let cause = error.into_cause();
    format!("Training stopped: {cause}. The run is kept as it was after its last update.")
}

impl TrainingController {
    /// Restores the run that is stored under this name, or makes a new one with `options`.
    pub fn new(game: &'static str, name: &'static str, options: TrainingOptions) -> Self {
        let stored = TrainingLog::stored(&format!("{game}/train/{name}"));
        let controller = Self {
            game,
            name,
            log: RwSignal::new(stored.unwrap_or(TrainingLog::new(options))),
            is_stored: RwSignal::new(true),
            job: Job::new(),
            checkpoint: StoredValue::new_local(None),
            idle: StoredValue::new_local(None),
        };
        Effect::new(move || store::store_json(&controller.key(), &*controller.log.read()));
        controller
    }

    fn key(self) -> String {
        format!("{}/train/{}", self.game, self.name)
    }

    /// The number of MAGE updates that are done.
    pub fn done(self) -> usize {
        self.log.read().updates.len()
    }

    pub fn reset(self, options: TrainingOptions) {
        self.job.stop();
        self.idle.set_value(None);
        self.checkpoint.set_value(None);
        self.log.set(TrainingLog::new(options));
        spawn_local(async move { BlobCache::open(CACHE).await.remove(&self.key()).await });
    }

    /// Trains for `steps` requests, or to the end of the run. A request is one MAGE update, or a few
    /// steps of the warm start.
    pub fn train(self, steps: usize) {
        self.job.start(async move {
            let taken = "Another tab is training this run. Pause it there, or go on there.";
            let _lock = locks::take(&store::scoped(&self.key())).await.ok_or(taken)?;
            let mut worker = self.open_worker().await?;
            for _ in 0..steps {
                if untrack(|| self.done()) >= UPDATES {
                    break;
                }
                self.test_if_due(&mut worker).await?;
                self.step(&mut worker).await?;
            }
            self.test_if_due(&mut worker).await?;
            self.idle.set_value(Some(worker));
            Ok(())
        });
    }

    async fn step(self, worker: &mut WorkerConnection) -> Result<(), String> {
        let request = match self.log.with_untracked(TrainingLog::unfinished_warm_start) {
            Some(_) => Request::WarmStart,
            None => Request::Update,
        };
        // The log is written before the checkpoint. If a reload finds the log ahead of the
        // checkpoint, `open_worker` cuts the log back.
        let checkpoint = match worker.request(request, drop).await.map_err(explain)? {
            Reply::WarmStarted { progress, checkpoint } => {
                self.log.write().warm_start = Some(progress);
                checkpoint
            }
            Reply::Updated { update, checkpoint } => {
                self.log.write().updates.push(update);
                checkpoint
            }
            other => return Err(unexpected(&other)),
        };
        self.store_checkpoint(&checkpoint).await;
        Ok(())
    }

    async fn store_checkpoint(self, checkpoint: &JsValue) {
        self.checkpoint.set_value(checkpoint.dyn_ref().cloned());
        let is_stored =
            BlobCache::open(CACHE).await.put(&self.key(), checkpoint.unchecked_ref()).await;
        self.is_stored.set(is_stored);
    }

    async fn test_if_due(self, worker: &mut WorkerConnection) -> Result<(), String> {
        let is_due = |log: &TrainingLog| {
            log.unfinished_warm_start().is_none()
                && log.tests.len() * TEST_EVERY == log.updates.len()
        };
        if self.log.with_untracked(is_due) {
            let reply = worker.request(Request::Test, drop).await.map_err(explain)?;
            let Reply::Tested(score) = reply else { return Err(unexpected(&reply)) };
            self.log.write().tests.push(score);
        }
        Ok(())
    }

    /// Exports the present model in int8. Returns a map from file names to blobs, and a tar file of
    /// the same files.
    pub async fn export(self) -> Result<(Map, Blob), String> {
        let mut worker = self.open_worker().await?;
        let reply = worker.request(Request::Export, drop).await.map_err(explain)?;
        let Reply::Exported { files, archive } = reply else { return Err(unexpected(&reply)) };
        self.idle.set_value(Some(worker));
        Ok((files, archive.unchecked_into()))
    }

    /// Returns the idle worker, or starts one and resumes the run in it.
    async fn open_worker(self) -> Result<WorkerConnection, String> {
        if let Some(worker) = self.idle.try_update_value(Option::take).flatten() {
            return Ok(worker);
        }
        let mut worker = WorkerConnection::spawn("train").map_err(explain)?;
        let mut checkpoint = self.checkpoint.get_value();
        // The cached checkpoint belongs to the log that was stored last, which may be another tab's.
        let is_newer = |stored: &TrainingLog| checkpoint.is_none() && stored.has_begun();
        if let Some(stored) = TrainingLog::stored(&self.key()).filter(is_newer) {
            self.log.set(stored);
        }
        let log = self.log.get_untracked();
        if checkpoint.is_none() && log.has_begun() {
            checkpoint = BlobCache::open(CACHE).await.get(&self.key()).await;
        }
        // A run from random weights stays one, even if its game has since gained a base model.
        let base = match ModelId::base(self.game).filter(|_| log.warm_start.is_none()) {
            Some(base) => {
                let files = download(&base.path(), false, |_| {}).await;
                Some(files.map_err(|cause| explain(WorkerError::Files(cause)))?)
            }
            None => None,
        };
        let (options, has_base) = (log.options, base.is_some());
        let request =
            Request::Train { game: self.game.into(), options, base, checkpoint: checkpoint.into() };
        let reply = worker.request(request, drop).await.map_err(explain)?;
        let Reply::Training { done, warm_start } = reply else { return Err(unexpected(&reply)) };
        if done > log.updates.len() {
            return Err("The checkpoint that was kept is of another run, perhaps from another tab. Press Reset.".into());
        }
        self.log.update(|log| {
            log.warm_start = (!has_base).then_some(warm_start);
            log.updates.truncate(done);
            log.tests.truncate(1 + done / TEST_EVERY);
        });
        Ok(worker)
    }
}
