//! A note's plan: rules for single situations, and a fallback for all others.

use std::fmt;

use crate::text::bare_move;

/// The last line of a plan, which says what the agent will do where no rule applies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fallback {
    /// Every move agrees with the plan.
    #[default]
    Decide,
    /// The agent will make a move that no note quotes, and that is not among this episode's facts
    /// so far.
    TryNew,
    /// The agent will make the move that the last note quotes next, for as long as this episode
    /// matches the quoted one.
    Repeat,
}

impl Fallback {
    /// Every fallback.
    pub const ALL: [Self; 3] = [Self::Decide, Self::TryNew, Self::Repeat];

    fn sentence(self) -> &'static str {
        match self {
            Self::Decide => "I will decide as I go.",
            Self::TryNew => "I will try something new.",
            Self::Repeat => "I will do the same again.",
        }
    }

    /// The last line of a plan, with its line break.
    pub(super) fn line(self, follows_rules: bool) -> String {
        ["\n", if follows_rules { OTHERWISE } else { "" }, self.sentence()].concat()
    }
}

const OTHERWISE: &str = "Otherwise ";
const WHEN: &str = "When ";

/// One line of a plan, such as "When they take 5: I take 1."
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule(String);

impl Rule {
    /// The rule that `action`, one of the legal moves, is to be made in `situation`.
    pub fn new(situation: &str, action: &str) -> Self {
        Self([&Self::condition(situation)[1..], &Self::consequence(action)].concat())
    }

    /// The first half of a rule, with its line break.
    pub(super) fn condition(situation: &str) -> String {
        format!("\n{WHEN}{situation}:")
    }

    /// The second half of a rule, which names the move.
    pub(super) fn consequence(action: &str) -> String {
        format!(" {}.", bare_move(action).trim_end_matches('.'))
    }

    /// The second half of this rule, if the rule is about `situation`.
    pub(super) fn consequence_in(&self, situation: &str) -> Option<&str> {
        self.0.strip_prefix(WHEN)?.strip_prefix(situation)?.strip_prefix(':')
    }
}

/// Rules for single situations, and a fallback for all others. The first rule that applies is the
/// one that counts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    pub rules: Vec<Rule>,
    pub fallback: Fallback,
}

impl Plan {
    /// A plan of these rules, in this order.
    pub fn new(rules: Vec<Rule>, fallback: Fallback) -> Self {
        Self { rules, fallback }
    }

    /// Reads the lines that follow a note's [heading](super::PLAN_HEADING).
    pub fn parse(text: &str) -> Option<Self> {
        let mut lines = text.split('\n');
        let last = lines.next_back()?;
        let last = last.strip_prefix(OTHERWISE).unwrap_or(last);
        let fallback = Fallback::ALL.into_iter().find(|fallback| fallback.sentence() == last)?;
        let rule = |line: &str| {
            let is_rule = line.starts_with(WHEN) && line.contains(": ") && line.ends_with('.');
            is_rule.then(|| Rule(line.to_owned()))
        };
        Some(Self { rules: lines.map(rule).collect::<Option<_>>()?, fallback })
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rules.iter().try_for_each(|rule| writeln!(f, "{}", rule.0))?;
        f.write_str(&self.fallback.line(!self.rules.is_empty())[1..])
    }
}
