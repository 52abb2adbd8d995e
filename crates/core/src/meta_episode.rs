//! The meta-episode, as a state machine. Its driver asks for the [next
//! step](MetaEpisode::next_step) and hands back an answer. The machine itself never blocks and
//! never calls a model.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Archive, Environment, EpisodeRecord, InputError, MemoryEntry, MemoryMode, MoveRecord, Prompt,
    Protocol, Reflection, Seat, Seed, Setup, Task, Turn,
    note::{self, Note, Plan, Planned},
};

/// The settings of a meta-episode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// The number of episodes. Under `retry`, a win ends the meta-episode sooner.
    pub episodes: usize,
    /// The number of hands in an episode of a card game under `fresh`. Under `retry` an episode is
    /// one hand.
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
    /// Refuses a number of episodes or hands that is out of range.
    pub fn validate(&self) -> Result<(), InputError> {
        for (name, value, most) in [("episodes", self.episodes, 100), ("hands", self.hands, 20)] {
            if !(1..=most).contains(&value) {
                return Err(InputError(format!("{name} is {value}; it must be from 1 to {most}")));
            }
        }
        Ok(())
    }
}

/// What a [`MetaEpisode`] needs from its driver in order to go on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NextStep {
    /// The agent must choose one of these moves.
    Move(Vec<String>),
    /// The opponent, who is a person or the task's own script, must choose one of these moves.
    OpponentMove(Vec<String>),
    /// The agent must write a note on the episode that has just ended.
    Reflection,
    /// The meta-episode is over.
    Nothing,
}

/// The whole input of the policy for one step, which is a move or a note.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub prompt: Prompt,
    /// The moves to choose among. It is `None` when the answer is free text: a note or a typed
    /// move.
    pub legal: Option<Vec<String>>,
    /// The seed with which the answer is sampled.
    pub seed: Seed,
}

/// The policy's output for one [`Question`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// An index into the legal moves, and the distribution that it was drawn from.
    Move { action: usize, probabilities: Vec<f64> },
    /// Free text: a note, or a [typed](Environment::is_typing) move.
    Reflection(String),
}

/// The error for an answer that the meta-episode did not ask for. The meta-episode is unchanged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("that is not a legal answer at this point of the meta-episode")]
pub struct OutOfTurn;

/// What was known of one of the agent's moves when it was made, beyond its [`MoveRecord`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MoveContext {
    /// The index of this move in the pieces of the episode's [text](Environment::text).
    pub start: usize,
    /// Whether the agent had a note to read.
    pub had_note: bool,
    /// Which moves agreed with the last note's plan, if the plan covered this decision.
    pub planned: Option<Planned>,
}

/// Several episodes of one task, with the memory that the agent carries between them.
pub struct MetaEpisode {
    task: Arc<dyn Task>,
    rules: Rules,
    seat: Seat,
    luck: Seed,
    environments: Vec<Box<dyn Environment>>,
    /// The record of each episode. The last may be unfinished.
    records: Vec<EpisodeRecord>,
    /// For each episode, the context of each of the agent's moves.
    move_contexts: Vec<Vec<MoveContext>>,
    /// For each episode, the moves that were made with `play_opponent`.
    opponent_moves: Vec<Vec<usize>>,
    /// The memory that the agent's own episodes have left.
    own_memory: Vec<MemoryEntry>,
    /// The memory that an intervention puts in place of the agent's own.
    forced_memory: Option<Vec<MemoryEntry>>,
    /// The archive, and the agent's own memory with the retrieved note inserted.
    archive: Option<(Arc<Archive>, Vec<MemoryEntry>)>,
}

