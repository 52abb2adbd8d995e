//! The generic note, whose format suits every game: quotes of the episode, and then a plan.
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

mod format;
mod grammar;
mod plan;
mod planned;
mod text;

pub use format::{Note, OPENING, PLAN_HEADING, before_last_sentence, check, fixed_phrases};
pub use grammar::{Continuation, MAX_RULES, NoteGrammar, Part};
pub use plan::{Fallback, Plan, Rule};
pub use planned::Planned;
pub use text::clauses;
