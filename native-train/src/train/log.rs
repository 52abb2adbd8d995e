//! What a run records of its steps: metrics, TensorBoard's events, sample rollouts and charts.

use std::{
    fs::{File, TryLockError},
    io::{Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use mage_learn::train::{Progress, Recipe};
use serde::Serialize;
use serde_json::Value;

use super::{curves::LearningCurves, tensorboard};
use crate::{
    error::{bad_input, cannot},
    layout::{METRICS, ROLLOUTS},
};

/// A rollout is kept from the first update, and then once in this many. The number is odd so that the
/// samples alternate between the seats.
const UPDATES_PER_SAMPLE: usize = 25;

/// A line of `metrics.jsonl`.
#[derive(Serialize)]
struct MetricsLine<'a> {
    #[serde(flatten)]
    progress: &'a Progress,
    seconds: f64,
}

/// A file that only grows, except when a run resumes from an earlier step.
pub struct LogFile {
    file: File,
    path: PathBuf,
}

impl LogFile {
    fn open(path: PathBuf) -> Result<Self> {
        let file = File::options().create(true).read(true).append(true).open(&path);
        Ok(Self { file: file.map_err(|error| cannot("write", &path, error))?, path })
    }

    /// Opens and locks `metrics.jsonl`, so that no other run can use the folder.
    pub fn lock_metrics(folder: &Path) -> Result<Self> {
        let metrics = Self::open(folder.join(METRICS))?;
        // On a file system that has no locks, the run goes ahead unlocked.
        if let Err(TryLockError::WouldBlock) = metrics.file.try_lock() {
            let folder = folder.display();
            return Err(bad_input(format!("another `mage train` is writing to {folder}")));
        }
        Ok(metrics)
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes).map_err(|error| cannot("read", &self.path, error))?;
        Ok(bytes)
    }

    fn truncate(&self, length: usize) -> Result<()> {
        self.file.set_len(length as u64).with_context(|| self.error_context())
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).with_context(|| self.error_context())
    }

    fn error_context(&self) -> String {
        format!("cannot write {}", self.path.display())
    }

    /// Keeps the whole lines of JSON whose `key` is at most `steps`, and gives them to `visit`.
    fn rewind(&mut self, key: &str, steps: usize, mut visit: impl FnMut(&Value)) -> Result<()> {
        let (bytes, mut length) = (self.read()?, 0);
        for text in bytes.split_inclusive(|&byte| byte == b'\n') {
            let line: Value = serde_json::from_slice(text).unwrap_or_default();
            if line[key].as_u64().is_none_or(|step| step > steps as u64) {
                break;
            }
            length += text.len();
            visit(&line);
        }
        self.truncate(length)
    }
}

pub struct RunLog {
    folder: PathBuf,
    warm_start_steps: usize,
    metrics: LogFile,
    events: LogFile,
    rollouts: LogFile,
    curves: LearningCurves,
}

impl RunLog {
    /// Opens the records of a run that has taken `steps` steps. Those of later steps are dropped, since
    /// the steps are about to be taken again.
    pub fn open(
        folder: &Path,
        mut metrics: LogFile,
        recipe: &Recipe,
        steps: usize,
    ) -> Result<Self> {
        let mut events = LogFile::open(folder.join(tensorboard::FILE))?;
        let old_events = events.read()?;
        // The events that are intact stay as they are, because only they know when a step was taken.
        let mut old_records = tensorboard::records(&old_events);
        let mut kept = old_records.next().map_or(0, <[u8]>::len);
        let mut missing = if kept == 0 { tensorboard::header() } else { Vec::new() };
        let mut curves = LearningCurves::new(recipe);
        metrics.rewind("step", steps, |line| {
            curves.add(line);
            match old_records.next() {
                Some(record) => kept += record.len(),
                None => missing.extend(tensorboard::event(line, None)),
            }
        })?;
        events.truncate(kept)?;
        events.append(&missing)?;

        let mut rollouts = LogFile::open(folder.join(ROLLOUTS))?;
        rollouts.rewind("trial", steps, |_| {})?;
        let (folder, warm_start_steps) = (folder.to_owned(), recipe.warm_start.steps);
        Ok(Self { folder, warm_start_steps, metrics, events, rollouts, curves })
    }

    /// Records a step, and the time that it took.
    pub fn add(&mut self, progress: &Progress, time: Duration) -> Result<()> {
        let line = MetricsLine { progress, seconds: time.as_secs_f64() };
        self.metrics.append((serde_json::to_string(&line)? + "\n").as_bytes())?;
        let is_due = |_: &_| (progress.step - self.warm_start_steps) % UPDATES_PER_SAMPLE == 1;
        let sample = progress.mage.as_ref().map(|mage| &mage.sample).filter(is_due);
        if let Some(sample) = sample {
            self.rollouts.append((serde_json::to_string(sample)? + "\n").as_bytes())?;
        }
        let line = serde_json::to_value(line)?;
        self.curves.add(&line);
        self.events.append(&tensorboard::event(&line, sample))
    }

    /// Brings the charts up to date.
    pub fn draw(&self) -> Result<()> {
        self.curves.write(&self.folder)
    }
}
