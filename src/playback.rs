//! A meta-episode as the page shows it. The state machine starts the next round as soon as one
//! ends, so the page keeps a cursor of its own, and moves it once the visitor has had time to look.

use std::{any::Any, sync::Arc};

use leptos::prelude::*;
use mage_core::{
    EpisodeRecord, MemoryMode, MetaEpisode, NextStep, Protocol, Rules, Seat, Seed, Task, Turn,
};

use crate::{
    engine::{Engine, ModelId},
    job::pause,
};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Cursor {
    pub episode: usize,
    pub round: usize,
}

/// What happens next at the cursor.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    AgentMove,
    OpponentMove,
    Round,
    Reflection,
    Episode,
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Playback {
    pub meta: RwSignal<MetaEpisode>,
    pub shown: RwSignal<Cursor>,
    /// The reflection or the typed move that the agent is writing.
    pub draft: RwSignal<Option<String>>,
    pub rules: Rules,
    pub model: ModelId,
    sampling: RwSignal<Seed>,
    engine: Engine,
}

impl Playback {
    pub fn new(model: ModelId, task: Arc<dyn Task>, rules: Rules, seat: Seat, luck: Seed) -> Self {
        Self::of(model, MetaEpisode::new(task, rules, seat, luck), luck)
    }

    /// `luck` must be the seed that `meta` was started with.
    pub fn of(model: ModelId, meta: MetaEpisode, luck: Seed) -> Self {
        let rules = meta.rules();
        Self {
            meta: RwSignal::new(meta),
            shown: RwSignal::default(),
            draft: RwSignal::default(),
            rules,
            model,
            sampling: RwSignal::new(luck.named("sampling")),
            engine: expect_context(),
        }
    }

    /// The model that continues this meta-episode.
    pub fn agent(self) -> ModelId {
        self.model.after(self.meta.read().records())
    }

    pub fn restart(self, meta: MetaEpisode, luck: Seed) {
        self.shown.set(Cursor::default());
        self.draft.set(None);
        self.sampling.set(luck.named("sampling"));
        self.meta.set(meta);
    }

    /// Moves the cursor to the last started round of `episode`, or of the latest episode if
    /// `episode` has not begun.
    pub fn show(self, episode: usize) {
        let episode = episode.min(self.meta.read_untracked().records().len() - 1);
        self.shown.set(Cursor { episode, round: untrack(|| self.dealt(episode)).max(1) - 1 });
    }

    fn dealt(self, episode: usize) -> usize {
        let meta = self.meta.read();
        let is_over = meta.environments()[episode].turn() == Turn::Over;
        meta.records()[episode].round_rewards.len() + usize::from(!is_over)
    }

    pub fn next(self) -> Next {
        let (Cursor { episode, round }, meta) = (self.shown.get(), self.meta.read());
        match meta.next_step() {
            _ if round + 1 < self.dealt(episode) => Next::Round,
            _ if episode + 1 < meta.records().len() => Next::Episode,
            NextStep::Move(_) => Next::AgentMove,
            NextStep::OpponentMove(_) => Next::OpponentMove,
            NextStep::Reflection => Next::Reflection,
            NextStep::Nothing => Next::Nothing,
        }
    }

    /// Carries out the [`next`](Self::next) step, with the task's scripted opponent in the other
    /// seat. It waits `token_pause` milliseconds after each token of a reflection, so that the
    /// visitor can watch it being written.
    pub async fn step(self, token_pause: u32) -> Result<(), String> {
        match untrack(|| self.next()) {
            Next::AgentMove | Next::Reflection => {
                let question = self.meta.read_untracked().question(self.sampling.get_untracked());
                let show = async |text| {
                    self.draft.set(Some(text));
                    pause(token_pause).await;
                };
                let question = question.expect("the agent is to answer");
                let answer = self.engine.ask(untrack(|| self.agent()), question, show).await?;
                self.draft.set(None);
                self.meta.write().answer(answer).map_err(|error| error.to_string())?;
            }
            Next::OpponentMove => {
                let action = self.meta.read_untracked().environment().opponent_move();
                self.meta.write().play_opponent(action).map_err(|error| error.to_string())?;
            }
            Next::Round => self.shown.write().round += 1,
            Next::Episode => {
                self.shown.update(|at| *at = Cursor { episode: at.episode + 1, round: 0 });
            }
            Next::Nothing => {}
        }
        Ok(())
    }

    /// Reads the episode at the cursor. `E` must be the game's environment type.
    pub fn read<E: Any, T>(self, read: impl FnOnce(&E, &EpisodeRecord) -> T) -> T {
        let (episode, meta) = (self.shown.get().episode, self.meta.read());
        let environment: &dyn Any = &*meta.environments()[episode];
        read(
            environment.downcast_ref().expect("a board draws its own game"),
            &meta.records()[episode],
        )
    }

    /// Whether play stops at the first win, as it does in the single-agent worlds.
    pub fn is_retry(self) -> bool {
        self.rules.protocol == Protocol::Retry
    }

    pub fn writes_notes(self) -> bool {
        matches!(self.rules.memory, MemoryMode::Reflection | MemoryMode::Both)
    }

    /// Whether the agent commits to each move unseen, before its opponent moves.
    pub fn is_simultaneous(self) -> bool {
        self.meta.read_untracked().environment().simultaneous().is_some()
    }

    /// The opponent's name. The seed that tells one drawn player of a simultaneous game from another
    /// would mean nothing to a visitor, so it is left out.
    pub fn opponent_name(self) -> String {
        let meta = self.meta.read();
        if self.is_simultaneous() { meta.task().family() } else { meta.task().describe() }
    }

    pub fn is_won(self, episode: usize) -> bool {
        self.meta
            .read()
            .environments()
            .get(episode)
            .is_some_and(|e| e.turn() == Turn::Over && e.is_won())
    }

    /// The agent's reward, once the episode is over.
    pub fn reward(self, episode: usize) -> Option<f64> {
        let meta = self.meta.read();
        let is_over = meta.environments().get(episode)?.turn() == Turn::Over;
        is_over.then(|| meta.records()[episode].reward())
    }
}
