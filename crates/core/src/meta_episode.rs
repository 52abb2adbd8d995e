//! The one meta-episode state machine. Its driver asks what it [wants](MetaEpisode::want) and
//! hands back the answer; it never blocks and never calls a model.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Archive, Environment, EpisodeRecord, InputError, MemoryEntry, MemoryMode, MoveRecord, Prompt,
    Protocol, Reflection, Seat, Seed, Setup, Task, Turn,
    note::{self, Note, Plan, Planned},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub episodes: usize,
    /// Hands an episode under `fresh`, in a game that is played in hands. `retry` plays one.
    pub hands: usize,
    pub protocol: Protocol,
    pub memory: MemoryMode,
}

impl Default for Rules {
    fn default() -> Self {
        Self { episodes: 3, hands: 6, protocol: Protocol::Fresh, memory: MemoryMode::Reflection }
    }
}

impl Rules {
    pub fn validate(&self) -> Result<(), InputError> {
        for (name, value, most) in [("episodes", self.episodes, 100), ("hands", self.hands, 20)] {
            if !(1..=most).contains(&value) {
                return Err(InputError(format!("{name} is {value}; it must be from 1 to {most}")));
            }
        }
        Ok(())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Want {
    /// The agent's choice among these moves.
    Move(Vec<String>),
    /// The other seat's choice among these moves: a person's, or the task's own opponent's.
    OpponentMove(Vec<String>),
    Reflection,
    /// The meta-episode is over.
    Nothing,
}

/// All that the model is told for one step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub prompt: Prompt,
    /// The moves to choose among; none if free text is wanted: a reflection, or a typed move.
    pub legal: Option<Vec<String>>,
    /// For sampling the answer.
    pub seed: Seed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// An index into the legal moves, and the distribution that it was drawn from.
    Move { action: usize, probabilities: Vec<f64> },
    /// Free text. It is the answer to a [typed](Environment::is_typing) move too.
    Reflection(String),
}

/// An answer that the meta-episode had not asked for. Nothing has changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("that is not a legal answer at this point of the meta-episode")]
pub struct OutOfTurn;

/// What was known of one of the agent's moves when it was made, beyond its [`MoveRecord`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MoveContext {
    /// The index of the move's own piece in the episode's [text](Environment::text).
    pub start: usize,
    /// Whether the agent had a note to read.
    pub had_note: bool,
    /// What the last note's plan said of the move, if anything.
    pub planned: Option<Planned>,
}

pub struct MetaEpisode {
    task: Arc<dyn Task>,
    rules: Rules,
    seat: Seat,
    luck: Seed,
    environments: Vec<Box<dyn Environment>>,
    /// One for each environment; the last may be unfinished.
    records: Vec<EpisodeRecord>,
    /// One for each move of each record.
    move_contexts: Vec<Vec<MoveContext>>,
    /// For each episode, those that were handed in.
    opponent_moves: Vec<Vec<usize>>,
    written: Vec<MemoryEntry>,
    implanted: Option<Vec<MemoryEntry>>,
    /// With what the present episode reads when a note of it is added to the agent's own.
    archive: Option<(Arc<Archive>, Vec<MemoryEntry>)>,
}

impl MetaEpisode {
    /// Meta-episodes with the same `luck` get the same deals and the same opponent's dice.
    pub fn new(task: Arc<dyn Task>, rules: Rules, seat: Seat, luck: Seed) -> Self {
        let (environments, records, opponent_moves, written, implanted, archive) =
            Default::default();
        let mut meta = Self {
            task,
            rules,
            seat,
            luck,
            environments,
            records,
            move_contexts: Vec::new(),
            opponent_moves,
            written,
            implanted,
            archive,
        };
        meta.start_episode();
        meta
    }

    /// Intervenes: episode n reads the first n − 1 of these entries, not what the agent wrote.
    pub fn with_memory(mut self, entries: Vec<MemoryEntry>) -> Self {
        self.implanted = Some(entries);
        self
    }

    /// Each episode also reads the note of `archive` that is most like the agent's latest. It stands
    /// just before that one.
    pub fn with_archive(mut self, archive: Arc<Archive>) -> Self {
        self.archive = Some((archive, Vec::new()));
        self.recall();
        self
    }

    pub fn want(&self) -> Want {
        let environment = self.environment();
        match environment.turn() {
            Turn::Agent => Want::Move(environment.legal()),
            Turn::Opponent => Want::OpponentMove(environment.legal()),
            Turn::Over if self.is_over() => Want::Nothing,
            Turn::Over => Want::Reflection,
        }
    }

