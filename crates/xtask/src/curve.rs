//! Draws the learning curve of a committed training run.

use anyhow::{Context, Result};
use mage_core::metrics::Moments;
use mage_report::{Plot, Series};
use serde_json::Value;

use crate::tools;

/// Each point averages this many updates, because one update meets too few opponents to say much.
const UPDATES_PER_POINT: usize = 3;

/// Reads `metrics.jsonl` in `folder`, and writes `curve.svg` beside it.
pub fn draw(folder: &str) -> Result<()> {
    let folder = tools::root().join(folder);
    let text = std::fs::read_to_string(folder.join("metrics.jsonl")).context("metrics.jsonl")?;
    let lines = text.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    let series = |episode: usize| {
        let point = |updates: &[Value]| {
            let regret =
                |line: &Value| line["batch"]["episodes"][episode]["regret"]["mean"].as_f64();
            let regrets: Moments = updates.iter().filter_map(regret).collect();
            (regrets.mean(), regrets.stderr())
        };
        Series {
            name: format!("episode {}", episode + 1),
            points: lines.chunks(UPDATES_PER_POINT).map(point).collect(),
        }
    };
    let labels = (UPDATES_PER_POINT..=lines.len().next_multiple_of(UPDATES_PER_POINT))
        .step_by(UPDATES_PER_POINT)
        .map(|it| it.to_string());
    let plot = Plot { labels: labels.collect(), series: vec![series(0), series(1)], bounds: None };
    let svg = plot.document("Regret in training, by update (chips per hand; less is better)");
    std::fs::write(folder.join("curve.svg"), svg).context("curve.svg")
}
