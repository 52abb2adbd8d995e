//! The game of the release's guide, which implements only the methods that the traits required. The
//! opponent hides a coin in one of two hands, and has a favourite hand. The agent guesses.

use std::sync::Arc;

use mage_core::{
    Bounds, Dice, Environment, Game, InputError, Opponent, OpponentInfo, Population, Seats, Seed,
    Setup, Split, Task, Turn, UnknownChoice, Verdict,
};

const HANDS: [&str; 2] = ["left", "right"];
/// How often the coin is in the favourite hand.
const BIAS: f64 = 0.9;

pub struct Coin;

impl Game for Coin {
    fn name(&self) -> &'static str {
        "coin"
    }

    fn title(&self) -> &'static str {
        "Which hand?"
    }

    fn unit(&self) -> &'static str {
        "points per guess"
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        &[OpponentInfo { name: "biased", about: "Has a favourite hand, drawn in secret" }]
    }

    fn unseen_opponent(&self) -> &'static str {
        "biased"
    }

    fn fixed_opponent(&self) -> &'static str {
        "biased"
    }

    fn phrase_pattern(&self) -> &'static str {
        r"\nNote:|[^.]*\."
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        for (Opponent::Named(name) | Opponent::File { name, .. }, _) in members {
            if name != "biased" {
                return Err(UnknownChoice::new("opponent", name, ["biased"]).into());
            }
        }
        Ok(Box::new(Coin))
    }
}

impl Population for Coin {
    fn draw(&self, seed: Seed, _: Split) -> Arc<dyn Task> {
        Arc::new(Favourite(seed.dice().below(2)))
    }

    fn bounds(&self, _: Seats, _: usize) -> Option<Bounds> {
        Some(Bounds { floor: 0.0, ceiling: 2.0 * BIAS - 1.0 })
    }
}

/// What stays hidden through a meta-episode.
struct Favourite(usize);

impl Task for Favourite {
    fn describe(&self) -> String {
        format!("biased ({})", HANDS[self.0])
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        let text = vec!["\nThey hide a coin.".into()];
        Box::new(Round { favourite: self.0, luck: setup.opponent, moves: Vec::new(), text })
    }
}

struct Round {
    favourite: usize,
    luck: Seed,
    /// Where the coin is, and then the guess.
    moves: Vec<usize>,
    text: Vec<String>,
}

pub fn note(seen: usize, plan: usize) -> String {
    format!("It was in the {0}. They may like the {0}. I will guess {1}.", HANDS[seen], HANDS[plan])
}

impl Environment for Round {
    fn turn(&self) -> Turn {
        [Turn::Opponent, Turn::Agent, Turn::Over][self.moves.len()]
    }

    fn legal(&self) -> Vec<String> {
        let hands = HANDS.iter().filter(|_| self.turn() != Turn::Over);
        hands.map(|hand| format!(" I choose {hand}.")).collect()
    }

    fn play(&mut self, action: usize) {
        if let [coin] = self.moves[..] {
            self.text
                .extend([self.legal().remove(action), format!(" It is in the {}.", HANDS[coin])]);
        }
        self.moves.push(action);
    }

    fn opponent_move(&self) -> usize {
        if self.luck.dice().chance(BIAS) { self.favourite } else { 1 - self.favourite }
    }

    fn text(&self) -> &[String] {
        &self.text
    }

    fn opponent_text(&self) -> Vec<String> {
        let guess = self.moves.get(1).map(|&hand| format!("The agent guesses {}.", HANDS[hand]));
        ["Hide the coin.".into()].into_iter().chain(guess).collect()
    }

    fn observation(&self) -> String {
        "hidden".into()
    }

    fn round_rewards(&self) -> Vec<f64> {
        match self.moves[..] {
            [coin, guess] => vec![if coin == guess { 1.0 } else { -1.0 }],
            _ => Vec::new(),
        }
    }

    fn check(&self, reflection: &str) -> Verdict {
        match (0..2).find(|&seen| (0..2).any(|plan| note(seen, plan) == reflection)) {
            None => Verdict::Malformed,
            Some(seen) if seen == self.moves[0] => Verdict::True,
            Some(_) => Verdict::False,
        }
    }

    /// The tutor follows the last note's plan most of the time.
    fn tutor_move(&self, notes: &[&str], dice: &mut Dice) -> usize {
        match notes.last() {
            Some(note) if dice.chance(0.7) => usize::from(note.ends_with("right.")),
            _ => dice.below(2),
        }
    }

    /// The tutor says where the coin was, and picks its plan at random.
    fn tutor_reflection(&self, _: &[&str], dice: &mut Dice) -> String {
        note(self.moves[0], dice.below(2))
    }
}
