//! The three sentences of a world's note: how the episode ended, what it showed, and the plan.

use crate::reader::Reader;

/// Each item is worded as the episode has it, with a space before and a comma after.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Facts {
    /// What need not be tried again.
    pub tried: Vec<String>,
    /// What is worth coming back to.
    pub found: Vec<String>,
}

pub(crate) struct Wording {
    pub outcomes: &'static [&'static str],
    /// Before what was tried, and after it if nothing was found.
    pub tried: [&'static str; 2],
    /// Before what was found: at the start of the sentence, and after what was tried.
    pub found: [&'static str; 2],
    pub after_found: &'static str,
    /// The whole second sentence, if there is nothing to list.
    pub nothing: &'static str,
    /// The plan that heeds the notes.
    pub build_on: &'static str,
}

const START_OVER: &str = " I will start over.";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Note {
    pub outcome: usize,
    pub facts: Facts,
    pub builds_on: bool,
}

impl Wording {
    pub(super) fn phrases(&self) -> impl Iterator<Item = &'static str> {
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

    pub(super) fn read(&self, text: &str, is_item: fn(&str) -> bool) -> Option<Note> {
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
    /// A list may leave something out, but a note that says "nothing" must have nothing to say.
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

    /// Adds what is new.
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
