//! The first chapter: rock-paper-scissors, and a verdict on whether the visitor was read.

use leptos::prelude::*;
use mage_games::rps::Table;

use super::{
    parts::{passage, story_match},
    prose, verdict,
};
use crate::{
    boards::{expectation_questions, rps_view},
    engine::Engine,
    job::Job,
    saved_match::SavedMatch,
};

/// The verdict on a finished match.
fn outcome(saved_match: SavedMatch) -> AnyView {
    let (engine, playback) = (expect_context::<Engine>(), saved_match.playback);
    let (mut questions, mut rounds) = (Vec::new(), Vec::new());
    let meta = playback.meta.read_untracked();
    for (episode, environment) in meta.environments().iter().enumerate() {
        questions.extend(expectation_questions(&meta, episode));
        let table = (&**environment as &dyn std::any::Any).downcast_ref::<Table>();
        rounds.extend(table.iter().flat_map(|table| table.rounds()).copied());
    }
    let (found, job) = (RwSignal::new(None), Job::new());
    job.start(async move {
        let expected = engine.expectations(playback.model, questions).await?;
        let chances: Vec<_> =
            expected.iter().zip(&rounds).map(|(it, round)| it[round.opponent as usize]).collect();
        let count = |payoff| rounds.iter().filter(|round| round.payoff() == payoff).count();
        let figures = vec![
            ("throws", rounds.len().to_string()),
            ("won", count(1).to_string()),
            ("lost", count(-1).to_string()),
            ("luck", format!("{:.0}", verdict::luck(rounds.len()).floor())),
        ];
        found.set(Some((verdict::verdict(&chances, count(1) as f64 - count(-1) as f64), figures)));
        Ok(())
    });
    view! { {job.failure()} {move || found.get().map(|(words, figures)| passage(words, &figures))} }
        .into_any()
}

/// `is_read` is set once the visitor has gone on to the verdict.
pub fn chapter(saved_match: SavedMatch, job: Job, is_read: RwSignal<bool>) -> AnyView {
    let table = story_match(rps_view(), saved_match, job, prose::THROW_CUES, is_read, outcome);
    view! { <section class="chapter first">{table}</section> }.into_any()
}
