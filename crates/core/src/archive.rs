//! Notes that are kept across meta-episodes, linked and retrieved by similarity, after A-MEM.

use std::collections::BTreeSet;

/// A new note is linked, both ways, to this many of those most like it.
const LINKS: usize = 3;

/// A text's pairs of neighbouring words. Single words would not tell "bet J" from "checked J".
#[derive(Debug, Clone)]
struct Phrases(BTreeSet<(String, String)>);

impl Phrases {
    fn of(text: &str) -> Self {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let words = words.map(str::to_owned);
        Self(words.clone().zip(words.skip(1)).collect())
    }

    /// The cosine, from 0 to 1.
    fn similarity(&self, other: &Self) -> f64 {
        let sizes = (self.0.len() * other.0.len()).max(1) as f64;
        self.0.intersection(&other.0).count() as f64 / sizes.sqrt()
    }
}

#[derive(Debug, Clone)]
struct Note {
    text: String,
    phrases: Phrases,
    links: Vec<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct Archive(Vec<Note>);

impl Archive {
    pub fn keep(&mut self, text: &str) {
        let phrases = Phrases::of(text);
        let likeness = self.likeness(&phrases);
        let mut links: Vec<usize> = (0..self.0.len()).filter(|&at| likeness[at] > 0.0).collect();
        links.sort_by(|&a, &b| likeness[b].total_cmp(&likeness[a]));
        links.truncate(LINKS);
        let new = self.0.len();
        links.iter().for_each(|&old| self.0[old].links.push(new));
        self.0.push(Note { text: text.to_owned(), phrases, links });
    }

    /// The note that, together with those linked to it, is most like `query`. Ties go to the newest,
    /// so that is what an empty query recalls.
    pub fn recall(&self, query: &str) -> Option<&str> {
        let likeness = self.likeness(&Phrases::of(query));
        let score = |at: usize| {
            let links = &self.0[at].links;
            let linked: f64 = links.iter().map(|&other| likeness[other]).sum();
            likeness[at] + 0.5 * linked / links.len().max(1) as f64
        };
        let best = (0..self.0.len()).max_by(|&a, &b| score(a).total_cmp(&score(b)))?;
        Some(&self.0[best].text)
    }

    fn likeness(&self, phrases: &Phrases) -> Vec<f64> {
        self.0.iter().map(|note| note.phrases.similarity(phrases)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive(notes: &[&str]) -> Archive {
        let mut archive = Archive::default();
        notes.iter().for_each(|note| archive.keep(note));
        archive
    }

    #[test]
    fn the_most_similar_note_is_recalled_and_else_the_newest() {
        let notes =
            archive(&["They bet J, checked K.", "They bet K, checked J.", "Nothing alike."]);
        assert_eq!(notes.recall("They bet J."), Some("They bet J, checked K."));
        assert_eq!(notes.recall(""), Some("Nothing alike."));
        assert_eq!(Archive::default().recall("They bet J."), None);
    }

    #[test]
    fn links_decide_between_equally_similar_notes() {
        // The first two each share one phrase with the query. Only the first is linked to a third that does.
        let notes = archive(&["a b x y", "c d u v", "x y e f g h i j k"]);
        assert_eq!(notes.recall("a b, c d"), Some("c d u v"));
        assert_eq!(notes.recall("a b, c d, e f"), Some("a b x y"));
    }
}
