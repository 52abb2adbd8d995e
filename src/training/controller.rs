//! Controls a training run in the tab. The run has a worker of its own, and the page holds its last
//! checkpoint. Pausing therefore just ends the worker, which is immediate and loses only the step
//! in progress.
//!
//! Several tabs of the browser may show one run. A tab changes a run that has begun only while it holds
//! the run's lock, and only after it has caught up with what the others have stored.

use js_sys::{Array, Map, Uint8Array};
use leptos::prelude::*;
use mage_core::credit::Reward;
use mage_worker::{Reply, Request, TrainingOptions, UPDATES, WarmStartProgress, WorkerError};
use wasm_bindgen::JsCast;
use web_sys::Blob;

use super::log::TrainingLog;
use crate::{
    engine::{ModelId, WorkerConnection, bytes_of, download, unexpected},
    job::Job,
    locks::{self, LockGuard},
    store::{self, BlobCache},
    undo::Undo,
};

const CACHE: &str = "runs";
const GONE: &str = "The browser no longer has this run’s weights, so only its charts are left. Press \
                    Reset to train anew.";

#[derive(Clone, Copy)]
pub struct TrainingController {
    game: &'static str,
    pub name: &'static str,
    pub log: RwSignal<TrainingLog>,
    /// False if the browser refused to store the last checkpoint.
    pub is_stored: RwSignal<bool>,
    pub job: Job,
    undo: Undo,
    /// The stored log as this tab last saw it. Any other must have come from another tab.
    last_seen: StoredValue<Option<String>>,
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
        let controller = Self {
            game,
            name,
            log: RwSignal::new(TrainingLog::new(options)),
            is_stored: RwSignal::new(true),
            job: Job::new(),
            undo: expect_context(),
            last_seen: StoredValue::new(None),
            checkpoint: StoredValue::new_local(None),
            idle: StoredValue::new_local(None),
        };
        controller.catch_up();
        // A world's menu no longer has the cumulative reward, which earlier releases stored as a default.
        controller.log.update(|log| {
            let is_solo = mage_games::game(game).is_ok_and(|game| game.is_solo());
            if is_solo && !log.has_begun() && log.options.reward == Reward::Cumulative {
                log.options.reward = options.reward;
            }
        });
        store::on_change(&controller.key(), move || {
            if !untrack(|| controller.job.is_running()) {
                controller.catch_up();
            }
        });
        controller
    }

    fn key(self) -> String {
        format!("{}/train/{}", self.game, self.name)
    }

    /// The number of MAGE updates that are done.
    pub fn done(self) -> usize {
        self.log.read().updates.len()
    }

    pub fn is_under_way(self) -> bool {
        self.log.read().has_begun() || self.job.is_running()
    }

    /// Takes over what another tab has stored since this one last looked.
    fn catch_up(self) {
        let text = store::load_text(&self.key());
        if text != self.last_seen.get_value()
            && let Some(stored) = TrainingLog::stored(&self.key())
        {
            self.last_seen.set_value(text);
            self.idle.set_value(None);
            self.checkpoint.set_value(None);
            self.log.set(stored);
        }
    }

    fn change_log(self, change: impl FnOnce(&mut TrainingLog)) {
        self.log.update(change);
        store::store_json(&self.key(), &*self.log.read_untracked());
        self.last_seen.set_value(store::load_text(&self.key()));
    }

    async fn lock(self) -> Result<LockGuard, &'static str> {
        let taken = "Another tab is training this run. Pause it there, or go on there.";
        let lock = locks::take(&store::scoped(&self.key())).await.ok_or(taken)?;
        self.catch_up();
        Ok(lock)
    }

    /// Changes the options, unless the run has begun, here or in another tab.
    pub fn change_options(self, change: impl FnOnce(&mut TrainingOptions)) {
        self.catch_up();
        if !untrack(|| self.is_under_way()) {
            let mut options = self.log.read_untracked().options;
            change(&mut options);
            self.idle.set_value(None);
            self.change_log(|log| *log = TrainingLog::new(options));
        }
    }

    pub fn reset(self) {
        self.replace(TrainingLog::new(self.log.read_untracked().options), None);
    }

    /// Puts another run in this one's place, and lets the visitor undo that.
    fn replace(self, log: TrainingLog, checkpoint: Option<Blob>) {
        self.job.start(async move {
            let _lock = match self.lock().await {
                Ok(lock) => lock,
                Err(cause) => {
                    // A run that was to be brought back must not be lost with this attempt.
                    if log.has_begun() {
                        self.offer_back(log, checkpoint);
                    }
                    return Err(cause.into());
                }
            };
            let (old, mut copy) = (self.log.get_untracked(), None);
            // A blob from the cache might not outlive its entry, so it is copied.
            if let Some(blob) = self.latest_checkpoint().await {
                let bytes = Uint8Array::from(&bytes_of(&blob).await?[..]);
                copy = Blob::new_with_u8_array_sequence(&Array::of1(&bytes)).ok();
            }
            if old.has_begun() {
                self.offer_back(old, copy);
            }
            self.idle.set_value(None);
            self.change_log(|present| *present = log);
            self.store_checkpoint(checkpoint).await;
            Ok(())
        });
    }

    fn offer_back(self, log: TrainingLog, checkpoint: Option<Blob>) {
        self.undo.offer("A run was reset.", move || self.replace(log, checkpoint));
    }

    /// Trains for `steps` requests, or to the end of the run. A request is one MAGE update, or a few
    /// steps of the warm start.
    pub fn train(self, steps: usize) {
        self.job.start(async move {
            let _lock = self.lock().await?;
            let mut worker = match self.idle.try_update_value(Option::take).flatten() {
                Some(worker) => worker,
                None => {
                    let (worker, done, warm_start) = self.open_worker().await?;
                    self.change_log(|log| {
                        log.warm_start = warm_start;
                        log.truncate(done);
                    });
                    worker
                }
            };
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
        // checkpoint, the log is cut back.
        let checkpoint = match worker.request(request, drop).await.map_err(explain)? {
            Reply::WarmStarted { progress, checkpoint } => {
                self.change_log(|log| log.warm_start = Some(progress));
                checkpoint
            }
            Reply::Updated { update, checkpoint } => {
                self.change_log(|log| log.updates.push(update));
                checkpoint
            }
            other => return Err(unexpected(&other)),
        };
        self.store_checkpoint(Some(checkpoint.unchecked_into())).await;
        Ok(())
    }

    async fn store_checkpoint(self, checkpoint: Option<Blob>) {
        self.checkpoint.set_value(checkpoint.clone());
        let (key, is_stored) = (self.key(), self.is_stored);
        let (done, stored) = futures::channel::oneshot::channel();
        // The write has a task of its own, so that it is finished even if the run is paused.
        leptos::task::spawn_local(async move {
            let cache = BlobCache::open(CACHE).await;
            match checkpoint {
                Some(blob) => _ = is_stored.try_set(cache.put(&key, &blob).await),
                None => cache.remove(&key).await,
            }
            let _ = done.send(());
        });
        let _ = stored.await;
    }

    async fn latest_checkpoint(self) -> Option<Blob> {
        match self.checkpoint.get_value() {
            _ if !self.log.read_untracked().has_begun() => None,
            None => BlobCache::open(CACHE).await.get(&self.key()).await,
            held => held,
        }
    }

    async fn test_if_due(self, worker: &mut WorkerConnection) -> Result<(), String> {
        if self.log.with_untracked(TrainingLog::is_due_for_a_test) {
            let reply = worker.request(Request::Test, drop).await.map_err(explain)?;
            let Reply::Tested(result) = reply else { return Err(unexpected(&reply)) };
            self.change_log(|log| {
                log.tests.push(result.score);
                log.results.push(result);
            });
        }
        Ok(())
    }

    /// Exports the latest checkpoint in int8. Returns a map from file names to blobs, a tar file of
    /// the same files, and the number of updates that the model has had.
    pub async fn export(self) -> Result<(Map, Blob, usize), String> {
        let (mut worker, done @ 1.., _) = self.open_worker().await? else {
            return Err(GONE.into());
        };
        let reply = worker.request(Request::Export, drop).await.map_err(explain)?;
        let Reply::Exported { files, archive } = reply else { return Err(unexpected(&reply)) };
        Ok((files, archive.unchecked_into(), done))
    }

    /// Starts a worker on the latest checkpoint. Also returns the updates that are done in it and, in a
    /// run from random weights, how far the warm start has come.
    async fn open_worker(
        self,
    ) -> Result<(WorkerConnection, usize, Option<WarmStartProgress>), String> {
        let mut worker = WorkerConnection::spawn("train").map_err(explain)?;
        let (checkpoint, log) = (self.latest_checkpoint().await, self.log.get_untracked());
        // A reload can come between the first update's log and its checkpoint, and loses only that.
        if checkpoint.is_none() && log.updates.len() > 1 {
            return Err(GONE.into());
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
            return Err("The checkpoint that was kept is of another run. Press Reset.".into());
        }
        Ok((worker, done, (!has_base).then_some(warm_start)))
    }
}
