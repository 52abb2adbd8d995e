//! The pieces that the chapters are built from.

use leptos::prelude::*;
use mage_report::signed;

use super::prose::{self, Passage};
use crate::{
    attention::read_from, boards::GameView, format::reward_class, job::Job, playback::Next,
    saved_match::SavedMatch, views::Versus,
};

/// Replaces each `{name}` with its figure, and sets `*starred*` text in bold.
pub fn styled_text(text: &str, figures: &[(&str, String)]) -> AnyView {
    let text = figures
        .iter()
        .fold(text.to_owned(), |text, (name, figure)| text.replace(&format!("{{{name}}}"), figure));
    let part = |(at, part): (usize, &str)| match at % 2 {
        0 => part.to_owned().into_any(),
        _ => view! { <strong>{part.to_owned()}</strong> }.into_any(),
    };
    text.split('*').enumerate().map(part).collect_view().into_any()
}

pub fn passage([heading, text]: Passage, figures: &[(&str, String)]) -> AnyView {
    view! { <div class="passage"><h2>{heading}</h2><p>{styled_text(text, figures)}</p></div> }
        .into_any()
}

/// A match against the visitor, and under it what the story makes of the result. `cues` are said after
/// each note. `is_read` is set once the visitor has gone on to the result.
pub fn story_match(
    game_view: &'static GameView,
    saved_match: SavedMatch,
    job: Job,
    cues: [&'static str; 2],
    is_read: RwSignal<bool>,
    outcome: fn(SavedMatch) -> AnyView,
) -> AnyView {
    let finished = Memo::new(move |_| {
        let is_over = saved_match.playback.next() == Next::Nothing;
        is_over.then(|| saved_match.replay())
    });
    let read_on = Callback::new(move |()| {
        is_read.set(true);
        read_from(if game_view.game.name() == "rps" {
            ".first .outcome"
        } else {
            ".poker .outcome"
        });
    });
    let label = Signal::derive(move || (!is_read.get()).then_some(prose::READ_ON));
    let outcome = move || finished.get().map(|_| untrack(|| outcome(saved_match)));
    view! {
        <Versus game_view saved_match job cues onward=(label, read_on) />
        <div class="outcome" hidden=move || !is_read.get()>{outcome}</div>
    }
    .into_any()
}

/// A figure with a bar that grows left or right from the middle. The bar touches the edge at
/// ±`reach`.
pub fn bar(value: Signal<f64>, reach: f64) -> AnyView {
    let share = move || (50.0 * value.get() / reach).clamp(-50.0, 50.0);
    view! {
        <span class=move || format!("signed {}", reward_class(value.get()))>
            <b>{move || signed(value.get(), 2)}</b>
            <span><i style:left=move || format!("{:.1}%", 50.0 + share().min(0.0)) style:width=move || format!("{:.1}%", share().abs()) /></span>
        </span>
    }
    .into_any()
}
