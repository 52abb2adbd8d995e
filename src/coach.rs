//! A training run in the tab. It has a worker of its own, and the page holds its last checkpoint, so
//! that to pause is to end the worker: at once, and with nothing lost but the update in hand.

use js_sys::Map;
use leptos::{prelude::*, task::spawn_local};
use mage_core::metrics::Estimate;
use mage_worker::{Fault, Reply, Request, Switches, UPDATES};
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsCast;
use web_sys::Blob;

use crate::{
    engine::{Link, ModelId, Role, download, unexpected},
    job::Job,
    locks,
    store::{self, Shelf},
};

/// The updates from one test to the next.
pub const TEST_EVERY: usize = 5;
const SHELF: &str = "runs";
const FORMAT: u32 = 1;

/// All of a run but its checkpoint.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Diary {
    format: u32,
    pub switches: Switches,
    pub updates: Vec<mage_worker::Update>,
    /// Before the first update, and after each [`TEST_EVERY`].
    pub tests: Vec<Estimate>,
}

impl Diary {
    fn left(key: &str) -> Option<Self> {
        store::recall::<Self>(key).filter(|it| it.format == FORMAT)
    }

    fn new(switches: Switches) -> Self {
        Self { format: FORMAT, switches, updates: Vec::new(), tests: Vec::new() }
    }
}

#[derive(Clone, Copy)]
pub struct Coach {
    game: &'static str,
    pub name: &'static str,
    pub diary: RwSignal<Diary>,
    /// False once the browser has refused to keep a checkpoint.
    pub is_kept: RwSignal<bool>,
    pub job: Job,
    checkpoint: StoredValue<Option<Blob>, LocalStorage>,
    /// A worker that is between requests. A task takes it, and ends it if the task is stopped.
    idle: StoredValue<Option<Link>, LocalStorage>,
}

fn explain((Fault::Device(cause) | Fault::Files(cause) | Fault::Request(cause)): Fault) -> String {
    format!("Training stopped: {cause}. The run is kept as it was after its last update.")
}

impl Coach {
    /// The run that was left under this name, or a new one with `switches`.
    pub fn new(game: &'static str, name: &'static str, switches: Switches) -> Self {
        let left = Diary::left(&format!("{game}/train/{name}"));
        let coach = Self {
            game,
            name,
            diary: RwSignal::new(left.unwrap_or(Diary::new(switches))),
            is_kept: RwSignal::new(true),
            job: Job::new(),
            checkpoint: StoredValue::new_local(None),
            idle: StoredValue::new_local(None),
        };
        Effect::new(move || store::keep(&coach.key(), &*coach.diary.read()));
        coach
    }

    fn key(self) -> String {
        format!("{}/train/{}", self.game, self.name)
    }

    pub fn done(self) -> usize {
        self.diary.read().updates.len()
    }

    pub fn reset(self, switches: Switches) {
        self.job.stop();
        self.idle.set_value(None);
        self.checkpoint.set_value(None);
        self.diary.set(Diary::new(switches));
        spawn_local(async move { Shelf::open(SHELF).await.remove(&self.key()).await });
    }

    /// Takes so many updates, or those that are left.
    pub fn train(self, updates: usize) {
        self.job.start(async move {
            let taken = "Another tab is training this run. Pause it there, or go on there.";
            let _held = locks::take(&store::scoped(&self.key())).await.ok_or(taken)?;
            let mut link = self.worker().await?;
            for _ in 0..updates.min(UPDATES - untrack(|| self.done())) {
                self.test_if_due(&mut link).await?;
                let reply = link.request(Request::Update, drop).await.map_err(explain)?;
                let Reply::Updated { update, checkpoint } = reply else {
                    return Err(unexpected(&reply));
                };
                // The diary goes first. If a reload finds it ahead of the checkpoint, it is cut back.
                self.diary.write().updates.push(update);
                self.checkpoint.set_value(checkpoint.dyn_ref().cloned());
                let is_kept =
                    Shelf::open(SHELF).await.put(&self.key(), checkpoint.unchecked_ref()).await;
                self.is_kept.set(is_kept);
            }
            self.test_if_due(&mut link).await?;
            self.idle.set_value(Some(link));
            Ok(())
        });
    }

    async fn test_if_due(self, link: &mut Link) -> Result<(), String> {
        if self.diary.with_untracked(|it| it.tests.len() * TEST_EVERY == it.updates.len()) {
            let reply = link.request(Request::Test, drop).await.map_err(explain)?;
            let Reply::Tested(score) = reply else { return Err(unexpected(&reply)) };
            self.diary.write().tests.push(score);
        }
        Ok(())
    }

    /// The model as it stands, in int8: its files by name, and the same as a tar file.
    pub async fn export(self) -> Result<(Map, Blob), String> {
        let mut link = self.worker().await?;
        let reply = link.request(Request::Export, drop).await.map_err(explain)?;
        let Reply::Exported { files, archive } = reply else { return Err(unexpected(&reply)) };
        self.idle.set_value(Some(link));
        Ok((files, archive.unchecked_into()))
    }

    async fn worker(self) -> Result<Link, String> {
        if let Some(link) = self.idle.try_update_value(Option::take).flatten() {
            return Ok(link);
        }
        let mut link = Link::spawn("train").map_err(explain)?;
        let base = ModelId { game: self.game, role: Role::Base }.path();
        let base =
            download(&base, false, |_| {}).await.map_err(|cause| explain(Fault::Files(cause)))?;
        let mut checkpoint = self.checkpoint.get_value();
        // The shelf's checkpoint goes with the diary that was stored last, which may be another tab's.
        let has_begun = |left: &Diary| checkpoint.is_none() && !left.updates.is_empty();
        if let Some(left) = Diary::left(&self.key()).filter(has_begun) {
            self.diary.set(left);
        }
        let Diary { switches, updates, .. } = self.diary.get_untracked();
        if checkpoint.is_none() && !updates.is_empty() {
            checkpoint = Shelf::open(SHELF).await.get(&self.key()).await;
        }
        let request = Request::Train {
            game: self.game.into(),
            switches,
            base,
            checkpoint: checkpoint.into(),
        };
        let reply = link.request(request, drop).await.map_err(explain)?;
        let Reply::Training { done } = reply else { return Err(unexpected(&reply)) };
        if done > updates.len() {
            return Err("The checkpoint that was kept is of another run, perhaps from another tab. Press Reset.".into());
        }
        self.diary.update(|diary| {
            diary.updates.truncate(done);
            diary.tests.truncate(1 + done / TEST_EVERY);
        });
        Ok(link)
    }
}
