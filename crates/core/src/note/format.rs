//! The format of a generic note: its fixed phrases, its parser and its fact checker.

use super::{
    plan::{Fallback, Plan},
    text::quotable,
};
use crate::{Environment, Verdict};

/// The first words of a note. A model writes generic notes if its tokenizer has a token for these
/// words.
pub const OPENING: &str = " I saw:";
/// The line between the quotes and the plan.
pub const PLAN_HEADING: &str = "\nMy plan:";

/// A well-formed note, parsed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note<'a> {
    /// The quotes as one text, in which each begins with a line break.
    pub quotes: &'a str,
    pub plan: Plan,
}

impl<'a> Note<'a> {
    /// Returns `None` unless the text has the opening, at least one quote, and a complete plan.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (quotes, plan) = text.strip_prefix(OPENING.trim_start())?.rsplit_once(PLAN_HEADING)?;
        let plan = Plan::parse(plan.strip_prefix('\n')?)?;
        (quotes.starts_with('\n') && !quotes.trim().is_empty()).then_some(Self { quotes, plan })
    }

    /// The text of a note with `plan` in place of its own plan. A note that has no plan gains one.
    pub fn with_plan(text: &str, plan: &Plan) -> String {
        let quotes = text.rsplit_once(PLAN_HEADING).map_or(text, |(quotes, _)| quotes);
        format!("{quotes}{PLAN_HEADING}\n{plan}")
    }

    /// Whether the quotes can be cut into pieces that are each one of `facts`.
    fn quotes_only(&self, facts: &[String]) -> bool {
        // One fact may begin like another, so every place at which a quote could end is kept.
        let mut is_boundary = vec![false; self.quotes.len() + 1];
        is_boundary[0] = true;
        for start in 0..self.quotes.len() {
            if is_boundary[start] {
                let found = facts.iter().filter(|fact| self.quotes[start..].starts_with(*fact));
                found.for_each(|fact| is_boundary[start + fact.len()] = true);
            }
        }
        is_boundary[self.quotes.len()]
    }
}

/// The fact checker, for an episode that is over. A note is true if each of its quotes is a fact of
/// the episode. A text that is not a generic note is judged by the game's tutor, if the game has
/// one.
pub fn check(environment: &dyn Environment, text: &str) -> Verdict {
    match Note::parse(text) {
        Some(note) if note.quotes_only(&quotable(environment)) => Verdict::True,
        Some(_) => Verdict::False,
        None => environment.check(text),
    }
}

/// The phrases of a note that are the same in every game.
pub fn fixed_phrases() -> impl Iterator<Item = String> {
    let endings =
        Fallback::ALL.into_iter().flat_map(|fallback| [false, true].map(|it| fallback.line(it)));
    [OPENING, PLAN_HEADING].map(str::to_owned).into_iter().chain(endings)
}

/// The text without its last sentence. In a tutor's note that sentence is the plan.
pub fn before_last_sentence(text: &str) -> &str {
    &text[..text.rfind(". ").map_or(0, |stop| stop + ". ".len())]
}