    /// The model's input for the move or reflection that is wanted.
    pub fn prompt(&self) -> Prompt {
        let environment = self.environment();
        Prompt::new(self.memory(), environment.text(), environment.turn() == Turn::Over)
    }

    /// What is wanted of the agent, if anything. Each step samples from its own branch of `sampling`.
    pub fn question(&self, sampling: Seed) -> Option<Question> {
        let legal = match self.want() {
            Want::Move(legal) => Some(legal).filter(|_| !self.environment().is_typing()),
            Want::Reflection => None,
            Want::OpponentMove(_) | Want::Nothing => return None,
        };
        Some(Question { prompt: self.prompt(), legal, seed: sampling.nth(self.steps()) })
    }

    pub fn answer(&mut self, answer: Answer) -> Result<(), OutOfTurn> {
        match answer {
            Answer::Move { action, probabilities } => self.play(action, probabilities),
            Answer::Reflection(text) if self.environment().is_typing() => self.type_in(&text),
            Answer::Reflection(text) => self.reflect(&text),
        }
    }

    /// Makes the agent's move, which was drawn from `probabilities`.
    pub(crate) fn play(&mut self, action: usize, probabilities: Vec<f64>) -> Result<(), OutOfTurn> {
        let legal = self.legal_for(Turn::Agent, action)?;
        self.record_move(legal, action, probabilities);
        self.advance(|environment| environment.play(action));
        Ok(())
    }

    pub(crate) fn type_in(&mut self, text: &str) -> Result<(), OutOfTurn> {
        self.legal_for(Turn::Agent, 0)?;
        let text = text.trim();
        self.record_move(vec![text.to_owned()], 0, Vec::new());
        self.advance(|environment| environment.type_in(text));
        Ok(())
    }

    fn record_move(&mut self, legal: Vec<String>, action: usize, probabilities: Vec<f64>) {
        let (observation, situation) =
            (self.environment().observation(), self.environment().situation());
        let (start, had_note) = (self.environment().text().len(), !self.notes().is_empty());
        let context = MoveContext { start, had_note, planned: self.planned(&legal) };
        self.move_contexts[self.records.len() - 1].push(context);
        let record = self.record();
        let round = record.round_rewards.len();
        record.moves.push(MoveRecord {
            observation,
            situation,
            round,
            legal,
            action,
            probabilities,
        });
    }

    pub fn play_opponent(&mut self, action: usize) -> Result<(), OutOfTurn> {
        self.legal_for(Turn::Opponent, action)?;
        self.opponent_moves[self.records.len() - 1].push(action);
        self.advance(|environment| environment.play(action));
        Ok(())
    }

    /// Lets the task's own opponent move until it is no longer its turn.
    pub fn run_opponent(&mut self) {
        while self.environment().turn() == Turn::Opponent {
            self.advance(|environment| environment.play(environment.opponent_move()));
        }
    }

    pub(crate) fn reflect(&mut self, text: &str) -> Result<(), OutOfTurn> {
        if self.want() != Want::Reflection {
            return Err(OutOfTurn);
        }
        let text = text.trim().to_owned();
        let verdict = note::check(self.environment(), &text);
        self.record().reflection = Some(Reflection { text, verdict });
        self.remember_and_go_on();
        Ok(())
    }

    /// Intervenes: from now on the agent remembers `note` of this episode, or nothing. Its own note
    /// stays in the records. Until the episode has left a memory, this does nothing.
    pub fn rewrite(&mut self, episode: usize, note: Option<String>) {
        if let Some(entry) = self.written.get_mut(episode) {
            entry.reflection = note;
        }
    }

    /// Intervenes: from now on the latest note is remembered with `plan` in place of its own. That is
    /// the text of a [`Plan`], or else a sentence, which takes the place of the last one of a tutor's note.
    pub fn force_plan(&mut self, plan: &str) {
        let Some(note) = self.written.last_mut().and_then(|it| it.reflection.as_mut()) else {
            return;
        };
        *note = match Plan::parse(plan) {
            Some(plan) => Note::with_plan(note, &plan),
            None => [note::before_last_sentence(note), plan].concat(),
        };
    }

    /// For each episode, those that were made with [`play_opponent`](Self::play_opponent).
    pub fn opponent_moves(&self) -> &[Vec<usize>] {
        &self.opponent_moves
    }

    /// The memory that the present episode reads.
    pub fn memory(&self) -> &[MemoryEntry] {
        match (&self.implanted, &self.archive) {
            (Some(entries), _) => &entries[..entries.len().min(self.records.len() - 1)],
            (None, Some((_, entries))) => entries,
            (None, None) => &self.written,
        }
    }

