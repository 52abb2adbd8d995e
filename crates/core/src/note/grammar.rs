//! The grammar of all true and well-formed notes on an episode, as a sequence of choices among
//! pieces of text.
//!
//! The warm start samples its notes from this grammar, and training asks it which pieces would have
//! been true. It never constrains a model: a model's note is sampled freely.

use super::{
    format::{Note, OPENING, PLAN_HEADING},
    plan::{Fallback, Rule},
    text::{MAX_QUOTED_BYTES, MAX_QUOTES, fit_in_a_note, quotable, situation},
};
use crate::MetaEpisode;

/// A plan has at most this many rules.
pub const MAX_RULES: usize = 8;
/// When an episode is too long to quote in full, a sampled note fills about this share of the room
/// for quotes.
const QUOTED_SHARE: f64 = 0.8;

/// The role of a piece of text in a note.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    Opening,
    /// The fact with this index.
    Quote(usize),
    PlanHeading,
    /// The first half of a rule, about the situation with this index.
    Condition(usize),
    /// The move that a rule names.
    Consequence,
    Fallback(Fallback),
}

/// A piece of text that may come next in a note.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Continuation {
    pub text: String,
    pub part: Part,
    /// The piece is sampled with a probability proportional to this weight.
    pub weight: f64,
}

/// A situation that a rule may be about.
struct Situation {
    name: String,
    /// The second half of a rule, for each legal move.
    consequences: Vec<String>,
    /// The consequence that names the move which was made in this situation, or which the last plan
    /// named for it.
    precedent: String,
    has_rule: bool,
}

/// A position in the grammar of the notes on one episode.
pub struct NoteGrammar {
    facts: Vec<String>,
    situations: Vec<Situation>,
    fallbacks: Vec<Fallback>,
    last: Option<Part>,
    /// The indices of the facts that have been quoted.
    quoted: Vec<usize>,
}

impl NoteGrammar {
    /// Starts a note on `episode`, which is counted from 0 and must be over.
    pub fn new(meta: &MetaEpisode, episode: usize) -> Self {
        let environment = &*meta.environments()[episode];
        let (facts, text) = (quotable(environment), environment.text());

        // `TryNew` and `Repeat` refer to quoted moves, so they are offered only if the facts hold some.
        let (all, steps) = (facts.concat(), &meta.move_contexts()[episode]);
        let made = meta.records()[episode].moves.iter().filter(|made| made.legal.len() > 1);
        let quotes_a_move = made.map(|it| &it.legal[it.action]).any(|it| all.contains(it));
        let first_step = steps.first().map(|first| {
            text[first.start..steps.get(1).map_or(text.len(), |second| second.start)].concat()
        });
        let fallbacks = [
            Some(Fallback::Decide),
            quotes_a_move.then_some(Fallback::TryNew),
            first_step.filter(|it| quotes_a_move && all.contains(it)).map(|_| Fallback::Repeat),
        ];
        Self {
            facts,
            situations: match environment.simultaneous() {
                Some(_) => Vec::new(),
                None => situations(meta, episode),
            },
            fallbacks: fallbacks.into_iter().flatten().collect(),
            last: None,
            quoted: Vec::new(),
        }
    }

    /// Restricts the grammar to plans that have no rules.
    pub fn without_rules(self) -> Self {
        Self { situations: Vec::new(), ..self }
    }

    /// The pieces that may come next. There are none once the note is complete.
    pub fn continuations(&self) -> Vec<Continuation> {
        match self.last {
            None => vec![piece(OPENING, Part::Opening, 1.0)],
            Some(Part::Opening | Part::Quote(_)) => self.quotes(),
            Some(Part::PlanHeading | Part::Consequence) => self.plan_lines(),
            Some(Part::Condition(index)) => {
                // Half of the rules repeat the precedent, so that the model learns to copy one.
                let Situation { consequences, precedent, .. } = &self.situations[index];
                let weight = |it| 1.0 / consequences.len() as f64 + f64::from(it == precedent);
                consequences.iter().map(|it| piece(it, Part::Consequence, weight(it))).collect()
            }
            Some(Part::Fallback(_)) => Vec::new(),
        }
    }

