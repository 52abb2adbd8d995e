//! The note that suits every game: quotes of the episode, and then a plan.
//!
//! ```text
//! I saw:
//! They bet with J.
//! They checked and folded to my Q.
//! My plan:
//! When I hold Q and they bet: I call.
//! Otherwise I will decide as I go.
//! ```
//!
//! Apart from its few fixed phrases, a note is made of the game's own text. Nothing in this module
//! knows a game, an opponent or a reward.

mod grammar;
mod plan;
mod text;

pub use grammar::{Continuation, MOST_RULES, NoteGrammar, Part};
pub use plan::{Habit, Plan, Planned, Rule};
pub use text::clauses;
pub(crate) use text::{lines, quotable, situation};

use crate::{Environment, Verdict};

/// The first words of a note. A tokenizer that has a token for them belongs to a model that writes
/// these notes, and not a tutor's.
pub const OPENING: &str = " I saw:";
/// The line between the quotes and the plan.
pub const PLAN_HEADING: &str = "\nMy plan:";

/// A well-formed note, taken apart.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note<'a> {
    /// The quotes as one text, in which each begins with a line break.
    pub quotes: &'a str,
    pub plan: Plan,
}

impl<'a> Note<'a> {
    /// Gives `None` unless the text has the opening, at least one quote, and a whole plan.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (quotes, plan) = text.strip_prefix(OPENING.trim_start())?.rsplit_once(PLAN_HEADING)?;
        let plan = Plan::parse(plan.strip_prefix('\n')?)?;
        (quotes.starts_with('\n') && !quotes.trim().is_empty()).then_some(Self { quotes, plan })
    }

    /// The text of a note with `plan` in place of its own. A note that has no plan gains one.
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

/// The fact checker. A note is true if each of its quotes is a fact of the episode, which must be
/// over. A text that is not such a note is judged by the game's tutor, if it has one.
pub fn check(environment: &dyn Environment, text: &str) -> Verdict {
    match Note::parse(text) {
        Some(note) if note.quotes_only(&quotable(environment)) => Verdict::True,
        Some(_) => Verdict::False,
        None => environment.check(text),
    }
}

/// The phrases of a note that are the same in every game.
pub fn fixed_phrases() -> impl Iterator<Item = String> {
    let endings = Habit::ALL.into_iter().flat_map(|habit| [false, true].map(|it| habit.line(it)));
    [OPENING, PLAN_HEADING].map(str::to_owned).into_iter().chain(endings)
}

/// The text up to its last sentence, which in a tutor's note is the plan.
pub fn before_last_sentence(text: &str) -> &str {
    &text[..text.rfind(". ").map_or(0, |stop| stop + ". ".len())]
}