impl MetaEpisode {
    /// Starts the first episode. Meta-episodes with the same `luck` get the same deals, and their
    /// opponents make the same random draws.
    pub fn new(task: Arc<dyn Task>, rules: Rules, seat: Seat, luck: Seed) -> Self {
        let (environments, records, opponent_moves, own_memory, forced_memory, archive) =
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
            own_memory,
            forced_memory,
            archive,
        };
        meta.start_episode();
        meta
    }

    /// An intervention: episode n reads the first n − 1 of these entries in place of what the agent
    /// wrote.
    pub fn with_memory(mut self, entries: Vec<MemoryEntry>) -> Self {
        self.forced_memory = Some(entries);
        self
    }

    /// Makes each episode also read the note of `archive` that is most similar to the agent's
    /// latest note. The retrieved note comes just before the latest one.
    pub fn with_archive(mut self, archive: Arc<Archive>) -> Self {
        self.archive = Some((archive, Vec::new()));
        self.retrieve_from_archive();
        self
    }

    /// What must happen next.
    pub fn next_step(&self) -> NextStep {
        let environment = self.environment();
        match environment.turn() {
            Turn::Agent => NextStep::Move(environment.legal()),
            Turn::Opponent => NextStep::OpponentMove(environment.legal()),
            Turn::Over if self.is_over() => NextStep::Nothing,
            Turn::Over => NextStep::Reflection,
        }
    }

    /// The model's input for the agent's next move or note.
    pub fn prompt(&self) -> Prompt {
        let environment = self.environment();
        let memory = self.recalled(self.memory());
        Prompt::new(memory, environment.text(), environment.turn() == Turn::Over)
    }

    /// The whole text of an episode, counted from 0, after the memory that the episode read.
    pub fn prompt_of_episode(&self, episode: usize) -> Prompt {
        let later = self.records.len() - 1 - episode;
        let memory = &self.memory()[..self.memory().len().saturating_sub(later)];
        Prompt::new(self.recalled(memory), self.environments[episode].text(), false)
    }

    /// The entries of `memory` that a prompt holds. With a [running
    /// note](Environment::has_running_note) they are the latest, and the one from an archive.
    fn recalled<'a>(&self, memory: &'a [MemoryEntry]) -> &'a [MemoryEntry] {
        let kept = 1 + usize::from(self.archive.is_some());
        match self.environment().has_running_note() {
            true => &memory[memory.len().saturating_sub(kept)..],
            false => memory,
        }
    }

    /// In a [simultaneous](Environment::simultaneous) game, asks which move the agent expects of the
    /// opponent in the present round. The prompt is that of the agent's own move in this round. The
    /// answer is only to be shown, so it is not handed back.
    pub fn expectation_question(&self, seed: Seed) -> Option<Question> {
        let (legal, mut prompt) =
            (self.environment().simultaneous()?.expectations(), self.prompt());
        match self.environment().turn() {
            Turn::Agent => {}
            Turn::Opponent => prompt.episode.truncate(self.move_contexts.last()?.last()?.start),
            Turn::Over => return None,
        }
        Some(Question { prompt, legal: Some(legal), seed })
    }

    /// The agent's next question, or `None` if it is not the agent's turn. Each step gets its own
    /// child of the seed `sampling`.
    pub fn question(&self, sampling: Seed) -> Option<Question> {
        let legal = match self.next_step() {
            NextStep::Move(legal) => Some(legal).filter(|_| !self.environment().is_typing()),
            NextStep::Reflection => None,
            NextStep::OpponentMove(_) | NextStep::Nothing => return None,
        };
        Some(Question { prompt: self.prompt(), legal, seed: sampling.nth(self.steps()) })
    }

    /// Makes the agent's move, or stores its note.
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

    /// Makes the opponent's move, as when a person sits in that seat.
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
        if self.next_step() != NextStep::Reflection {
            return Err(OutOfTurn);
        }
        let text = text.trim().to_owned();
        let verdict = note::check(self.environment(), &text);
        self.record().reflection = Some(Reflection { text, verdict });
        self.remember_and_start_next();
        Ok(())
    }

    /// An intervention: from now on the agent remembers `note` of this episode, or no note. Its own
    /// note stays in the records. This does nothing until the episode has left a memory entry.
    pub fn rewrite(&mut self, episode: usize, note: Option<String>) {
        if let Some(entry) = self.own_memory.get_mut(episode) {
            entry.reflection = note;
        }
    }

    /// An intervention: from now on the latest note is remembered with `plan` in place of its own
    /// plan. `plan` is the text of a [`Plan`]. Any other text replaces the note's last sentence,
    /// which is where a tutor's note has its plan.
    pub fn force_plan(&mut self, plan: &str) {
        let Some(note) = self.own_memory.last_mut().and_then(|it| it.reflection.as_mut()) else {
            return;
        };
        *note = match Plan::parse(plan) {
            Some(plan) => Note::with_plan(note, &plan),
            None => [note::before_last_sentence(note), plan].concat(),
        };
    }

    /// For each episode, the moves that were made with [`play_opponent`](Self::play_opponent).
    pub fn opponent_moves(&self) -> &[Vec<usize>] {
        &self.opponent_moves
    }

    /// The memory that the present episode has. With a running note, it reads only the last entry.
    pub fn memory(&self) -> &[MemoryEntry] {
        match (&self.forced_memory, &self.archive) {
            (Some(entries), _) => &entries[..entries.len().min(self.records.len() - 1)],
            (None, Some((_, entries))) => entries,
            (None, None) => &self.own_memory,
        }
    }

    /// The notes in the memory that the present episode reads, oldest first.
    pub(crate) fn notes(&self) -> Vec<&str> {
        self.recalled(self.memory())
            .iter()
            .filter_map(|entry| entry.reflection.as_deref())
            .collect()
    }

    /// Which of the moves in `legal` agree with the last note's plan, if the plan covers this
    /// decision.
    pub fn planned(&self, legal: &[String]) -> Option<Planned> {
        let (environment, first) =
            (self.environment(), self.move_contexts[self.records.len() - 1].first());
        let played = first.map_or(&[][..], |first| &environment.text()[first.start..]);
        Planned::of(&self.notes(), environment, played, legal)
    }

    /// For each episode, the context of each of the agent's moves.
    pub fn move_contexts(&self) -> &[Vec<MoveContext>] {
        &self.move_contexts
    }

    /// The episodes so far; the last may be unfinished.
    pub fn records(&self) -> &[EpisodeRecord] {
        &self.records
    }

    /// The environment of each episode so far.
    pub fn environments(&self) -> &[Box<dyn Environment>] {
        &self.environments
    }

    /// The environment of the present episode.
    pub fn environment(&self) -> &dyn Environment {
        &*self.environments[self.environments.len() - 1]
    }

    /// The task that all the episodes share.
    pub fn task(&self) -> &dyn Task {
        &*self.task
    }

    /// The settings that the meta-episode was started with.
    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// The agent's seat.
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
        self.update_record();
    }

    /// Brings the present episode's record up to date. If the episode has ended and no note is due,
    /// it starts the next episode.
    fn update_record(&mut self) {
        let present = self.records.len() - 1;
        let (environment, record) = (&self.environments[present], &mut self.records[present]);
        record.round_rewards = environment.round_rewards();
        if environment.turn() == Turn::Over {
            record.regret = environment.regret();
            record.text = environment.text().concat().trim().to_owned();
            if !self.is_over() && !self.rules.memory.reflects() {
                self.remember_and_start_next();
            }
        }
    }

    fn remember_and_start_next(&mut self) {
        let history = self.rules.memory.keeps_history().then(|| self.environment().text().to_vec());
        let reflection = self.record().reflection.as_ref().map(|note| note.text.clone());
        if self.rules.memory != MemoryMode::None {
            self.own_memory.push(MemoryEntry { history: history.unwrap_or_default(), reflection });
        }
        self.retrieve_from_archive();
        self.start_episode();
    }

    fn retrieve_from_archive(&mut self) {
        let Some((archive, entries)) = &mut self.archive else { return };
        let latest = self.own_memory.last().and_then(|entry| entry.reflection.as_deref());
        entries.clone_from(&self.own_memory);
        if let Some(text) = archive.retrieve(latest.unwrap_or_default()) {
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
        let setup = Setup {
            episode,
            seat: self.seat,
            rounds,
            chance: self.luck.named("chance").nth(deal),
            opponent: self.luck.named("opponent").nth(episode),
        };
        let continued = self.environments.last().and_then(|last| last.next_episode(setup));
        self.environments.push(continued.unwrap_or_else(|| self.task.start(setup)));
        self.records.push(EpisodeRecord::default());
        self.move_contexts.push(Vec::new());
        self.opponent_moves.push(Vec::new());
        // An episode can be over before the agent's first move, as when the opponent folds at once.
        self.update_record();
    }
}
