//! An episode of several throws, and the text that describes it.

use std::sync::{Arc, Mutex, PoisonError};

use mage_core::{Environment, Setup, Simultaneous, Turn};

use super::{
    player::Player,
    rules::{Round, Throw, lead},
    tally,
};

/// An episode opens with the score of the match, rounded down to one of these margins.
const MARGINS: [i32; 4] = [80, 40, 20, 10];
const LAST_THROW: &str = "\nLast throw:";

fn score_line(lead: i32) -> String {
    let verb = if lead > 0 { "lead" } else { "trail" };
    match MARGINS.into_iter().find(|&margin| lead.abs() >= margin) {
        Some(margin) => format!("\nI {verb} by {margin} or more."),
        None => "\nThe score is close.".to_owned(),
    }
}

fn say(throw: Throw) -> String {
    ["\nI throw rock.", "\nI throw paper.", "\nI throw scissors."][throw as usize].to_owned()
}

fn expect(throw: Throw) -> String {
    format!("\nI expect {throw}.")
}

fn describe(round: Round) -> String {
    let Round { agent, opponent } = round;
    match round.payoff() {
        0 => format!(" Their {opponent} ties with mine."),
        1 => format!(" Their {opponent} loses to my {agent}."),
        _ => format!(" Their {opponent} beats my {agent}."),
    }
}

/// Every phrase of the game's text and of its facts.
pub(super) fn phrases() -> Vec<String> {
    let leads = MARGINS.into_iter().flat_map(|margin| [margin, -margin]).chain([0]);
    let rounds = Throw::ALL.map(|agent| Throw::ALL.map(|opponent| Round { agent, opponent }));
    (leads.map(score_line))
        .chain(Throw::ALL.map(say))
        .chain(Throw::ALL.map(expect))
        .chain(rounds.into_iter().flatten().map(describe))
        .chain(tally::phrases())
        .chain([LAST_THROW.to_owned()])
        .collect()
}

/// One episode of rock-paper-scissors. In each round the agent commits to its throw first, and the
/// opponent then throws without seeing it.
pub struct Table {
    /// The episodes of a match share their player.
    player: Arc<Mutex<Box<dyn Player>>>,
    setup: Setup,
    /// The rounds of the whole match so far.
    rounds: Vec<Round>,
    /// The number of rounds before this episode.
    start: usize,
    /// The agent's throw in the present round, with the one that the player has chosen.
    pending: Option<Round>,
    text: Vec<String>,
}

impl Table {
    /// Starts the first episode of a match against `player`.
    pub fn new(player: Box<dyn Player>, setup: Setup) -> Self {
        Self::after(Arc::new(Mutex::new(player)), Vec::new(), setup)
    }

    fn after(player: Arc<Mutex<Box<dyn Player>>>, rounds: Vec<Round>, setup: Setup) -> Self {
        let (start, text) = (rounds.len(), vec![score_line(lead(&rounds))]);
        Self { player, setup, rounds, start, pending: None, text }
    }

    /// The finished rounds of this episode.
    pub fn rounds(&self) -> &[Round] {
        &self.rounds[self.start..]
    }

    /// Asks the player for its throw. Each round has its own stream, so the draws do not depend on
    /// the agent's throws.
    fn ask_player(&self) -> Throw {
        let mut player = self.player.lock().unwrap_or_else(PoisonError::into_inner);
        player.throw(&self.rounds, &mut self.setup.opponent.nth(self.rounds().len()).rng())
    }
}

impl Environment for Table {
    fn turn(&self) -> Turn {
        match self.pending {
            Some(_) => Turn::Opponent,
            None if self.rounds().len() < self.setup.rounds => Turn::Agent,
            None => Turn::Over,
        }
    }

    fn legal(&self) -> Vec<String> {
        match self.turn() {
            Turn::Agent => Throw::ALL.map(say).into(),
            Turn::Opponent => Throw::ALL.map(|throw| throw.to_string()).into(),
            Turn::Over => Vec::new(),
        }
    }

    fn play(&mut self, action: usize) {
        let throw = Throw::ALL[action];
        if let Some(pending) = self.pending.take() {
            let round = Round { opponent: throw, ..pending };
            self.rounds.push(round);
            self.text.push(describe(round));
        } else {
            self.pending = Some(Round { agent: throw, opponent: self.ask_player() });
            self.text.push(say(throw));
        }
    }

    fn opponent_move(&self) -> usize {
        self.pending.expect("the agent throws first").opponent as usize
    }

    fn text(&self) -> &[String] {
        &self.text
    }

    fn opponent_text(&self) -> Vec<String> {
        let line = |(number, round): (usize, &Round)| {
            let result = ["You win", "It is a tie", "You lose"][(round.payoff() + 1) as usize];
            let Round { agent, opponent } = round;
            format!("Throw {number}: your {opponent} meets the agent's {agent}. {result}.")
        };
        (self.start + 1..).zip(self.rounds()).map(line).collect()
    }

    fn observation(&self) -> String {
        format!("Throw {}. {}", self.rounds.len() + 1, self.situation())
    }

    fn situation(&self) -> String {
        self.text.last().map_or("", |piece| piece.trim()).to_owned()
    }

    fn round_rewards(&self) -> Vec<f64> {
        let reward = |round: &Round| f64::from(round.payoff()) / self.setup.rounds as f64;
        self.rounds().iter().map(reward).collect()
    }

    /// The counts that stand out, and then the last round.
    fn facts(&self) -> Vec<String> {
        let last = self.rounds.last().map(|&round| LAST_THROW.to_owned() + &describe(round));
        tally::facts(&self.rounds).chain(last).collect()
    }

    fn next_episode(&self, setup: Setup) -> Option<Box<dyn Environment>> {
        Some(Box::new(Self::after(self.player.clone(), self.rounds.clone(), setup)))
    }

    fn has_running_note(&self) -> bool {
        true
    }

    fn simultaneous(&self) -> Option<&dyn Simultaneous> {
        Some(self)
    }
}

impl Simultaneous for Table {
    fn expectations(&self) -> Vec<String> {
        Throw::ALL.map(expect).into()
    }

    fn revealed_moves(&self) -> Vec<usize> {
        self.rounds().iter().map(|round| round.opponent as usize).collect()
    }
}
