//! The charts of training runs.

use mage_core::metrics::{Estimate, Moments};
use mage_report::{Plot, Series};
use mage_worker::UpdateMetrics;

use crate::training::{TEST_EVERY, TrainingLog};

pub type Points = Vec<(f64, f64)>;

/// A chart with a point for each test, from the one with the index `first`.
pub fn by_update(first: usize, series: Vec<Series>) -> Plot {
    let places = series.iter().map(|series| series.points.len()).fold(8, usize::max);
    let labels = (first..first + places).map(|place| (place * TEST_EVERY).to_string()).collect();
    Plot { labels, series, bounds: None }
}

fn point(Estimate { mean, stderr }: Estimate) -> (f64, f64) {
    (mean, stderr)
}

pub fn tests(log: &TrainingLog) -> Points {
    log.tests.iter().copied().map(point).collect()
}

/// The mean of a metric over the updates between each test and the next.
pub fn means(log: &TrainingLog, of: fn(&UpdateMetrics) -> f64) -> Points {
    let windows = log.updates.chunks_exact(TEST_EVERY);
    windows.filter_map(|it| it.iter().map(of).collect::<Moments>().estimate()).map(point).collect()
}

/// A run's tests, with its notes and without.
pub fn learning(log: &TrainingLog) -> Plot {
    // A run that an earlier release began lacks the first of the blanked scores.
    let results = log.results.iter().filter(|_| log.results.len() == log.tests.len());
    let blanked = results.map(|result| point(result.blanked)).collect();
    let series = [("With its notes", tests(log)), ("Notes blanked", blanked)];
    let plot =
        by_update(0, series.map(|(name, points)| Series { name: name.into(), points }).into());
    Plot { bounds: log.results.last().and_then(|result| result.bounds), ..plot }
}
