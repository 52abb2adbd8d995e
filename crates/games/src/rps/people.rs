//! Human quirks that no preset trains against. Each looks further back than the last round, so none
//! is a case of [`Habits`](super::habits::Habits).

use mage_core::Rng;

use super::{
    player::{Player, any_throw, largest},
    rules::{Round, Throw},
};

#[derive(Debug, Clone, Copy)]
pub(super) enum Quirk {
    /// Makes the throw that it has gone longest without, as if that were due.
    Gambler,
    /// Makes each throw twice, and then another.
    Doubler,
    /// Keeps its throw until that has lost twice running.
    Stubborn,
    /// Beats the commonest of the agent's last three throws.
    Chaser,
}

impl Quirk {
    pub const ALL: [Self; 4] = [Self::Gambler, Self::Doubler, Self::Stubborn, Self::Chaser];
}

impl Player for Quirk {
    fn throw(&mut self, past: &[Round], rng: &mut Rng) -> Throw {
        let [.., before, last] = *past else { return any_throw(rng) };
        let has_repeated = before.opponent == last.opponent;
        let mut change_if = |is_due| last.opponent.up(if is_due { 1 + rng.below(2) } else { 0 });
        match self {
            Self::Doubler => change_if(has_repeated),
            Self::Stubborn => change_if(has_repeated && before.payoff() + last.payoff() == 2),
            Self::Gambler => {
                let wait = |throw| past.iter().rev().take_while(|it| it.opponent != throw).count();
                Throw::ALL[largest(&Throw::ALL.map(|throw| wait(throw) as f64), rng)]
            }
            Self::Chaser => {
                let count =
                    |throw| past.iter().rev().take(3).filter(|it| it.agent == throw).count();
                Throw::ALL[largest(&Throw::ALL.map(|throw| count(throw) as f64), rng)].up(1)
            }
        }
    }
}
