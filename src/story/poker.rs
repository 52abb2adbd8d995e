//! The chapter on hidden information: a match of Kuhn poker.

use leptos::prelude::*;
use mage_report::signed;

use super::{
    parts::{passage, story_match},
    prose,
};
use crate::{boards::kuhn_view, engine::Engine, job::Job, saved_match::SavedMatch};

fn outcome(saved_match: SavedMatch) -> AnyView {
    let [first, last] = [0, 2].map(|episode| saved_match.playback.reward(episode).unwrap_or(0.0));
    let words = match last {
        ..0.0 => prose::LOST,
        0.0 => prose::DREW,
        _ if last > first + 1e-9 => prose::EXPLOITED,
        _ => prose::WON_ANYWAY,
    };
    passage(words, &[("first", signed(first, 2)), ("last", signed(last, 2))])
}

/// `is_read` is set once the visitor has gone on to the outcome.
pub fn chapter(saved_match: SavedMatch, job: Job, is_read: RwSignal<bool>) -> AnyView {
    Job::new().start(expect_context::<Engine>().prepare(saved_match.playback.model));
    let table = story_match(kuhn_view(), saved_match, job, prose::HAND_CUES, is_read, outcome);
    view! { {passage(prose::POKER, &[])} {table} }.into_any()
}
