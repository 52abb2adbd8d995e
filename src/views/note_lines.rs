//! Lays out a note's text, with its false claims and its telling phrases marked.

use leptos::prelude::*;
use mage_core::note::PLAN_HEADING;

use crate::{format::percent, influence::Influence};

/// Lays out a generic note, which may be unfinished. The quoted facts form one paragraph, and the
/// plan has a line for each rule. No character is added to the model's text. Given `facts`, each
/// quoted line that is not one of them is marked, and so is each of the phrases in `marked`.
pub fn generic_lines(text: &str, facts: Option<Vec<String>>, marked: &[Influence]) -> AnyView {
    let (seen, plan) = text.split_at(text.rfind(PLAN_HEADING).unwrap_or(text.len()));
    let part = |text: &str, class: &'static str, facts: Option<&[String]>| {
        let (heading, rest) = text.split_at(text.find(':').map_or(0, |colon| colon + 1));
        let rest: Vec<_> = rest.split_inclusive('\n').map(|it| line(it, facts, marked)).collect();
        view! { <p class=class><b>{heading.to_owned()}</b><span>{rest}</span></p> }.into_any()
    };
    let plan = (!plan.is_empty()).then(|| part(plan, "planned", None));
    (part(seen, "seen", facts.as_deref()), plan).into_any()
}

pub fn line(line: &str, facts: Option<&[String]>, marked: &[Influence]) -> AnyView {
    let (text, end) = line.split_at(line.trim_end().len());
    let mut shown = text.to_owned().into_any();
    if !text.is_empty() && facts.is_some_and(|it| it.iter().all(|fact| fact.trim() != text.trim()))
    {
        shown = view! { <u title="The count does not confirm this.">{shown}</u> }.into_any();
    }
    if let Some(influence) = marked.iter().find(|it| it.phrase == text.trim()) {
        shown = view! { <mark data-share=percent(influence.share)>{shown}</mark> }.into_any();
    }
    (shown, end.to_owned()).into_any()
}
