//! The visitor's place in the story.

use leptos::prelude::*;
use mage_core::Transcript;

use crate::{attention::read_from, job::Job, saved_match::SavedMatch, undo::Undo};

#[derive(Clone, Copy)]
pub struct Progress {
    /// The match of rock-paper-scissors and that of poker, each with the job that plays the agent's side.
    pub matches: [SavedMatch; 2],
    pub jobs: [Job; 2],
    /// The last chapter that is open.
    pub reached: RwSignal<usize>,
    /// For each match, whether the visitor has gone on to its outcome.
    pub is_read: [RwSignal<bool>; 2],
    pub undo: Undo,
}

impl Progress {
    pub fn has_begun(self) -> bool {
        self.matches.iter().any(|it| it.has_begun())
    }

    /// Goes to `chapter` of a story with these matches, and lets the visitor undo that.
    pub fn replace(self, transcripts: [Transcript; 2], chapter: usize) {
        if untrack(|| self.has_begun()) {
            let old = untrack(|| (self.matches.map(SavedMatch::transcript), self.reached.get()));
            self.undo.offer("Your story was put away.", move || self.replace(old.0, old.1));
        }
        for (at, transcript) in transcripts.into_iter().enumerate() {
            self.matches[at].switch_to(transcript, self.jobs[at]);
            self.is_read[at].set(chapter > at);
        }
        self.turn_to(chapter);
    }

    pub fn turn_to(self, chapter: usize) {
        self.reached.set(chapter);
        read_from(if chapter == 0 { ".hero" } else { ".chapter" });
    }
}
