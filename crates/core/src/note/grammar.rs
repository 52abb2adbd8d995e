//! Every true and well-formed note on an episode, as a sequence of choices among pieces of text.
//!
//! The warm start draws its notes from here by lot. Training asks it which pieces would have been
//! true. A model never sees it: a model's note is sampled freely.

use super::{
    Habit, Note, OPENING, PLAN_HEADING, Rule, quotable, situation,
    text::{MOST_QUOTED_BYTES, MOST_QUOTES, fit_in_a_note},
};
use crate::MetaEpisode;

/// A plan has at most this many rules.
pub const MOST_RULES: usize = 8;
/// Of an episode that is too long, the lot quotes about this share of what would fit.
const FILL: f64 = 0.8;

/// What a piece of a note is for.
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
    Habit(Habit),
}

/// A piece that may come next.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Continuation {
    pub text: String,
    pub part: Part,
    /// The lot draws a piece in proportion to this.
    pub weight: f64,
}

/// A situation that a rule may be about.
struct Situation {
    name: String,
    /// The second half of a rule, for each legal move.
    consequences: Vec<String>,
    /// The one for the move that was made there, or that the last plan named.
    precedent: String,
    has_rule: bool,
}

pub struct NoteGrammar {
    facts: Vec<String>,
    situations: Vec<Situation>,
    habits: Vec<Habit>,
    last: Option<Part>,
    /// The indices of the facts that have been quoted.
    quoted: Vec<usize>,
}

impl NoteGrammar {
    /// For the note on an episode that is over, counted from 0.
    pub fn new(meta: &MetaEpisode, episode: usize) -> Self {
        let environment = &*meta.environments()[episode];
        let (facts, text) = (quotable(environment), environment.text());

        // A habit is on offer only if it could speak, which takes quotes that hold moves.
        let (all, steps) = (facts.concat(), &meta.move_contexts()[episode]);
        let made = meta.records()[episode].moves.iter().filter(|made| made.legal.len() > 1);
        let quotes_a_move = made.map(|it| &it.legal[it.action]).any(|it| all.contains(it));
        let first_step = steps.first().map(|first| {
            text[first.start..steps.get(1).map_or(text.len(), |second| second.start)].concat()
        });
        let habits = [
            Some(Habit::Decide),
            quotes_a_move.then_some(Habit::TryNew),
            first_step.filter(|it| quotes_a_move && all.contains(it)).map(|_| Habit::Repeat),
        ];
        Self {
            facts,
            situations: situations(meta, episode),
            habits: habits.into_iter().flatten().collect(),
            last: None,
            quoted: Vec::new(),
        }
    }

    /// The same, for plans that have no rules.
    pub fn without_rules(self) -> Self {
        Self { situations: Vec::new(), ..self }
    }

    /// The pieces that may come next. There are none once the note is whole.
    pub fn continuations(&self) -> Vec<Continuation> {
        match self.last {
            None => vec![piece(OPENING, Part::Opening, 1.0)],
            Some(Part::Opening | Part::Quote(_)) => self.quotes(),
            Some(Part::PlanHeading | Part::Consequence) => self.plan_lines(),
            Some(Part::Condition(index)) => {
                // Half of the rules keep to the precedent, so that the model learns to copy one.
                let Situation { consequences, precedent, .. } = &self.situations[index];
                let weight = |it| 1.0 / consequences.len() as f64 + f64::from(it == precedent);
                consequences.iter().map(|it| piece(it, Part::Consequence, weight(it))).collect()
            }
            Some(Part::Habit(_)) => Vec::new(),
        }
    }

    /// Goes past one of the [`continuations`](Self::continuations).
    pub fn advance(&mut self, piece: &Continuation) {
        match piece.part {
            Part::Quote(index) => self.quoted.push(index),
            Part::Condition(index) => self.situations[index].has_rule = true,
            _ => {}
        }
        self.last = Some(piece.part);
    }

    /// Facts are quoted in their order: all of them if they fit, and else any that do.
    fn quotes(&self) -> Vec<Continuation> {
        let next = self.quoted.last().map_or(0, |last| last + 1);
        let size = |index: &usize| self.facts[*index].len();
        let room = MOST_QUOTED_BYTES.saturating_sub(self.quoted.iter().map(size).sum());
        let chance = if fit_in_a_note(&self.facts) {
            1.0
        } else {
            let bytes: usize = self.facts.iter().map(String::len).sum();
            let by_count = MOST_QUOTES as f64 / self.facts.len() as f64;
            FILL * by_count.min(MOST_QUOTED_BYTES as f64 / bytes as f64).min(1.0)
        };
        let fits = |index: &usize| self.quoted.len() < MOST_QUOTES && size(index) <= room;
        let (mut pieces, mut left) = (Vec::new(), 1.0);
        for index in (next..self.facts.len()).filter(fits) {
            pieces.push(piece(&self.facts[index], Part::Quote(index), left * chance));
            left *= 1.0 - chance;
        }
        pieces.extend((next > 0).then(|| piece(PLAN_HEADING, Part::PlanHeading, left)));
        pieces.retain(|piece| piece.weight > 0.0);
        pieces
    }

    /// Ending the plan is as likely as each situation that is left, so every number of rules is too.
    fn plan_lines(&self) -> Vec<Continuation> {
        let rules = self.situations.iter().filter(|situation| situation.has_rule).count();
        let open = self.situations.iter().enumerate().filter(|(_, it)| !it.has_rule);
        let conditions = open
            .filter(|_| rules < MOST_RULES)
            .map(|(index, it)| piece(&Rule::condition(&it.name), Part::Condition(index), 1.0));
        let share = 1.0 / self.habits.len() as f64;
        let endings =
            self.habits.iter().map(|it| piece(&it.line(rules > 0), Part::Habit(*it), share));
        conditions.chain(endings).collect()
    }
}

fn piece(text: &str, part: Part, weight: f64) -> Continuation {
    Continuation { text: text.to_owned(), part, weight }
}

/// Those in which the agent had a choice in this episode, and those that its last plan has a rule for.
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
