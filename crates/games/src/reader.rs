//! A small left-to-right parser for the tutors' notes.

pub(crate) struct Reader<'a>(pub &'a str);

impl Reader<'_> {
    /// Moves past `phrase` if it comes next.
    pub fn skip(&mut self, phrase: &str) -> bool {
        self.0.strip_prefix(phrase).map(|rest| self.0 = rest).is_some()
    }

    /// Like [`skip`](Self::skip), but returns `None` if `phrase` does not come next.
    pub fn expect(&mut self, phrase: &str) -> Option<()> {
        self.skip(phrase).then_some(())
    }

    /// Moves past the longest of `phrases` that comes next, and gives its index.
    pub fn one_of(&mut self, phrases: &[&str]) -> Option<usize> {
        let matching = (0..phrases.len()).filter(|&index| self.0.starts_with(phrases[index]));
        let index = matching.max_by_key(|&index| phrases[index].len())?;
        self.skip(phrases[index]).then_some(index)
    }

    /// Returns `None` unless all the text has been read.
    pub fn end(&self) -> Option<()> {
        self.0.is_empty().then_some(())
    }
}
