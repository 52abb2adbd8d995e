//! The pieces that the chapters are built from.

use leptos::prelude::*;
use mage_report::signed;

use super::prose::Passage;
use crate::format::reward_class;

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
    view! { <div class="passage"><h2 tabindex="-1">{heading}</h2><p>{styled_text(text, figures)}</p></div> }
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
