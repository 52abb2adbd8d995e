//! Opponents with a fixed pattern: a bias, a cycle, or a reply to the last throws.

use mage_core::Rng;

use super::{
    player::{Player, any_throw},
    rules::{Round, Throw},
};

/// Draws weights for three choices: one is certain, one is favoured, one is avoided, or all three
/// are arbitrary.
fn draw_weights(rng: &mut Rng) -> [f64; 3] {
    let mut weights = match rng.below(4) {
        0 => [1.0, 0.0, 0.0],
        1 => [2.0 + 4.0 * rng.unit(), 1.0, 1.0],
        2 => [(0.7 * rng.unit() - 0.2).max(0.0), 1.0, 1.0],
        _ => [0.1 + rng.unit(), rng.unit(), rng.unit()],
    };
    rng.shuffle(&mut weights);
    weights
}

/// Draws each throw from the same weights.
pub(super) struct Bias(pub [f64; 3]);

impl Bias {
    pub fn draw(rng: &mut Rng) -> Self {
        Self(draw_weights(rng))
    }
}

impl Player for Bias {
    fn throw(&mut self, _: &[Round], rng: &mut Rng) -> Throw {
        Throw::ALL[rng.weighted(&self.0)]
    }
}

/// Repeats a sequence of throws.
pub(super) struct Cycle(pub Vec<Throw>);

impl Cycle {
    /// Draws a rotation through the three throws, or any sequence of two to six.
    pub fn draw(rng: &mut Rng) -> Self {
        let (first, step) = (any_throw(rng), 1 + rng.below(2));
        Self(match rng.chance(0.3) {
            true => (0..3).map(|turn| first.up(turn * step)).collect(),
            false => (0..2 + rng.below(5)).map(|_| any_throw(rng)).collect(),
        })
    }
}

impl Player for Cycle {
    fn throw(&mut self, past: &[Round], _: &mut Rng) -> Throw {
        self.0[past.len() % self.0.len()]
    }
}

/// The throw of an earlier round that a [`Reply`] starts from.
type Cue = fn(Round) -> Throw;

/// Throws a number of steps up from a throw of `lag` rounds ago.
pub(super) struct Reply {
    cue: Cue,
    lag: usize,
    /// The weights of 0, 1 and 2 steps.
    steps: [f64; 3],
}

impl Reply {
    pub fn draw(rng: &mut Rng) -> Self {
        let cues: [Cue; 3] =
            [|it| it.agent, |it| it.opponent, |it| it.agent.up(it.opponent as usize)];
        let cue = cues[rng.weighted(&[3.0, 3.0, 1.0])];
        Self { cue, lag: 1 + usize::from(rng.chance(0.15)), steps: draw_weights(rng) }
    }
}

impl Player for Reply {
    fn throw(&mut self, past: &[Round], rng: &mut Rng) -> Throw {
        match past.len().checked_sub(self.lag) {
            Some(round) => (self.cue)(past[round]).up(rng.weighted(&self.steps)),
            None => any_throw(rng),
        }
    }
}
