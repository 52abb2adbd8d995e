//! What the browser stores of a training run, beside its checkpoint.

use mage_core::metrics::Estimate;
use mage_worker::{TestResult, TrainingOptions, UpdateMetrics, WarmStartProgress};
use serde::{Deserialize, Serialize};

use crate::store;

/// The number of updates from one test to the next.
pub const TEST_EVERY: usize = 5;
const FORMAT: u32 = 1;

/// A run's options and metrics, which the browser stores as JSON.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TrainingLog {
    format: u32,
    #[serde(rename = "switches")]
    pub options: TrainingOptions,
    pub updates: Vec<UpdateMetrics>,
    /// The test scores: one before the first update, and one after every [`TEST_EVERY`] updates.
    pub tests: Vec<Estimate>,
    /// The whole results of the last of those tests. Earlier releases kept none.
    #[serde(default)]
    pub results: Vec<TestResult>,
    /// `None` unless the run began from random weights, because its game had no shipped base model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warm_start: Option<WarmStartProgress>,
}

impl TrainingLog {
    pub(super) fn stored(key: &str) -> Option<Self> {
        store::load_json::<Self>(key).filter(|it| it.format == FORMAT)
    }

    pub(super) fn new(options: TrainingOptions) -> Self {
        let (updates, tests, results) = Default::default();
        Self { format: FORMAT, options, updates, tests, results, warm_start: None }
    }

    /// Whether the run has taken a step of either stage, and so has a checkpoint.
    pub fn has_begun(&self) -> bool {
        !self.updates.is_empty() || self.warm_start.is_some_and(|it| it.done > 0)
    }

    /// The progress of the warm start, while it is unfinished.
    pub fn unfinished_warm_start(&self) -> Option<WarmStartProgress> {
        self.warm_start.filter(|it| it.done < it.steps)
    }

    pub(super) fn is_due_for_a_test(&self) -> bool {
        self.unfinished_warm_start().is_none()
            && self.tests.len() * TEST_EVERY == self.updates.len()
    }

    /// Forgets what came after this many updates.
    pub(super) fn truncate(&mut self, updates: usize) {
        let dropped = self.tests.len().saturating_sub(1 + updates / TEST_EVERY);
        self.updates.truncate(updates);
        self.tests.truncate(self.tests.len() - dropped);
        self.results.truncate(self.results.len().saturating_sub(dropped));
    }
}
