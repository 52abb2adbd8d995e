//! One episode of a bridged game, with a tutor and a note that suit any game.

use std::sync::atomic::{AtomicU64, Ordering};

use mage_core::{Dice, Environment, Turn, Verdict};
use serde_json::{Value, json};

use super::{
    Bridge,
    reply::{State, is_open},
};

/// A note is the first of these, the first action, the second, a result and a plan.
const BEGAN: [&str; 2] = ["I began with ", ". I "];
const RESULTS: [&str; 3] = ["won.", "lost.", "did not win."];
const PLANS: [&str; 2] = [" I will begin the same way.", " I will begin another way."];

pub(super) struct Episode {
    bridge: &'static Bridge,
    id: u64,
    state: State,
    text: Vec<String>,
    actions: Vec<String>,
    reward: f64,
    /// An open action that waits for its words.
    begun: Option<String>,
}

impl Episode {
    pub fn start(bridge: &'static Bridge, request: Value) -> Self {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let (state, actions, reward, begun) = Default::default();
        let id = STARTED.fetch_add(1, Ordering::Relaxed);
        let mut episode =
            Self { bridge, id, state, text: vec!["\n".to_owned()], actions, reward, begun };
        episode.send(request);
        episode
    }

    fn send(&mut self, mut request: Value) {
        request["id"] = self.id.into();
        let mut state = self.bridge.ask::<State>(&request);
        if let Some(flaw) = state.as_ref().and_then(|state| state.flaw(self.actions.len())) {
            self.bridge.fail(flaw);
            state = None;
        }
        self.state = state.unwrap_or(State { done: true, ..State::default() });
        self.reward += self.state.reward;
        self.text.push(self.state.text.clone());
    }

    fn step(&mut self, action: String) {
        let request = json!({ "op": "step", "action": action });
        self.actions.push(action);
        self.send(request);
    }

    /// The words of the last text, which are all that a script can think of typing.
    fn words(&self) -> Vec<&str> {
        let words = self.state.text.split(|sign: char| !sign.is_alphanumeric());
        words.filter(|word| !word.is_empty()).collect()
    }

    fn result(&self) -> usize {
        if self.is_won() { 0 } else { 2 - usize::from(self.reward < 0.0) }
    }
}

/// The first action, the result and the plan.
fn read(note: &str) -> Option<(&str, usize, usize)> {
    fn ending<'a>(text: &'a str, endings: &[&str]) -> Option<(&'a str, usize)> {
        (0..).zip(endings).find_map(|(index, end)| Some((text.strip_suffix(end)?, index)))
    }
    let (rest, plan) = ending(note.strip_prefix(BEGAN[0])?, &PLANS)?;
    let (rest, result) = ending(rest, &RESULTS)?;
    Some((rest.strip_suffix(BEGAN[1])?, result, plan))
}

impl Environment for Episode {
    fn turn(&self) -> Turn {
        if self.state.done { Turn::Over } else { Turn::Agent }
    }

    fn legal(&self) -> Vec<String> {
        let word =
            |action: &String| format!("\n> {action}{}", if is_open(action) { "" } else { "\n" });
        match self.state.done {
            true => Vec::new(),
            false if self.is_typing() => vec![" ".to_owned()],
            false => self.state.legal.iter().map(word).collect(),
        }
    }

    fn play(&mut self, action: usize) {
        if self.is_typing() {
            return self.type_in("");
        }
        self.text.push(self.legal().swap_remove(action));
        match self.state.legal[action].clone() {
            open if is_open(&open) => self.begun = Some(open),
            whole => self.step(whole),
        }
    }

    fn is_typing(&self) -> bool {
        self.begun.is_some()
    }

    fn type_in(&mut self, text: &str) {
        self.text.extend([format!(" {text}"), "]\n".to_owned()]);
        let begun = self.begun.take().unwrap_or_default();
        self.step(format!("{begun}{}]", text.replace('\n', " ")));
    }

    fn opponent_move(&self) -> usize {
        unreachable!("the program plays its own opponent")
    }

    fn text(&self) -> &[String] {
        &self.text
    }

    fn opponent_text(&self) -> Vec<String> {
        Vec::new()
    }

    fn observation(&self) -> String {
        format!("{}{}", self.state.text, self.begun.as_deref().unwrap_or_default())
    }

    fn round_rewards(&self) -> Vec<f64> {
        self.state.done.then_some(self.reward).into_iter().collect()
    }

    fn is_won(&self) -> bool {
        self.state.done && self.state.won.unwrap_or(self.reward > 0.0)
    }

    fn check(&self, reflection: &str) -> Verdict {
        let first = self.actions.first().map(String::as_str);
        match read(reflection) {
            None => Verdict::Malformed,
            Some((action, result, _)) if (Some(action), result) == (first, self.result()) => {
                Verdict::True
            }
            Some(_) => Verdict::False,
        }
    }

    /// It follows its plan in its first move, and is otherwise random.
    fn tutor_move(&self, notes: &[&str], dice: &mut Dice) -> usize {
        let note = notes.last().and_then(|note| read(note)).filter(|_| self.actions.is_empty());
        let suits =
            |action: &String| note.is_none_or(|(old, _, plan)| (action == old) == (plan == 0));
        let weights: Vec<f64> =
            self.state.legal.iter().map(|action| suits(action).into()).collect();
        if weights.contains(&1.0) { dice.weighted(&weights) } else { dice.below(weights.len()) }
    }

    fn tutor_typing(&self, dice: &mut Dice) -> String {
        let words = self.words();
        words[dice.below(words.len())..].iter().take(4).copied().collect::<Vec<_>>().join(" ")
    }

    fn tutor_reflection(&self, _: &[&str], dice: &mut Dice) -> String {
        let first = self.actions.first().map_or("nothing", String::as_str);
        [BEGAN[0], first, BEGAN[1], RESULTS[self.result()], dice.pick(&PLANS)].concat()
    }
}
