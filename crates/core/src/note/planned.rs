//! Works out which legal moves agree with the plan of the agent's last note.

use super::{
    format::Note,
    plan::{Fallback, Rule},
    text::situation,
};
use crate::Environment;

/// What a plan says about one decision.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Planned {
    /// For each legal move, whether it agrees with the plan. At least one move does, and at least
    /// one does not.
    pub permitted: Vec<bool>,
    /// The index of the rule that applies, or `None` if the fallback does.
    pub rule: Option<usize>,
}

impl Planned {
    /// Applies the plan of the last of `notes` to the agent's present decision. Returns `None` if
    /// the plan does not narrow the choice. `played` is the episode's text from the agent's first
    /// move on.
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
        by_rule().or_else(|| match plan.fallback {
            Fallback::Decide => None,
            Fallback::TryNew => {
                let quoted = notes.iter().filter_map(|note| Note::parse(note)).map(|it| it.quotes);
                let tried = quoted.collect::<String>() + &environment.facts().concat();
                among(None, &|action| !tried.contains(action))
            }
            Fallback::Repeat => {
                let played = played.concat();
                let place = |action: &String| quotes.find(&format!("{played}{action}"));
                let first = legal.iter().filter_map(place).min()?;
                among(None, &|action| place(action) == Some(first))
            }
        })
    }
}
