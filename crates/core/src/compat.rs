//! The names of earlier releases. They keep old programs compiling, and nothing here uses them.

use crate::{
    Answer, Archive, EpisodeRecord, Game, InputError, MetaEpisode, NextStep, NotePhrase, Replay,
    Rng, Seed, SegmentedNote, StepInspection, TokenProbability, Transcript, replay_episodes,
};

// A re-export, because a program cannot import an enum's variants through a type alias.
#[doc(hidden)]
#[deprecated = "renamed to `NextStep`"]
pub use crate::meta_episode::NextStep as Want;

#[doc(hidden)]
#[deprecated = "renamed to `Rng`"]
pub type Dice = Rng;

#[doc(hidden)]
#[deprecated = "renamed to `TokenProbability`"]
pub type TokenOdds = TokenProbability;

impl Seed {
    #[doc(hidden)]
    #[deprecated = "renamed to `rng`"]
    pub fn dice(self) -> Rng {
        self.rng()
    }
}

#[doc(hidden)]
#[deprecated = "renamed to `StepInspection`"]
pub type Examination = StepInspection;

#[doc(hidden)]
#[deprecated = "renamed to `SegmentedNote`"]
pub type Reading = SegmentedNote;

#[doc(hidden)]
#[deprecated = "renamed to `NotePhrase`"]
pub type Phrase = NotePhrase;

impl MetaEpisode {
    #[doc(hidden)]
    #[deprecated = "renamed to `next_step`"]
    pub fn want(&self) -> NextStep {
        self.next_step()
    }
}

impl Archive {
    #[doc(hidden)]
    #[deprecated = "renamed to `insert`"]
    pub fn keep(&mut self, text: &str) {
        self.insert(text);
    }

    #[doc(hidden)]
    #[deprecated = "renamed to `retrieve`"]
    pub fn recall(&self, query: &str) -> Option<&str> {
        self.retrieve(query)
    }
}

impl Transcript {
    #[doc(hidden)]
    #[deprecated = "renamed to `reconstruct`"]
    pub fn retrace(
        &self,
        game: &dyn Game,
        visit: impl FnMut(&MetaEpisode, &Answer),
    ) -> Result<MetaEpisode, InputError> {
        self.reconstruct(game, visit)
    }
}

#[doc(hidden)]
#[deprecated = "renamed to `replay_episodes`"]
pub fn retrace(
    meta: &mut MetaEpisode,
    episodes: &[EpisodeRecord],
    replay: Option<&Replay>,
    visit: impl FnMut(&MetaEpisode, &Answer),
) -> bool {
    replay_episodes(meta, episodes, replay, visit)
}