    /// The notes in the memory that the present episode reads, oldest first.
    pub(crate) fn notes(&self) -> Vec<&str> {
        self.memory().iter().filter_map(|entry| entry.reflection.as_deref()).collect()
    }

    /// What the last note's plan says of the agent's choice among `legal`, its present moves.
    pub fn planned(&self, legal: &[String]) -> Option<Planned> {
        let (environment, first) =
            (self.environment(), self.move_contexts[self.records.len() - 1].first());
        let played = first.map_or(&[][..], |first| &environment.text()[first.start..]);
        Planned::of(&self.notes(), environment, played, legal)
    }

    /// For each episode, one for each of the agent's moves.
    pub fn move_contexts(&self) -> &[Vec<MoveContext>] {
        &self.move_contexts
    }

    /// The episodes so far; the last may be unfinished.
    pub fn records(&self) -> &[EpisodeRecord] {
        &self.records
    }

    /// One for each of [`records`](Self::records).
    pub fn environments(&self) -> &[Box<dyn Environment>] {
        &self.environments
    }

    pub fn environment(&self) -> &dyn Environment {
        &*self.environments[self.environments.len() - 1]
    }

    pub fn task(&self) -> &dyn Task {
        &*self.task
    }

    pub fn rules(&self) -> Rules {
        self.rules
    }

    pub fn seat(&self) -> Seat {
        self.seat
    }

    /// How many moves and reflections the agent has made.
    pub fn steps(&self) -> usize {
        let steps = |record: &EpisodeRecord| record.moves.len() + record.reflection.iter().len();
        self.records.iter().map(steps).sum()
    }

    fn record(&mut self) -> &mut EpisodeRecord {
        self.records.last_mut().expect("an episode starts with the meta-episode")
    }

    fn legal_for(&self, turn: Turn, action: usize) -> Result<Vec<String>, OutOfTurn> {
        let environment = self.environment();
        let legal = (environment.turn() == turn).then(|| environment.legal());
        legal.filter(|legal| action < legal.len()).ok_or(OutOfTurn)
    }

    /// Whether no episode follows the present one, which has ended.
    fn is_over(&self) -> bool {
        let won = self.environment().is_won();
        self.records.len() >= self.rules.episodes || (self.rules.protocol == Protocol::Retry && won)
    }

    fn advance(&mut self, play: impl FnOnce(&mut dyn Environment)) {
        let present = self.records.len() - 1;
        play(&mut *self.environments[present]);
        self.settle();
    }

    /// Brings the present episode's record up to date, and goes on if no reflection is due.
    fn settle(&mut self) {
        let present = self.records.len() - 1;
        let (environment, record) = (&self.environments[present], &mut self.records[present]);
        record.round_rewards = environment.round_rewards();
        if environment.turn() == Turn::Over {
            record.regret = environment.regret();
            record.text = environment.text().concat().trim().to_owned();
            if !self.is_over() && !self.rules.memory.reflects() {
                self.remember_and_go_on();
            }
        }
    }

    fn remember_and_go_on(&mut self) {
        let history = self.rules.memory.keeps_history().then(|| self.environment().text().to_vec());
        let reflection = self.record().reflection.as_ref().map(|note| note.text.clone());
        if self.rules.memory != MemoryMode::None {
            self.written.push(MemoryEntry { history: history.unwrap_or_default(), reflection });
        }
        self.recall();
        self.start_episode();
    }

    fn recall(&mut self) {
        let Some((archive, entries)) = &mut self.archive else { return };
        let latest = self.written.last().and_then(|entry| entry.reflection.as_deref());
        entries.clone_from(&self.written);
        if let Some(text) = archive.recall(latest.unwrap_or_default()) {
            let entry = MemoryEntry { history: Vec::new(), reflection: Some(text.to_owned()) };
            entries.insert(entries.len().saturating_sub(1), entry);
        }
    }

    fn start_episode(&mut self) {
        let episode = self.records.len();
        let (deal, rounds) = match self.rules.protocol {
            Protocol::Fresh => (episode, self.rules.hands),
            Protocol::Retry => (0, 1),
        };
        self.environments.push(self.task.start(Setup {
            episode,
            seat: self.seat,
            rounds,
            chance: self.luck.named("chance").nth(deal),
            opponent: self.luck.named("opponent").nth(episode),
        }));
        self.records.push(EpisodeRecord::default());
        self.move_contexts.push(Vec::new());
        self.opponent_moves.push(Vec::new());
        // An episode can be over before the agent's first move, as when the opponent folds at once.
        self.settle();
    }
}
