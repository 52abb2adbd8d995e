//! A controller that holds the policy's entropy to a schedule, so that no game needs an entropy
//! bonus tuned for it. Without it, a policy settles on its best guess before it finds that notes
//! can do better.

use serde::{Deserialize, Serialize};

const INITIAL_BONUS: f64 = 0.1;
const MIN_BONUS: f64 = 0.003;
const MAX_BONUS: f64 = 1.0;
/// How quickly the bonus answers a gap between the target and the entropy.
const GAIN: f64 = 0.3;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct EntropyController {
    /// The mean entropy of a choice in the first update that had any.
    first_entropy: f64,
    pub bonus: f64,
}

impl Default for EntropyController {
    fn default() -> Self {
        Self { first_entropy: 0.0, bonus: INITIAL_BONUS }
    }
}

impl EntropyController {
    /// Adjusts the bonus, given an update's entropy and the share of the first update's entropy
    /// that it should have been.
    pub fn observe(&mut self, entropy: f64, target_share: f64) {
        if self.first_entropy == 0.0 {
            self.first_entropy = entropy;
        } else {
            let gap = target_share - entropy / self.first_entropy;
            self.bonus = (self.bonus * (GAIN * gap).exp()).clamp(MIN_BONUS, MAX_BONUS);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_bonus_that_gives_the_target() {
        // Between two moves that differ by 0.2, the best policy under a bonus b has log-odds 0.2 /
        // b.
        let entropy = |bonus: f64| {
            let p = 1.0 / (1.0 + (0.2 / bonus).exp());
            -p * p.ln() - (1.0 - p) * (1.0 - p).ln()
        };
        let mut controller = EntropyController::default();
        controller.observe(2f64.ln(), 0.75);
        for target in [0.75, 0.1] {
            (0..200).for_each(|_| controller.observe(entropy(controller.bonus), target));
            assert!((entropy(controller.bonus) / 2f64.ln() - target).abs() < 1e-6);
        }
    }

    #[test]
    fn the_bonus_stays_within_its_limits() {
        for (entropy, limit) in [(0.0, MAX_BONUS), (1.0, MIN_BONUS)] {
            let mut controller = EntropyController::default();
            controller.observe(1.0, 0.5);
            (0..100).for_each(|_| controller.observe(entropy, 0.5));
            assert_eq!(controller.bonus, limit);
        }
    }
}
