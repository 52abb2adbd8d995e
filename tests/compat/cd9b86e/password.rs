//! A game that overrides every method that the release's traits provided. A door names a word, and
//! the agent has to type it.

use std::sync::Arc;

use mage_core::{
    Bounds, Dice, Environment, Game, InputError, Opponent, OpponentInfo, PolicyTable, Population,
    Protocol, Seat, Seats, Seed, Setup, Split, Tabular, Task, Turn, Verdict,
};

const WORDS: [&str; 2] = ["open", "sesame"];

pub struct Password {
    pub fault: Option<&'static str>,
}

impl Game for Password {
    fn name(&self) -> &'static str {
        "password"
    }

    fn title(&self) -> &'static str {
        "Password"
    }

    fn unit(&self) -> &'static str {
        "doors opened"
    }

    fn rules(&self) -> String {
        "Say the door's word.".into()
    }

    fn is_solo(&self) -> bool {
        true
    }

    fn default_protocol(&self) -> Protocol {
        Protocol::Fresh
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        &[OpponentInfo { name: "doors", about: "Each has one of two words" }]
    }

    fn unseen_opponent(&self) -> &'static str {
        "doors"
    }

    fn fixed_opponent(&self) -> &'static str {
        "doors"
    }

    fn phrase_pattern(&self) -> &'static str {
        mage_games::WORDS
    }

    fn phrases(&self) -> Vec<String> {
        ["\nThe door says", " open", " sesame", "\n> say["].map(String::from).into()
    }

    fn fault(&self) -> Option<String> {
        self.fault.map(String::from)
    }

    fn population(&self, _: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        Ok(self.default_population())
    }

    fn default_population(&self) -> Box<dyn Population> {
        Box::new(Doors)
    }

    fn tabular(&self) -> Option<&dyn Tabular> {
        Some(self)
    }
}

impl Tabular for Password {
    fn situations(&self) -> Vec<(Vec<String>, Vec<String>)> {
        vec![(Door(WORDS[0]).greeting(), WORDS.map(String::from).into())]
    }

    fn exploitability(&self, PolicyTable(rows): &PolicyTable) -> f64 {
        rows[0][1]
    }

    fn imitator(&self, _: &PolicyTable) -> Arc<dyn Task> {
        Arc::new(Door(WORDS[0]))
    }

    fn exploiter(&self, _: &PolicyTable) -> Arc<dyn Task> {
        Arc::new(Door(WORDS[1]))
    }
}

struct Doors;

impl Population for Doors {
    fn draw(&self, seed: Seed, _: Split) -> Arc<dyn Task> {
        Arc::new(Door(seed.dice().pick(&WORDS)))
    }

    fn draw_easy(&self, _: Seed) -> Arc<dyn Task> {
        Arc::new(Door(WORDS[0]))
    }

    fn bounds(&self, _: Seats, _: usize) -> Option<Bounds> {
        None
    }
}

#[derive(Clone, Copy)]
struct Door(&'static str);

impl Door {
    fn greeting(self) -> Vec<String> {
        vec!["\nThe door says".into(), format!(" {}", self.0), "\n> say[".into()]
    }
}

impl Task for Door {
    fn describe(&self) -> String {
        self.0.into()
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        let Setup { episode, seat: _, rounds: _, chance: _, opponent: _ } = setup;
        Box::new(Knock { door: *self, episode, opened: None, text: self.greeting() })
    }

    fn family(&self) -> String {
        "doors".into()
    }

    fn ceiling(&self, _: Seat) -> Option<f64> {
        Some(1.0)
    }

    fn best_pass(&self, _: usize) -> Option<f64> {
        Some(1.0)
    }
}

struct Knock {
    door: Door,
    episode: usize,
    opened: Option<bool>,
    text: Vec<String>,
}

impl Environment for Knock {
    fn turn(&self) -> Turn {
        if self.opened.is_none() { Turn::Agent } else { Turn::Over }
    }

    fn legal(&self) -> Vec<String> {
        self.is_typing().then(|| "please".to_owned()).into_iter().collect()
    }

    fn play(&mut self, _: usize) {
        self.type_in("please");
    }

    fn is_typing(&self) -> bool {
        self.opened.is_none()
    }

    fn type_in(&mut self, text: &str) {
        self.opened = Some(text == self.door.0);
        self.text.push(format!(" {text}"));
    }

    fn opponent_move(&self) -> usize {
        0
    }

    fn text(&self) -> &[String] {
        &self.text
    }

    fn opponent_text(&self) -> Vec<String> {
        Vec::new()
    }

    fn observation(&self) -> String {
        format!("{} {}", self.episode, self.door.0)
    }

    fn situation(&self) -> String {
        self.door.0.into()
    }

    fn regret(&self) -> Option<f64> {
        self.opened.map(|opened| f64::from(!opened))
    }

    /// Knocking earns half a point even if the door stays shut, so a positive reward is not a win.
    fn round_rewards(&self) -> Vec<f64> {
        self.opened.map(|opened| if opened { 1.0 } else { 0.5 }).into_iter().collect()
    }

    fn is_won(&self) -> bool {
        self.opened == Some(true)
    }

    fn check(&self, reflection: &str) -> Verdict {
        if reflection == self.door.0 { Verdict::True } else { Verdict::Malformed }
    }

    fn tutor_move(&self, _: &[&str], _: &mut Dice) -> usize {
        0
    }

    /// The release's default would give `count` zeros, so a test can tell that this one was called.
    fn tutor_moves(&self, _: &[&str], _: &mut Dice, count: usize) -> Vec<usize> {
        (0..count).collect()
    }

    fn tutor_typing(&self, _: &mut Dice) -> String {
        self.door.0.into()
    }

    fn tutor_reflection(&self, _: &[&str], _: &mut Dice) -> String {
        self.door.0.into()
    }
}
