//! The three throws, and who wins a round.

use std::fmt;

/// A throw. Each beats the one before it, and rock beats scissors.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Throw {
    Rock,
    Paper,
    Scissors,
}

impl Throw {
    /// The throws, in the order of the legal moves.
    pub const ALL: [Self; 3] = [Self::Rock, Self::Paper, Self::Scissors];

    /// The throw that is `steps` further on. One step up is the throw that beats this one.
    pub(super) fn up(self, steps: usize) -> Self {
        Self::ALL[(self as usize + steps) % 3]
    }

    /// How many steps [up](Self::up) from `other` this throw is, from 0 to 2.
    pub(super) fn above(self, other: Self) -> usize {
        (3 + self as usize - other as usize) % 3
    }
}

impl fmt::Display for Throw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["rock", "paper", "scissors"][*self as usize])
    }
}

/// The two throws of one round.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Round {
    pub agent: Throw,
    pub opponent: Throw,
}

impl Round {
    /// 1 if the agent won, −1 if it lost, and 0 for a tie.
    pub fn payoff(self) -> i32 {
        [0, 1, -1][self.agent.above(self.opponent)]
    }
}

/// The agent's wins minus its losses.
pub(super) fn lead(rounds: &[Round]) -> i32 {
    rounds.iter().map(|round| round.payoff()).sum()
}
