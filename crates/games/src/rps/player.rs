//! The interface of an opponent, and the wrappers that any opponent can be put in.

use mage_core::Rng;

use super::rules::{Round, Throw, lead};

/// The opponent in one match.
pub trait Player: Send {
    /// Chooses the next throw, given all the rounds of the match so far. It is called once for each
    /// round, in order.
    fn throw(&mut self, past: &[Round], rng: &mut Rng) -> Throw;
}

pub(super) fn any_throw(rng: &mut Rng) -> Throw {
    rng.pick(&Throw::ALL)
}

/// The index of the largest value. Ties are broken at random.
pub(super) fn largest(values: &[f64], rng: &mut Rng) -> usize {
    let top = values.iter().copied().fold(f64::MIN, f64::max);
    let tied = || (0..values.len()).filter(|&index| values[index] == top);
    tied().nth(rng.below(tied().count())).expect("one value is the largest")
}

/// Throws uniformly at random, which is the game's equilibrium.
pub(super) struct Random;

impl Player for Random {
    fn throw(&mut self, _: &[Round], rng: &mut Rng) -> Throw {
        any_throw(rng)
    }
}

/// Replaces a share of a player's throws with random ones.
pub(super) struct Noisy {
    pub player: Box<dyn Player>,
    pub noise: f64,
}

impl Player for Noisy {
    fn throw(&mut self, past: &[Round], rng: &mut Rng) -> Throw {
        let meant = self.player.throw(past, rng);
        if rng.chance(self.noise) { any_throw(rng) } else { meant }
    }
}

/// Throws at random for as long as the agent leads by more than `limit`.
pub(super) struct Wary {
    pub player: Box<dyn Player>,
    pub limit: i32,
}

impl Player for Wary {
    fn throw(&mut self, past: &[Round], rng: &mut Rng) -> Throw {
        let meant = self.player.throw(past, rng);
        if lead(past) > self.limit { any_throw(rng) } else { meant }
    }
}

/// Moves on to its next style after `span` throws, or sooner once the style has lost `patience`
/// more rounds than it has won.
pub(super) struct Changer {
    styles: Vec<Box<dyn Player>>,
    span: usize,
    patience: i32,
    present: usize,
    /// The round in which the present style was taken up.
    since: usize,
}

impl Changer {
    pub fn new(styles: Vec<Box<dyn Player>>, span: usize, patience: i32) -> Self {
        Self { styles, span, patience, present: 0, since: 0 }
    }
}

impl Player for Changer {
    fn throw(&mut self, past: &[Round], rng: &mut Rng) -> Throw {
        let played = &past[self.since..];
        if played.len() >= self.span || lead(played) >= self.patience {
            (self.present, self.since) = ((self.present + 1) % self.styles.len(), past.len());
        }
        // Every style sees every round, so that one which learns is ready when its turn comes.
        let throws = Vec::from_iter(self.styles.iter_mut().map(|style| style.throw(past, rng)));
        throws[self.present]
    }
}
