//! A training run in the tab. It has a worker of its own, and the page holds its last checkpoint, so
//! that to pause is to end the worker: at once, and with nothing lost but the update in hand.

use js_sys::Map;
use leptos::{prelude::*, task::spawn_local};
use mage_core::metrics::Estimate;
use mage_worker::{Reply, Request, TrainingOptions, UPDATES, WorkerError};
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsCast;
use web_sys::Blob;

use crate::{
    engine::{ModelId, Role, WorkerConnection, download, unexpected},
    job::Job,
    locks,
    store::{self, BlobCache},
};

/// The updates from one test to the next.
pub const TEST_EVERY: usize = 5;
const CACHE: &str = "runs";
const FORMAT: u32 = 1;

/// All of a run but its checkpoint.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TrainingLog {
    format: u32,
    #[serde(rename = "switches")]
    pub options: TrainingOptions,
    pub updates: Vec<mage_worker::UpdateMetrics>,
    /// Before the first update, and after each [`TEST_EVERY`].
    pub tests: Vec<Estimate>,
}

impl TrainingLog {
    fn stored(key: &str) -> Option<Self> {
        store::load_json::<Self>(key).filter(|it| it.format == FORMAT)
    }

    fn new(options: TrainingOptions) -> Self {
        Self { format: FORMAT, options, updates: Vec::new(), tests: Vec::new() }
    }
}

#[derive(Clone, Copy)]
pub struct TrainingController {
    game: &'static str,
    pub name: &'static str,
    pub log: RwSignal<TrainingLog>,
    /// False once the browser has refused to keep a checkpoint.
    pub is_stored: RwSignal<bool>,
    pub job: Job,
    checkpoint: StoredValue<Option<Blob>, LocalStorage>,
    /// A worker that is between requests. A task takes it, and ends it if the task is stopped.
    idle: StoredValue<Option<WorkerConnection>, LocalStorage>,
}

fn explain(error: WorkerError) -> String {
    let cause = error.into_cause();
    format!("Training stopped: {cause}. The run is kept as it was after its last update.")
}

impl TrainingController {
    /// The run that was left under this name, or a new one with `options`.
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

    /// Takes so many updates, or those that are left.
    pub fn train(self, updates: usize) {
        self.job.start(async move {
            let taken = "Another tab is training this run. Pause it there, or go on there.";
            let _lock = locks::take(&store::scoped(&self.key())).await.ok_or(taken)?;
            let mut worker = self.open_worker().await?;
            for _ in 0..updates.min(UPDATES - untrack(|| self.done())) {
                self.test_if_due(&mut worker).await?;
                let reply = worker.request(Request::Update, drop).await.map_err(explain)?;
                let Reply::Updated { update, checkpoint } = reply else {
                    return Err(unexpected(&reply));
                };
                // The diary goes first. If a reload finds it ahead of the checkpoint, it is cut back.
                self.log.write().updates.push(update);
                self.checkpoint.set_value(checkpoint.dyn_ref().cloned());
                let is_stored =
                    BlobCache::open(CACHE).await.put(&self.key(), checkpoint.unchecked_ref()).await;
                self.is_stored.set(is_stored);
            }
            self.test_if_due(&mut worker).await?;
            self.idle.set_value(Some(worker));
            Ok(())
        });
    }

    async fn test_if_due(self, worker: &mut WorkerConnection) -> Result<(), String> {
        if self.log.with_untracked(|it| it.tests.len() * TEST_EVERY == it.updates.len()) {
            let reply = worker.request(Request::Test, drop).await.map_err(explain)?;
            let Reply::Tested(score) = reply else { return Err(unexpected(&reply)) };
            self.log.write().tests.push(score);
        }
        Ok(())
    }

    /// The model as it stands, in int8: its files by name, and the same as a tar file.
    pub async fn export(self) -> Result<(Map, Blob), String> {
        let mut worker = self.open_worker().await?;
        let reply = worker.request(Request::Export, drop).await.map_err(explain)?;
        let Reply::Exported { files, archive } = reply else { return Err(unexpected(&reply)) };
        self.idle.set_value(Some(worker));
        Ok((files, archive.unchecked_into()))
    }

    async fn open_worker(self) -> Result<WorkerConnection, String> {
        if let Some(worker) = self.idle.try_update_value(Option::take).flatten() {
            return Ok(worker);
        }
        let mut worker = WorkerConnection::spawn("train").map_err(explain)?;
        let base = ModelId { game: self.game, role: Role::Base }.path();
        let base = download(&base, false, |_| {})
            .await
            .map_err(|cause| explain(WorkerError::Files(cause)))?;
        let mut checkpoint = self.checkpoint.get_value();
        // The shelf's checkpoint goes with the diary that was stored last, which may be another tab's.
        let has_begun = |stored: &TrainingLog| checkpoint.is_none() && !stored.updates.is_empty();
        if let Some(stored) = TrainingLog::stored(&self.key()).filter(has_begun) {
            self.log.set(stored);
        }
        let TrainingLog { options, updates, .. } = self.log.get_untracked();
        if checkpoint.is_none() && !updates.is_empty() {
            checkpoint = BlobCache::open(CACHE).await.get(&self.key()).await;
        }
        let request =
            Request::Train { game: self.game.into(), options, base, checkpoint: checkpoint.into() };
        let reply = worker.request(request, drop).await.map_err(explain)?;
        let Reply::Training { done } = reply else { return Err(unexpected(&reply)) };
        if done > updates.len() {
            return Err("The checkpoint that was kept is of another run, perhaps from another tab. Press Reset.".into());
        }
        self.log.update(|log| {
            log.updates.truncate(done);
            log.tests.truncate(1 + done / TEST_EVERY);
        });
        Ok(worker)
    }
}
