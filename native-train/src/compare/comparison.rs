//! The result of a comparison.

use std::fmt;

use serde_json::{Value, json};

use super::{chart, figures::Figures, table};

/// What [`compare`](crate::compare()) measured. It displays as the table that `mage compare` prints.
///
/// A trial's score is the reward of its last episode or, under `retry`, 1 if it won any episode.
/// The intervals are Student's, but those of wins and losses are Wilson's, and Agresti and Min's.
#[derive(Debug, Clone)]
pub struct Comparison(pub(super) Figures);

impl Comparison {
    /// The object that `mage compare --json` prints. `overall` and each entry of `by_opponent` hold
    /// the arms' `scores`, each with a `mean`, a `stderr`, a 95% `interval` and its paired
    /// `difference` from the first arm. `trials` holds each trial's seed and scores.
    pub fn to_json(&self) -> Value {
        json!(self.0)
    }

    /// A chart of the scores and the paired differences, as a stand-alone SVG file.
    pub fn to_svg(&self) -> String {
        chart::render(&self.0)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table::render(&self.0))
    }
}
