//! A note's plan, and the moves that agree with it.

use std::fmt;

use super::{Note, situation};
use crate::{Environment, dialogue::plain};

/// What the agent will do where no rule speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Habit {
    /// Any move agrees with it.
    #[default]
    Decide,
    /// A move that no note quotes, and that is not among this episode's facts so far.
    TryNew,
    /// The move that the last note quotes next, for as long as the episode goes as that one did.
    Repeat,
}

impl Habit {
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

/// A line such as "When they take 5: I take 1."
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

    pub(super) fn consequence(action: &str) -> String {
        format!(" {}.", plain(action).trim_end_matches('.'))
    }

    /// The second half, if the rule is about this situation.
    pub(super) fn consequence_in(&self, situation: &str) -> Option<&str> {
        self.0.strip_prefix(WHEN)?.strip_prefix(situation)?.strip_prefix(':')
    }
}

/// Rules for single situations, of which the first that fits counts, and a habit for all others.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    pub rules: Vec<Rule>,
    pub habit: Habit,
}

/// What a plan says of one decision.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Planned {
    /// For each legal move, whether it agrees with the plan. Some do, and some do not.
    pub permitted: Vec<bool>,
    /// The index of the rule that speaks, or `None` if the habit does.
    pub rule: Option<usize>,
}

impl Plan {
    pub fn new(rules: Vec<Rule>, habit: Habit) -> Self {
        Self { rules, habit }
    }

    /// Reads the lines that follow a note's [heading](super::PLAN_HEADING).
    pub fn parse(text: &str) -> Option<Self> {
        let mut lines = text.split('\n');
        let last = lines.next_back()?;
        let last = last.strip_prefix(OTHERWISE).unwrap_or(last);
        let habit = Habit::ALL.into_iter().find(|habit| habit.sentence() == last)?;
        let rule = |line: &str| {
            let is_rule = line.starts_with(WHEN) && line.contains(": ") && line.ends_with('.');
            is_rule.then(|| Rule(line.to_owned()))
        };
        Some(Self { rules: lines.map(rule).collect::<Option<_>>()?, habit })
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rules.iter().try_for_each(|rule| writeln!(f, "{}", rule.0))?;
        f.write_str(&self.habit.line(!self.rules.is_empty())[1..])
    }
}

impl Planned {
    /// What the last of `notes` says of the agent's present decision, if anything. `played` is the
    /// episode's text from the agent's first move on.
    pub(crate) fn of(
        notes: &[&str],
        environment: &dyn Environment,
        played: &[String],
        legal: &[String],
    ) -> Option<Self> {
        let Note { quotes, plan } = Note::parse(notes.last()?)?;
        let among = |rule, agrees: &dyn Fn(&String) -> bool| {
            let permitted: Vec<bool> = legal.iter().map(agrees).collect();
            (permitted.contains(&true) && permitted.contains(&false))
                .then_some(Self { permitted, rule })
        };
        let by_rule = || {
            let situation = situation(environment.text())?;
            plan.rules.iter().enumerate().find_map(|(index, rule)| {
                let consequence = rule.consequence_in(&situation)?;
                among(Some(index), &|action| Rule::consequence(action) == consequence)
            })
        };
        by_rule().or_else(|| match plan.habit {
            Habit::Decide => None,
            Habit::TryNew => {
                let quoted = notes.iter().filter_map(|note| Note::parse(note)).map(|it| it.quotes);
                let tried = quoted.collect::<String>() + &environment.facts().concat();
                among(None, &|action| !tried.contains(action))
            }
            Habit::Repeat => {
                let played = played.concat();
                let place = |action: &String| quotes.find(&format!("{played}{action}"));
                let first = legal.iter().filter_map(place).min()?;
                among(None, &|action| place(action) == Some(first))
            }
        })
    }
}
