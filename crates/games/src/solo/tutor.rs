//! The scripted tutor of a built-in world. Its note has three sentences: how the episode ended,
//! what the episode showed, and the plan.

use mage_core::Rng;

use crate::reader::Reader;

/// The tutor of the world `W`, whose actions have the type `A`.
pub struct Tutor<W, A> {
    pub(crate) wording: Wording,
    /// Whether a text could be an item in one of a note's lists.
    pub(crate) is_item: fn(&str) -> bool,
    /// Everything that a true note on this episode may claim.
    pub(crate) facts: fn(&W) -> Facts,
    /// Samples an action. It may use only the episode's text and the facts from earlier notes.
    pub(crate) action: fn(&W, &Facts, &mut Rng) -> A,
    /// Samples a move that is free text, in a world that has such moves.
    pub(crate) typing: Option<fn(&W, &mut Rng) -> String>,
}

impl<W, A> Tutor<W, A> {
    /// Parses one of the tutor's notes.
    pub(super) fn read(&self, text: &str) -> Option<Note> {
        self.wording.read(text, self.is_item)
    }

    /// The facts of all the notes together, or none if the last note's plan is to start over.
    pub(super) fn remembered_facts(&self, notes: &[&str]) -> Facts {
        let notes: Vec<_> = notes.iter().filter_map(|text| self.read(text)).collect();
        let mut facts = Facts::default();
        if notes.last().is_some_and(|note| note.builds_on) {
            notes.iter().for_each(|note| facts.merge(&note.facts));
        }
        facts
    }
}

/// The two lists in a tutor's note. Each item is worded as in the episode, with a space before it
/// and a comma after it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Facts {
    /// The things that need not be tried again.
    pub tried: Vec<String>,
    /// The things that are worth remembering for the next episode.
    pub found: Vec<String>,
}

/// The fixed phrases of one world's notes.
pub(crate) struct Wording {
    pub outcomes: &'static [&'static str],
    /// The words before the `tried` list, and the words after it if nothing was found.
    pub tried: [&'static str; 2],
    /// The words before the `found` list: at the start of the sentence, and after a `tried` list.
    pub found: [&'static str; 2],
    pub after_found: &'static str,
    /// The whole second sentence, if there is nothing to list.
    pub nothing: &'static str,
    /// The plan that says to use the notes.
    pub build_on: &'static str,
}

const START_OVER: &str = " I will start over.";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Note {
    pub outcome: usize,
    pub facts: Facts,
    /// Whether the plan is to use the notes. Otherwise it is to start over.
    pub builds_on: bool,
}

impl Wording {
    pub(super) fn phrases(&self) -> impl Iterator<Item = &'static str> + use<> {
        let rest = [self.after_found, self.nothing, self.build_on, START_OVER];
        self.outcomes.iter().copied().chain(self.tried).chain(self.found).chain(rest)
    }

    pub(super) fn write(&self, note: &Note) -> String {
        let (tried, found) = (note.facts.tried.concat(), note.facts.found.concat());
        let shown = match (tried.is_empty(), found.is_empty()) {
            (true, true) => self.nothing.to_owned(),
            (false, true) => [self.tried[0], &tried, self.tried[1]].concat(),
            (true, false) => [self.found[0], &found, self.after_found].concat(),
            (false, false) => {
                [self.tried[0], &tried, self.found[1], &found, self.after_found].concat()
            }
        };
        let plan = if note.builds_on { self.build_on } else { START_OVER };
        [self.outcomes[note.outcome].trim_start(), &shown, plan].concat()
    }

    fn read(&self, text: &str, is_item: fn(&str) -> bool) -> Option<Note> {
        let text = format!(" {text}");
        let mut reader = Reader(&text);
        let list = |reader: &mut Reader| {
            let mut items = Vec::new();
            while let Some(item) = reader.0.split_inclusive(',').next().filter(|i| is_item(i)) {
                reader.skip(item);
                items.push(item.to_owned());
            }
            (!items.is_empty()).then_some(items)
        };
        let (outcome, mut facts) = (reader.one_of(self.outcomes)?, Facts::default());
        if !reader.skip(self.nothing) {
            if reader.skip(self.tried[0]) {
                facts.tried = list(&mut reader)?;
            }
            if facts.tried.is_empty() || !reader.skip(self.tried[1]) {
                reader.expect(self.found[usize::from(!facts.tried.is_empty())])?;
                facts.found = list(&mut reader)?;
                reader.expect(self.after_found)?;
            }
        }
        let builds_on = reader.one_of(&[START_OVER, self.build_on])? == 1;
        reader.end().map(|()| Note { outcome, facts, builds_on })
    }
}

impl Note {
    /// Whether the note agrees with `truth`. A list may leave items out, but a note may say that
    /// nothing was found or tried only if that is so.
    pub(super) fn is_true(&self, outcome: Option<usize>, truth: &Facts) -> bool {
        let Facts { tried, found } = &self.facts;
        outcome == Some(self.outcome)
            && tried.iter().all(|item| truth.tried.contains(item))
            && found.iter().all(|item| truth.found.contains(item))
            && (!found.is_empty() || truth.found.is_empty())
            && (!found.is_empty() || !tried.is_empty() || truth.tried.is_empty())
    }
}

impl Facts {
    pub fn has_tried(&self, item: &str) -> bool {
        self.tried.iter().any(|tried| tried == item)
    }

    pub fn has_found(&self, item: &str) -> bool {
        self.found.iter().any(|found| found == item)
    }

    /// Adds the items of `other` that are new.
    pub fn merge(&mut self, other: &Self) {
        for (ours, theirs) in [(&mut self.tried, &other.tried), (&mut self.found, &other.found)] {
            for item in theirs {
                if !ours.contains(item) {
                    ours.push(item.clone());
                }
            }
        }
    }
}
