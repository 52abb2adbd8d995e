//! Which model is meant: one of a game's shipped models, or the visitor's own.

use mage_core::{EpisodeRecord, Replay, Verdict, choice, note::Note};
use mage_worker::CUSTOM_PREFIX;

use crate::share;

/// The folders of `public/models`, as `build.rs` lists them: `kuhn/base,kuhn/mage,…`.
const SHIPPED: &str = env!("MAGE_SHIPPED_MODELS");

choice! {
    /// The shipped models of a game, by the names of their folders, and the visitor's. `Tutored` is
    /// the agent that the game's tutor taught, which old links and saved games need.
    pub enum Role as "model" { Mage = "mage", Base = "base", Tutored = "tutored", Custom = "own" }
}

impl Role {
    pub fn title(self) -> &'static str {
        match self {
            Self::Mage => "Trained agent",
            Self::Base => "Base model",
            Self::Tutored => "Tutor-taught agent",
            Self::Custom => "Your model",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ModelId {
    pub game: &'static str,
    pub role: Role,
}

impl ModelId {
    /// Whether the site has this model's files. A newly added game has no shipped models.
    pub fn is_shipped(self) -> bool {
        let folder = format!("{}/{}", self.game, self.role);
        self.role != Role::Custom && SHIPPED.split(',').any(|shipped| shipped == folder)
    }

    /// The shipped base model of `game`, if there is one.
    pub fn base(game: &'static str) -> Option<Self> {
        Some(Self { game, role: Role::Base }).filter(|base| base.is_shipped())
    }

    /// Where a view keeps its game with this model.
    pub fn key(self, view: &str) -> String {
        format!("{}/{}/{view}", self.game, self.role)
    }

    /// The shipped agent that a tutor taught, if this is a shipped agent, and else this model.
    pub fn tutored(self) -> Self {
        let tutored = Self { role: Role::Tutored, ..self };
        if self.role == Role::Mage && tutored.is_shipped() { tutored } else { self }
    }

    /// The model that goes on from these episodes. Only a tutor's pupil can read a tutor's notes.
    pub fn after(self, episodes: &[EpisodeRecord]) -> Self {
        let mut notes = episodes.iter().flat_map(|record| &record.reflection);
        let has_tutors_note = notes
            .any(|note| note.verdict != Verdict::Malformed && Note::parse(&note.text).is_none());
        if has_tutors_note { self.tutored() } else { self }
    }

    /// The link to a meta-episode that this model plays.
    pub fn link(self, replay: &Replay) -> String {
        share::link(replay, self.role == Role::Tutored)
    }

    pub fn path(self) -> String {
        match self.role {
            Role::Custom => format!("{CUSTOM_PREFIX}{}", self.game),
            role => format!("models/{}/{role}", self.game),
        }
    }
}
