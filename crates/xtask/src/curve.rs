//! Draws the learning curve of a committed training run.

use anyhow::{Context, Result};
use mage_report::Curves;
use serde_json::Value;

use crate::tools;

/// Each point averages this many updates, because one update meets too few opponents to say much.
const UPDATES_PER_POINT: usize = 3;

/// Reads `metrics.jsonl` in `folder`, and writes `curve.svg` beside it.
pub fn draw(folder: &str) -> Result<()> {
    let folder = tools::root().join(folder);
    let text = std::fs::read_to_string(folder.join("metrics.jsonl")).context("metrics.jsonl")?;
    let mut curves = Curves::default();
    for (update, line) in (1..).zip(text.lines()) {
        let line: Value = serde_json::from_str(line)?;
        for episode in 0..2 {
            let regret = line["batch"]["episodes"][episode]["regret"]["mean"].as_f64();
            let regret = regret.with_context(|| format!("update {update} has no regret"))?;
            curves.add(update, &format!("episode {}", episode + 1), regret, 0.0);
        }
    }
    let plot = curves.plot(UPDATES_PER_POINT);
    let svg = plot.document("Regret in training, by update (chips per hand; less is better)");
    std::fs::write(folder.join("curve.svg"), svg).context("curve.svg")
}
