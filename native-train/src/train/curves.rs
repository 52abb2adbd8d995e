//! Draws a run's learning curves from its metrics.

use std::path::Path;

use anyhow::Result;
use mage_core::{Protocol, metrics::Report};
use mage_learn::train::Recipe;
use mage_report::Curves;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    files,
    layout::{CURVE, VALIDATION_CURVE},
};

/// A chart has at most this many points. Each is the mean of a stretch of steps.
const MAX_POINTS: usize = 20;

pub struct LearningCurves {
    protocol: Protocol,
    warm_start_steps: usize,
    loss: Curves,
    training: Curves,
    validation: Curves,
}

impl LearningCurves {
    pub fn new(recipe: &Recipe) -> Self {
        let (protocol, warm_start_steps) = (recipe.rules.protocol, recipe.warm_start.steps);
        let (loss, training, validation) = Default::default();
        Self { protocol, warm_start_steps, loss, training, validation }
    }

    /// Takes in a line of `metrics.jsonl`.
    pub fn add(&mut self, line: &Value) {
        let step = line["step"].as_u64().unwrap_or(0) as usize;
        let update = step.saturating_sub(self.warm_start_steps);
        if let Some(loss) = line["loss"].as_f64().filter(|_| update == 0) {
            self.loss.add(step, "loss", loss, 0.0);
        }
        // The rollouts of a group share their luck, so a batch's own standard error is too small.
        for (name, mean, _) in self.figures(&line["batch"]) {
            self.training.add(update, name, mean, 0.0);
        }
        for (name, mean, stderr) in self.figures(&line["validation_report"]) {
            self.validation.add(update, name, mean, stderr);
        }
    }

    /// The figures to draw of a report, each with its name and its standard error. The gap between
    /// them is what the agent gains within a meta-episode.
    fn figures(&self, report: &Value) -> Vec<(&'static str, f64, f64)> {
        let Ok(report) = Report::deserialize(report) else { return Vec::new() };
        let first = report.episodes.first().map(|it| ("first episode", it.mean, it.stderr));
        let later = match (self.protocol, &report.episodes[..]) {
            (Protocol::Fresh, [_, .., last]) => Some(("last episode", last.mean, last.stderr)),
            (Protocol::Fresh, _) => None,
            // Only the trials that have lost go on, so a later episode's mean says little.
            _ => Some(("Pass@k", report.pass_at_k, report.pass().stderr)),
        };
        first.into_iter().chain(later).collect()
    }

    /// Writes the charts into the run's folder. Until MAGE begins, the curve is the warm start's loss.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let main = match self.training.is_empty() {
            true => (CURVE, &self.loss, "Loss in the warm start, by step"),
            false => (CURVE, &self.training, "Reward in training, by update (± 1 standard error)"),
        };
        let title = "Reward in validation, by update (± 1 standard error)";
        for (name, curves, title) in [main, (VALIDATION_CURVE, &self.validation, title)] {
            let path = folder.join(name);
            if !curves.is_empty() && !is_other_work(&path) {
                let plot = curves.plot(curves.len().div_ceil(MAX_POINTS));
                files::write(&path, plot.document(title).as_bytes())?;
            }
        }
        Ok(())
    }
}

/// A run of an earlier release drew no charts, so its owner may have put one there under our name.
fn is_other_work(path: &Path) -> bool {
    std::fs::read(path).is_ok_and(|svg| !String::from_utf8_lossy(&svg).contains(r#"class="plot""#))
}
