//! Which model is meant: one of a game's shipped models, or the visitor's own.

use mage_core::{EpisodeRecord, Replay, Verdict, choice, note::Note};
use mage_worker::CUSTOM_PREFIX;

use crate::share;

/// The folders of `public/models`, as `build.rs` lists them: `kuhn/base,kuhn/mage,…`.
const SHIPPED: &str = env!("MAGE_SHIPPED_MODELS");

choice! {
    /// Which of a game's models is meant. A shipped model's role is the name of its folder.
    /// `Tutored` is the agent that the game's tutor taught, which old links and saved matches need.
    /// `Custom` is the visitor's own model.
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

    /// The tutor-taught agent if this is a shipped agent that has one, and otherwise this model.
    pub fn tutored(self) -> Self {
        let tutored = Self { role: Role::Tutored, ..self };
        if self.role == Role::Mage && tutored.is_shipped() { tutored } else { self }
    }

    /// The model that continues from these episodes. Only the tutor-taught agent can read notes in
    /// a tutor's wording.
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

    /// The name under which a worker holds this model. For a shipped model it is also the URL of
    /// its folder.
    pub fn path(self) -> String {
        match self.role {
            Role::Custom => format!("{CUSTOM_PREFIX}{}", self.game),
            role => format!("models/{}/{role}", self.game),
        }
    }
}
