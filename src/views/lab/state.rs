//! The lab's meta-episode, as it is stored and as the panels read it.

use std::collections::BTreeMap;

use leptos::prelude::*;
use mage_core::{Answer, Question, Replay, Transcript};
use serde::{Deserialize, Serialize};

use crate::{boards::GameView, engine::ModelId, job::Job, saved_match::SavedMatch, undo::Undo};

/// The meta-episode that is open in the lab. The browser stores it as JSON.
#[derive(Clone, Serialize, Deserialize)]
pub struct LabState {
    pub transcript: Transcript,
    /// The episodes' rewards before the memory was edited.
    pub before: Vec<f64>,
    /// Whether the meta-episode was imported from a file.
    pub is_recorded: bool,
    /// Whether a link of format 1 asked for the tutor-taught agent.
    #[serde(default)]
    pub is_tutored: bool,
    /// Whether the page picked this meta-episode from several, as one in which the note matters.
    #[serde(default)]
    pub is_picked: bool,
    #[serde(default)]
    pub drafts: Drafts,
}

/// What the note editor holds.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Drafts {
    /// The index of the note that is open.
    pub open: usize,
    /// The notes that have been changed but not yet replayed, by index.
    pub texts: BTreeMap<usize, String>,
}

impl LabState {
    /// The model that plays this meta-episode, given that `agent` is the page's present agent.
    pub fn player(&self, agent: ModelId) -> ModelId {
        if self.is_tutored { agent.tutored() } else { agent.after(&self.transcript.episodes) }
    }

    /// Whether the visitor has put anything into it that a seed would not give again.
    pub fn has_work(&self) -> bool {
        let is_changed = |it: &Replay| !it.edits.is_empty() || it.opponent.is_none();
        self.is_recorded
            || !self.drafts.texts.is_empty()
            || self.transcript.replay.iter().any(is_changed)
    }

    pub fn link(&self, agent: ModelId) -> Option<String> {
        Some(self.player(agent).link(self.transcript.replay.as_ref()?))
    }
}

impl From<Transcript> for LabState {
    fn from(transcript: Transcript) -> Self {
        let (before, is_recorded, is_tutored, is_picked, drafts) = Default::default();
        Self { transcript, before, is_recorded, is_tutored, is_picked, drafts }
    }
}

/// What is open in the lab.
#[derive(Clone, Copy)]
pub struct OpenMatch {
    /// The meta-episode as it was opened. It is `None` while the first one is being picked.
    pub opened: RwSignal<Option<LabState>>,
    /// The meta-episode as it now stands, once play has ended or is waiting for the visitor.
    pub settled: RwSignal<Option<Transcript>>,
    pub drafts: RwSignal<Drafts>,
    pub error: RwSignal<Option<String>>,
    pub picking: Job,
    pub undo: Undo,
}

impl OpenMatch {
    pub fn state(self) -> Option<LabState> {
        let opened = self.opened.get()?;
        let transcript = self.settled.get().unwrap_or_else(|| opened.transcript.clone());
        Some(LabState { transcript, drafts: self.drafts.get(), ..opened })
    }

    pub fn load(self, new: LabState) {
        if let Some(old) = untrack(|| self.state()).filter(LabState::has_work) {
            self.undo.offer("The meta-episode before was put away.", move || self.load(old));
        }
        self.picking.stop();
        self.error.set(None);
        self.settled.set(None);
        self.drafts.set(new.drafts.clone());
        self.opened.set(Some(new));
    }
}

/// One of the agent's moves or reflections.
#[derive(Clone, PartialEq)]
pub struct Step {
    pub episode: usize,
    /// The situation in which the agent moved, or `None` for a reflection.
    pub situation: Option<String>,
    pub question: Question,
    pub answer: Answer,
}

/// What the lab's panels read, once play has ended or is waiting for the visitor.
#[derive(Clone, Copy)]
pub struct InspectedMatch {
    pub game_view: &'static GameView,
    pub model: ModelId,
    pub saved_match: SavedMatch,
    pub transcript: Memo<Transcript>,
    pub steps: Memo<Vec<Step>>,
    pub drafts: RwSignal<Drafts>,
    pub is_recorded: bool,
}

/// Replays a transcript, and lists the agent's moves and reflections with the prompt of each.
pub fn steps(game_view: &GameView, transcript: &Transcript) -> Vec<Step> {
    let (mut steps, sampling) =
        (Vec::new(), transcript.replay.as_ref().map(|it| it.luck.named("sampling")));
    let _ = transcript.reconstruct(game_view.game, |meta, answer| {
        let question = sampling.and_then(|sampling| meta.question(sampling));
        let is_move = meta.next_step() != mage_core::NextStep::Reflection;
        let (episode, situation) =
            (meta.records().len() - 1, is_move.then(|| (game_view.situation)(meta.environment())));
        steps.extend(question.map(|question| Step {
            episode,
            situation,
            question,
            answer: answer.clone(),
        }));
    });
    steps
}
