//! Named random streams that are the same on every platform.

use rand::{Rng as _, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

/// The root of a tree of independent random streams.
///
/// Drawing from one stream never shifts another. So the rollouts of a group meet the same chance
/// events even after they have played differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(pub u64);

impl Seed {
    /// The child seed with this name.
    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self.mix(u64::MAX), |seed, byte| seed.mix(byte.into()))
    }

    /// The child seed with this index.
    pub fn nth(self, index: usize) -> Self {
        self.mix(index as u64)
    }

    /// A random number generator at the start of this seed's stream.
    pub fn rng(self) -> Rng {
        Rng(ChaCha8Rng::seed_from_u64(self.0))
    }

    fn mix(self, value: u64) -> Self {
        Self(split_mix(split_mix(self.0) ^ value))
    }
}

fn split_mix(state: u64) -> u64 {
    let z = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// A random number generator. Every draw is defined on ChaCha's raw output, because `rand`'s
/// distributions may change between its releases and a seed must always give the same deals.
#[derive(Debug, Clone)]
pub struct Rng(ChaCha8Rng);

impl Rng {
    /// A uniform draw from [0, 1).
    pub fn unit(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Returns `true` with this probability.
    pub fn chance(&mut self, probability: f64) -> bool {
        self.unit() < probability
    }

    /// A uniform draw from `0..count`.
    pub fn below(&mut self, count: usize) -> usize {
        (self.unit() * count as f64) as usize
    }

    /// A uniform draw from `items`, which must not be empty.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Puts `items` in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    /// Draws an index with a probability proportional to its weight. An index of weight zero is
    /// drawn only if all weights are zero.
    pub fn weighted(&mut self, weights: &[f64]) -> usize {
        let mut left = self.unit() * weights.iter().sum::<f64>();
        let mut chosen = 0;
        for (index, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
            chosen = index;
            left -= weight;
            if left < 0.0 {
                break;
            }
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mixer_is_split_mix_64() {
        assert_eq!(split_mix(0), 0xe220_a839_7b1d_cdaf);
    }

    #[test]
    fn streams_differ_by_name_index_and_order() {
        let root = Seed(0);
        let seeds = [root.named("a"), root.nth(97), root.nth(1).nth(2), root.nth(2).nth(1), root];
        for (index, seed) in seeds.iter().enumerate() {
            assert!(!seeds[..index].contains(seed));
        }
    }

    #[test]
    fn weighted_draws_follow_their_weights() {
        let mut rng = Seed(1).rng();
        let mut counts = [0i32; 4];
        for _ in 0..40_000 {
            counts[rng.weighted(&[0.0, 1.0, 3.0, 0.0])] += 1;
        }
        assert_eq!((counts[0], counts[3]), (0, 0));
        assert!((counts[1] - 10_000).abs() < 350, "{counts:?}");
    }
}
