//! An opponent with the habits that people are known for: a favourite throw, staying after a win,
//! shifting after a loss, and avoiding repeats. An opponent file describes one.

use mage_core::{InputError, Rng};
use serde::{Deserialize, de::IgnoredAny};

use super::{
    player::Player,
    rules::{Round, Throw},
};
use crate::opponent_file::{self, Chance};

/// A throw's weight is the product of its weight in `bias` and the weight of the shift to it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Habits {
    bias: [f64; 3],
    /// After this player's tie, win and loss, the weights of staying, moving up and moving down.
    shifts: [[f64; 3]; 3],
}

impl Habits {
    pub fn draw(rng: &mut Rng) -> Self {
        let (mut bias, mut shifts) = ([1.0; 3], [[1.0; 3]; 3]);
        if rng.chance(0.4) {
            bias[rng.weighted(&[2.0, 1.0, 1.0])] += 2.0 * rng.unit();
        }
        let repeat = if rng.chance(0.5) { rng.unit() / 2.0 } else { 1.0 };
        // Most players stay after a win and shift otherwise, but some do the opposite.
        let favoured = [[1.0, 2.0, 2.0], [4.0, 1.0, 1.0], [1.0, 3.0, 3.0]];
        for (shift, favoured) in shifts.iter_mut().zip(favoured) {
            shift[0] = repeat;
            if rng.chance(0.75) {
                shift[rng.weighted(&favoured)] = 2.0 + 20.0 * rng.unit() * rng.unit();
            }
        }
        Self { bias, shifts }
    }

    pub fn from_file(name: &str, text: &str) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        #[serde(
            deny_unknown_fields,
            expecting = "a chance for each throw, like { rock = 0.5, paper = 0.3, scissors = 0.2 }"
        )]
        struct ByThrow {
            rock: Chance,
            paper: Chance,
            scissors: Chance,
        }

        #[derive(Deserialize)]
        #[serde(
            deny_unknown_fields,
            expecting = "a chance for each shift, like { stay = 0.6, up = 0.2, down = 0.2 }"
        )]
        struct ByShift {
            stay: Chance,
            up: Chance,
            down: Chance,
        }

        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            #[serde(rename = "game")]
            _game: IgnoredAny,
            bias: Option<ByThrow>,
            after_tie: Option<ByShift>,
            after_win: Option<ByShift>,
            after_loss: Option<ByShift>,
        }

        let file: File = opponent_file::parse("rps", name, text)?;
        let weights = |key: &str, chances: Option<[Chance; 3]>| {
            let weights = chances.map_or([1.0; 3], |chances| chances.map(|chance| chance.0));
            let all_zero = || InputError(format!("{name}: {key} needs a chance above 0"));
            (weights != [0.0; 3]).then_some(weights).ok_or_else(all_zero)
        };
        let shift = |key, by: Option<ByShift>| weights(key, by.map(|by| [by.stay, by.up, by.down]));
        Ok(Self {
            bias: weights("bias", file.bias.map(|by| [by.rock, by.paper, by.scissors]))?,
            shifts: [
                shift("after_tie", file.after_tie)?,
                shift("after_win", file.after_win)?,
                shift("after_loss", file.after_loss)?,
            ],
        })
    }
}

impl Player for Habits {
    /// If the bias rules out every shift that is allowed, the bias alone decides.
    fn throw(&mut self, past: &[Round], rng: &mut Rng) -> Throw {
        let weights = past.last().map(|last| {
            let shift = self.shifts[last.opponent.above(last.agent)];
            Throw::ALL.map(|throw| self.bias[throw as usize] * shift[throw.above(last.opponent)])
        });
        Throw::ALL[rng.weighted(&weights.filter(|it| *it != [0.0; 3]).unwrap_or(self.bias))]
    }
}
