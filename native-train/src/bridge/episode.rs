//! One episode of a bridged game.

use std::sync::atomic::{AtomicU64, Ordering};

use mage_core::{Environment, Turn, TutorScript};
use serde_json::{Value, json};

use super::{
    connection::Connection,
    reply::{State, is_open},
};

pub(super) struct Episode {
    connection: &'static Connection,
    /// Tells the program which of its episodes a request is for.
    id: u64,
    shows_rewards: bool,
    pub state: State,
    text: Vec<String>,
    pub actions: Vec<String>,
    /// For each action, the index of its first piece in the text.
    action_starts: Vec<usize>,
    /// The reward in each reply. The first reply comes before any action.
    rewards: Vec<f64>,
    /// The open action that the agent has chosen, and has yet to complete with free text.
    open_action: Option<String>,
}

impl Episode {
    /// Starts an episode by sending `request`, a `reset`, to the program.
    pub fn start(connection: &'static Connection, shows_rewards: bool, request: Value) -> Self {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let (state, actions, action_starts, rewards, open_action) = Default::default();
        let (id, text) = (STARTED.fetch_add(1, Ordering::Relaxed), vec!["\n".to_owned()]);
        let mut episode = Self {
            connection,
            id,
            shows_rewards,
            state,
            text,
            actions,
            action_starts,
            rewards,
            open_action,
        };
        episode.send(request);
        episode
    }

    /// Sends a request, and takes in the new state. If the program has failed, the episode ends.
    fn send(&mut self, mut request: Value) {
        request["id"] = self.id.into();
        let mut state = self.connection.ask::<State>(&request);
        if let Some(error) = state.as_ref().and_then(|state| state.flaw(self.actions.len())) {
            self.connection.fail(error);
            state = None;
        }
        self.state = state.unwrap_or(State { done: true, ..State::default() });
        self.rewards.push(self.state.reward);
        if self.shows_rewards && self.state.reward != 0.0 {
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
            open if is_open(&open) => self.open_action = Some(open),
            whole => self.step(whole),
        }
    }

    fn is_typing(&self) -> bool {
        self.open_action.is_some()
    }

    fn type_in(&mut self, text: &str) {
        self.text.extend([format!(" {text}"), "]\n".to_owned()]);
        let open_action = self.open_action.take().unwrap_or_default();
        self.step(format!("{open_action}{}]", text.replace('\n', " ")));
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
        format!("{}{}", self.state.text, self.open_action.as_deref().unwrap_or_default())
    }

    /// When rewards are shown, each action is a round, and the first round includes any reward that came
    /// before it. Otherwise the whole episode is one round.
    fn round_rewards(&self) -> Vec<f64> {
        match self.rewards[..] {
            [opening, first, ref later @ ..] if self.shows_rewards => {
                [&[opening + first], later].concat()
            }
            _ => self.state.done.then(|| self.reward()).into_iter().collect(),
        }
    }

    fn is_won(&self) -> bool {
        self.state.done && self.state.won.unwrap_or(self.reward() > 0.0)
    }

    /// The first fact is the opening text. Each later fact is an action with the text that followed it.
    fn facts(&self) -> Vec<String> {
        let starts = [0].into_iter().chain(self.action_starts.iter().copied());
        let ends = self.action_starts.iter().copied().chain([self.text.len()]);
        starts.zip(ends).map(|(start, end)| self.text[start..end].concat()).collect()
    }

    fn tutor(&self) -> Option<&dyn TutorScript> {
        Some(self)
    }
}
