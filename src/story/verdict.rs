//! Decides whether the agent has read the visitor at rock-paper-scissors.
//!
//! The evidence is a likelihood ratio: how much likelier the visitor's throws were by the agent's
//! expectations than by chance. Against a random player it is a martingale with mean 1, so by Ville's
//! inequality it reaches 100 in at most one match of a hundred, however long the match is.

use super::prose::{self, Passage};

const CONCLUSIVE: f64 = 100.0;
const SUGGESTIVE: f64 = 10.0;
/// The ratio is averaged over these degrees of trust in the expectations, so that a few confident
/// misses do not undo it. A mean of martingales is one too.
const TRUST: [f64; 3] = [1.0 / 3.0, 2.0 / 3.0, 1.0];

/// `chances` has the probability that the agent gave to each throw that the visitor made.
pub fn evidence(chances: &[f64]) -> f64 {
    let ratio =
        |trust: f64| chances.iter().map(|it| 1.0 + trust * (3.0 * it - 1.0)).product::<f64>();
    TRUST.map(ratio).iter().sum::<f64>() / TRUST.len() as f64
}

/// The lead that luck alone exceeds in about one match of twenty, either way.
pub fn luck(throws: usize) -> f64 {
    2.0 * (throws as f64 * 2.0 / 3.0).sqrt()
}

/// `lead` is the agent's wins minus its losses.
pub fn verdict(chances: &[f64], lead: f64) -> Passage {
    match evidence(chances) {
        CONCLUSIVE.. => prose::READ,
        SUGGESTIVE.. => prose::UNCLEAR,
        _ if lead.abs() > luck(chances.len()) => prose::UNCLEAR,
        _ => prose::RANDOM,
    }
}
