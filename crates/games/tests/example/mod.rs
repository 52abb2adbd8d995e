//! A whole two-player game in one file, and the one that `docs/extending.md` starts from.
//!
//! The opponent hides a coin in one of its two hands, and the agent guesses which. The opponent has a
//! secret favourite hand. So a first guess is right half of the time, but an agent that notes where
//! the coin was can do better in the next episodes.
//!
//! A game is four types, and each makes the next:
//!
//! | type | trait | lasts for |
//! | --- | --- | --- |
//! | `Coin` | [`Game`] | the program |
//! | `BiasedOpponents` | [`Population`] | a training run or an evaluation |
//! | `BiasedOpponent` | [`Task`] | a meta-episode |
//! | `Episode` | [`Environment`] | an episode |

use std::sync::Arc;

use mage_core::{
    Bounds, Environment, Game, InputError, Opponent, OpponentInfo, Population, Seats, Seed, Setup,
    Split, Task, Turn, UnknownChoice,
};

/// The game, as the registry lists it. Every game's folder defines this constant.
pub const GAME: &dyn Game = &Coin;

/// A move of either player is an index into this list.
const HANDS: [&str; 2] = ["left", "right"];
/// The name of the only kind of opponent.
const BIASED: &str = "biased";
/// The probability that the coin is in the opponent's favourite hand.
const BIAS: f64 = 0.9;

struct Coin;

impl Game for Coin {
    /// The game's folder must have the same name.
    fn name(&self) -> &'static str {
        "coin"
    }

    fn title(&self) -> &'static str {
        "Which hand?"
    }

    fn unit(&self) -> &'static str {
        "points per guess"
    }

    fn rules(&self) -> String {
        "The opponent hides a coin in its left or right hand, and has a favourite hand. Guess where \
         the coin is. A right guess wins a point, and a wrong one loses a point."
            .into()
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        &[OpponentInfo { name: BIASED, about: "Has a favourite hand, drawn in secret" }]
    }

    /// A game with more opponents would name one here that it keeps out of training.
    fn unseen_opponent(&self) -> &'static str {
        BIASED
    }

    fn fixed_opponent(&self) -> &'static str {
        BIASED
    }

    /// With one kind of opponent the weights do not matter, so only the names are checked.
    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        for (opponent, _weight) in members {
            match opponent {
                Opponent::Named(name) if name.eq_ignore_ascii_case(BIASED) => {}
                Opponent::Named(name) | Opponent::File { name, .. } => {
                    return Err(UnknownChoice::new("opponent", name, [BIASED]).into());
                }
            }
        }
        Ok(Box::new(BiasedOpponents))
    }
}

/// The two possible opponents, which are equally likely.
struct BiasedOpponents;

impl Population for BiasedOpponents {
    fn draw(&self, seed: Seed, _split: Split) -> Arc<dyn Task> {
        Arc::new(BiasedOpponent { favourite: seed.rng().below(HANDS.len()) })
    }

    /// The floor is the mean reward of a player who ignores who the opponent is. The ceiling is that
    /// of a player who knows the favourite hand.
    fn bounds(&self, _seats: Seats, _rounds: usize) -> Option<Bounds> {
        Some(Bounds { floor: 0.0, ceiling: BIAS - (1.0 - BIAS) })
    }
}

/// One opponent. It stays the same through a meta-episode, and the agent is not told its favourite.
struct BiasedOpponent {
    favourite: usize,
}

impl Task for BiasedOpponent {
    fn describe(&self) -> String {
        format!("{BIASED} ({})", HANDS[self.favourite])
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        Box::new(Episode {
            favourite: self.favourite,
            opponent_seed: setup.opponent,
            coin: None,
            guess: None,
            text: vec!["\nThey hide a coin.".into()],
        })
    }
}

/// One episode: the opponent hides the coin, and then the agent guesses.
struct Episode {
    favourite: usize,
    /// All randomness comes from the setup's seeds, so that an episode can be replayed.
    opponent_seed: Seed,
    /// The hand that holds the coin, once the opponent has moved.
    coin: Option<usize>,
    /// The hand that the agent chose, once it has moved.
    guess: Option<usize>,
    /// Everything that the agent has seen. This is what the model reads.
    text: Vec<String>,
}

fn move_text(hand: usize) -> String {
    format!(" I choose {}.", HANDS[hand])
}

impl Environment for Episode {
    fn turn(&self) -> Turn {
        match (self.coin, self.guess) {
            (None, _) => Turn::Opponent,
            (Some(_), None) => Turn::Agent,
            (Some(_), Some(_)) => Turn::Over,
        }
    }

    fn legal(&self) -> Vec<String> {
        match self.turn() {
            Turn::Over => Vec::new(),
            Turn::Agent | Turn::Opponent => (0..HANDS.len()).map(move_text).collect(),
        }
    }

    fn play(&mut self, hand: usize) {
        match self.coin {
            // The opponent's move is secret, so it adds nothing to the agent's text.
            None => self.coin = Some(hand),
            // The agent's move goes into the text exactly as `legal` words it.
            Some(coin) => {
                self.guess = Some(hand);
                self.text.push(move_text(hand));
                self.text.push(format!(" It is in the {}.", HANDS[coin]));
            }
        }
    }

    fn opponent_move(&self) -> usize {
        if self.opponent_seed.rng().chance(BIAS) { self.favourite } else { 1 - self.favourite }
    }

    fn text(&self) -> &[String] {
        &self.text
    }

    /// The lines that a person reads who plays the opponent.
    fn opponent_text(&self) -> Vec<String> {
        let mut lines = vec!["Hide the coin.".to_owned()];
        if let Some(guess) = self.guess {
            lines.push(format!("The agent guesses {}.", HANDS[guess]));
        }
        lines
    }

    /// Steps with the same observation are compared with each other in training. In this game the
    /// agent sees the same before every guess.
    fn observation(&self) -> String {
        "hidden".into()
    }

    /// An episode is one round, which has no reward until it is over.
    fn round_rewards(&self) -> Vec<f64> {
        match self.guess {
            None => Vec::new(),
            Some(_) if self.guess == self.coin => vec![1.0],
            Some(_) => vec![-1.0],
        }
    }
}
