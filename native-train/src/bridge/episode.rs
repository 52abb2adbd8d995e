//! One episode of a bridged game.

use std::sync::atomic::{AtomicU64, Ordering};

use mage_core::{Environment, Turn, TutorScript};
use serde_json::{Value, json};

use super::{
    Bridge, Bridged,
    reply::{State, is_open},
};

pub(super) struct Episode {
    bridge: &'static Bridge,
    id: u64,
    tells_rewards: bool,
    pub state: State,
    text: Vec<String>,
    pub actions: Vec<String>,
    /// For each action, the index of its first piece in the text.
    action_starts: Vec<usize>,
    /// The reward of each reply, the first of which comes before any action.
    rewards: Vec<f64>,
    /// An open action that waits for its words.
    begun: Option<String>,
}

impl Episode {
    pub fn start(Bridged { bridge, tells_rewards }: Bridged, request: Value) -> Self {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let (state, actions, action_starts, rewards, begun) = Default::default();
        let (id, text) = (STARTED.fetch_add(1, Ordering::Relaxed), vec!["\n".to_owned()]);
        let mut episode =
            Self { bridge, id, tells_rewards, state, text, actions, action_starts, rewards, begun };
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
        self.rewards.push(self.state.reward);
        if self.tells_rewards && self.state.reward != 0.0 {
            let amount = format!("{:+.3}", self.state.reward);
            let amount = amount.trim_end_matches('0').trim_end_matches('.');
            self.text.push(format!("Reward: {amount}\n"));
        }
        self.text.push(self.state.text.clone());
    }

    pub fn reward(&self) -> f64 {
        self.rewards.iter().fold(0.0, |sum, reward| sum + reward)
    }

    fn step(&mut self, action: String) {
        let request = json!({ "op": "step", "action": action });
        self.actions.push(action);
        self.send(request);
    }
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
        self.action_starts.push(self.text.len());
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

    /// Each action is a round. The first also has any reward that came before it.
    fn round_rewards(&self) -> Vec<f64> {
        match self.rewards[..] {
            [opening, first, ref later @ ..] if self.tells_rewards => {
                [&[opening + first], later].concat()
            }
            _ => self.state.done.then(|| self.reward()).into_iter().collect(),
        }
    }

    fn is_won(&self) -> bool {
        self.state.done && self.state.won.unwrap_or(self.reward() > 0.0)
    }

    /// The opening, and then each action with all that followed it.
    fn facts(&self) -> Vec<String> {
        let starts = [0].into_iter().chain(self.action_starts.iter().copied());
        let ends = self.action_starts.iter().copied().chain([self.text.len()]);
        starts.zip(ends).map(|(start, end)| self.text[start..end].concat()).collect()
    }

    fn tutor(&self) -> Option<&dyn TutorScript> {
        Some(self)
    }
}