    /// Moves past one of the [`continuations`](Self::continuations).
    pub fn advance(&mut self, piece: &Continuation) {
        match piece.part {
            Part::Quote(index) => self.quoted.push(index),
            Part::Condition(index) => self.situations[index].has_rule = true,
            _ => {}
        }
        self.last = Some(piece.part);
    }

    /// The pieces that may follow the opening or a quote. Facts are quoted in their order. All are
    /// quoted if they fit, and otherwise a random subset.
    fn quotes(&self) -> Vec<Continuation> {
        let next = self.quoted.last().map_or(0, |last| last + 1);
        let size = |index: &usize| self.facts[*index].len();
        let room = MAX_QUOTED_BYTES.saturating_sub(self.quoted.iter().map(size).sum());
        let chance = if fit_in_a_note(&self.facts) {
            1.0
        } else {
            let bytes: usize = self.facts.iter().map(String::len).sum();
            let by_count = MAX_QUOTES as f64 / self.facts.len() as f64;
            QUOTED_SHARE * by_count.min(MAX_QUOTED_BYTES as f64 / bytes as f64).min(1.0)
        };
        let fits = |index: &usize| self.quoted.len() < MAX_QUOTES && size(index) <= room;
        let (mut pieces, mut left) = (Vec::new(), 1.0);
        for index in (next..self.facts.len()).filter(fits) {
            pieces.push(piece(&self.facts[index], Part::Quote(index), left * chance));
            left *= 1.0 - chance;
        }
        pieces.extend((next > 0).then(|| piece(PLAN_HEADING, Part::PlanHeading, left)));
        pieces.retain(|piece| piece.weight > 0.0);
        pieces
    }

    /// The pieces that may begin a line of the plan. Ending the plan is as likely as each remaining
    /// situation, so every number of rules is equally likely.
    fn plan_lines(&self) -> Vec<Continuation> {
        let rules = self.situations.iter().filter(|situation| situation.has_rule).count();
        let open = self.situations.iter().enumerate().filter(|(_, it)| !it.has_rule);
        let conditions = open
            .filter(|_| rules < MAX_RULES)
            .map(|(index, it)| piece(&Rule::condition(&it.name), Part::Condition(index), 1.0));
        let share = 1.0 / self.fallbacks.len() as f64;
        let endings =
            self.fallbacks.iter().map(|it| piece(&it.line(rules > 0), Part::Fallback(*it), share));
        conditions.chain(endings).collect()
    }
}

fn piece(text: &str, part: Part, weight: f64) -> Continuation {
    Continuation { text: text.to_owned(), part, weight }
}

/// The situations that a rule may be about: those in which the agent had a choice in this episode,
/// and those for which its last plan has a rule.
fn situations(meta: &MetaEpisode, episode: usize) -> Vec<Situation> {
    let last_note = meta.records()[..episode].last().and_then(|record| record.reflection.as_ref());
    let last_plan = last_note.and_then(|note| Note::parse(&note.text)).map(|note| note.plan);
    let old_rules = last_plan.map(|plan| plan.rules).unwrap_or_default();
    let earliest = if old_rules.is_empty() { episode } else { 0 };

    let mut found: Vec<Situation> = Vec::new();
    for when in (earliest..=episode).rev() {
        let text = meta.environments()[when].text();
        let steps = meta.records()[when].moves.iter().zip(&meta.move_contexts()[when]);
        for (made, context) in steps.filter(|(made, _)| made.legal.len() > 1) {
            let Some(name) = situation(&text[..context.start]) else { continue };
            let precedent = match when == episode {
                true => Some(Rule::consequence(&made.legal[made.action])),
                false => old_rules.iter().find_map(|it| it.consequence_in(&name)).map(Into::into),
            };
            if let Some(precedent) = precedent.filter(|_| found.iter().all(|it| it.name != name)) {
                let consequences = made.legal.iter().map(|it| Rule::consequence(it)).collect();
                found.push(Situation { name, consequences, precedent, has_rule: false });
            }
        }
    }
    found
}
