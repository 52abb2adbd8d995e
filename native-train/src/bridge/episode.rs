//! One episode of a bridged game.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use mage_core::{Environment, Seed, Setup, Split, Turn, TutorScript};

use super::{
    connection::Connection,
    reply::{State, is_open},
    request::{Request, ResetContext},
};

/// The ways in which one program's game can be presented.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Variant {
    /// Whether the agent's text shows each reward, and each action counts as a round.
    pub shows_rewards: bool,
    /// Whether a person has the opponent's seat.
    pub has_person: bool,
}

/// What the episodes of a meta-episode have in common.
#[derive(Clone, Copy)]
pub(super) struct TaskSetup {
    pub connection: &'static Connection,
    pub variant: Variant,
    pub task: u32,
    pub split: Split,
    pub opponent_name: Option<&'static str>,
}

/// A meta-episode that the program keeps state for, until the last of its episodes is dropped.
struct OpenMetaEpisode {
    id: u64,
    setup: TaskSetup,
}

impl Drop for OpenMetaEpisode {
    fn drop(&mut self) {
        self.setup.connection.close(self.id);
    }
}

/// Cuts a seed to 31 bits, which the RNG of any language accepts.
pub(super) fn portable_seed(seed: Seed) -> u32 {
    (seed.0 >> 33) as u32
}

pub(super) struct Episode {
    meta: Arc<OpenMetaEpisode>,
    /// Tells the program which of its episodes a request is for.
    id: u64,
    pub state: State,
    text: Vec<String>,
    opponent_text: Vec<String>,
    pub actions: Vec<String>,
    /// The actions of both seats.
    steps: usize,
    /// For each action, the index of its first piece in the text.
    action_starts: Vec<usize>,
    /// The reward that came before the first action, and then the reward of each action.
    rewards: Vec<f64>,
    /// The open action that the agent has chosen, and has yet to complete with free text.
    open_action: Option<String>,
}

fn new_id() -> u64 {
    static ISSUED: AtomicU64 = AtomicU64::new(0);
    ISSUED.fetch_add(1, Ordering::Relaxed)
}

impl Episode {
    /// Starts a meta-episode, and its first episode.
    pub fn first(task: TaskSetup, setup: Setup) -> Self {
        let id = new_id();
        Self::start(Arc::new(OpenMetaEpisode { id, setup: task }), id, setup)
    }

    fn start(meta: Arc<OpenMetaEpisode>, id: u64, setup: Setup) -> Self {
        let TaskSetup { connection, variant, task, split, opponent_name } = meta.setup;
        let context = (connection.hello.protocol > 1).then(|| ResetContext {
            meta: meta.id,
            episode: setup.episode,
            opponent_name,
            person: variant.has_person,
            closed: connection.take_closed(),
        });
        let mut episode = Self {
            meta,
            id,
            state: State::default(),
            text: vec!["\n".to_owned()],
            opponent_text: Vec::new(),
            actions: Vec::new(),
            steps: 0,
            action_starts: Vec::new(),
            rewards: Vec::new(),
            open_action: None,
        };
        episode.send(&Request::Reset {
            id,
            task,
            split,
            seat: setup.seat as usize,
            chance: portable_seed(setup.chance),
            opponent: portable_seed(setup.opponent),
            context,
        });
        episode
    }

    /// Sends a request, and gives the state that follows. If the program has failed, the episode ends.
    fn ask(&self, request: &Request) -> State {
        let TaskSetup { connection, variant, .. } = self.meta.setup;
        let state = connection.ask::<State>(request);
        let flaw = state.as_ref().and_then(|state| state.flaw(self.steps, variant.has_person));
        let state = flaw.map_or(state, |cause| {
            connection.fail(cause);
            None
        });
        state.unwrap_or(State { done: true, ..State::default() })
    }

    /// Sends a request, and takes in the new state.
    fn send(&mut self, request: &Request) {
        let mut state = self.ask(request);
        self.opponent_text.extend(state.opponent_text.lines().map(str::to_owned));
        // What happens between two of the agent's turns reaches it as one reply, just as it does when
        // the program plays the opponent.
        if self.state.opponent_turn {
            state.text.insert_str(0, &self.state.text);
            state.reward += self.state.reward;
        }
        self.state = state;
        if self.turn() == Turn::Opponent {
            return;
        }
        self.rewards.push(self.state.reward);
        if self.shows_rewards() && self.state.reward != 0.0 {
            let amount = format!("{:+.3}", self.state.reward);
            let amount = amount.trim_end_matches('0').trim_end_matches('.');
            self.text.push(format!("Reward: {amount}\n"));
        }
        self.text.push(self.state.text.clone());
    }

    fn shows_rewards(&self) -> bool {
        self.meta.setup.variant.shows_rewards
    }

    pub fn reward(&self) -> f64 {
        self.rewards.iter().fold(0.0, |sum, reward| sum + reward)
    }

    fn step(&mut self, action: String) {
        let is_agent = self.turn() == Turn::Agent;
        self.steps += 1;
        self.send(&Request::Step { id: self.id, action: &action });
        self.actions.extend(is_agent.then_some(action));
    }
}

/// An action as the agent says it. An open action's line is ended by its free text.
fn worded(action: &str) -> String {
    ["\n> ", action, if is_open(action) { "" } else { "\n" }].concat()
}

impl Environment for Episode {
    fn turn(&self) -> Turn {
        match self.state {
            State { done: true, .. } => Turn::Over,
            State { opponent_turn: true, .. } => Turn::Opponent,
            _ => Turn::Agent,
        }
    }

    fn legal(&self) -> Vec<String> {
        match self.turn() {
            Turn::Over => Vec::new(),
            Turn::Opponent => self.state.legal.clone(),
            Turn::Agent if self.is_typing() => vec![" ".to_owned()],
            Turn::Agent => self.state.legal.iter().map(|action| worded(action)).collect(),
        }
    }

    fn play(&mut self, action: usize) {
        if self.is_typing() {
            return self.type_in("");
        }
        let action = self.state.legal[action].clone();
        if self.turn() == Turn::Opponent {
            return self.step(action);
        }
        self.action_starts.push(self.text.len());
        self.text.push(worded(&action));
        if is_open(&action) { self.open_action = Some(action) } else { self.step(action) }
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
        unreachable!("the program plays its own opponent, unless a person does")
    }

    fn text(&self) -> &[String] {
        &self.text
    }

    fn opponent_text(&self) -> Vec<String> {
        self.opponent_text.clone()
    }

    fn observation(&self) -> String {
        format!("{}{}", self.state.text, self.open_action.as_deref().unwrap_or_default())
    }

    /// When rewards are shown, each action is a round, and the first round includes any reward that came
    /// before it. Otherwise the whole episode is one round.
    fn round_rewards(&self) -> Vec<f64> {
        match self.rewards[..] {
            [opening, first, ref later @ ..] if self.shows_rewards() => {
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

    fn next_episode(&self, setup: Setup) -> Option<Box<dyn Environment>> {
        Some(Box::new(Self::start(self.meta.clone(), new_id(), setup)))
    }

    fn tutor(&self) -> Option<&dyn TutorScript> {
        Some(self)
    }
}
