//! The memory of the A-MEM baseline: notes that are kept across meta-episodes, linked to similar
//! notes and retrieved by similarity.

use std::collections::BTreeSet;

/// A new note is linked, in both directions, to this many of the most similar notes.
const LINKS: usize = 3;

/// The pairs of neighbouring words in a text. Single words would not tell "bet J" from "checked J".
#[derive(Debug, Clone)]
struct Bigrams(BTreeSet<(String, String)>);

impl Bigrams {
    fn of(text: &str) -> Self {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let words = words.map(str::to_owned);
        Self(words.clone().zip(words.skip(1)).collect())
    }

    /// The cosine similarity of the two sets, from 0 to 1.
    fn similarity(&self, other: &Self) -> f64 {
        let sizes = (self.0.len() * other.0.len()).max(1) as f64;
        self.0.intersection(&other.0).count() as f64 / sizes.sqrt()
    }
}

#[derive(Debug, Clone)]
struct Note {
    text: String,
    bigrams: Bigrams,
    links: Vec<usize>,
}

/// A store of notes from earlier meta-episodes.
#[derive(Debug, Clone, Default)]
pub struct Archive(Vec<Note>);

impl Archive {
    /// Adds a note, and links it to the most similar notes.
    pub fn insert(&mut self, text: &str) {
        let bigrams = Bigrams::of(text);
        let similarities = self.similarities(&bigrams);
        let mut links: Vec<usize> =
            (0..self.0.len()).filter(|&at| similarities[at] > 0.0).collect();
        links.sort_by(|&a, &b| similarities[b].total_cmp(&similarities[a]));
        links.truncate(LINKS);
        let new = self.0.len();
        links.iter().for_each(|&old| self.0[old].links.push(new));
        self.0.push(Note { text: text.to_owned(), bigrams, links });
    }

    /// The note that, together with its linked notes, is most similar to `query`. The newest note
    /// wins a tie, so an empty query retrieves the newest note.
    pub fn retrieve(&self, query: &str) -> Option<&str> {
        let similarities = self.similarities(&Bigrams::of(query));
        let score = |at: usize| {
            let links = &self.0[at].links;
            let linked: f64 = links.iter().map(|&other| similarities[other]).sum();
            similarities[at] + 0.5 * linked / links.len().max(1) as f64
        };
        let best = (0..self.0.len()).max_by(|&a, &b| score(a).total_cmp(&score(b)))?;
        Some(&self.0[best].text)
    }

    fn similarities(&self, bigrams: &Bigrams) -> Vec<f64> {
        self.0.iter().map(|note| note.bigrams.similarity(bigrams)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive(notes: &[&str]) -> Archive {
        let mut archive = Archive::default();
        notes.iter().for_each(|note| archive.insert(note));
        archive
    }

    #[test]
    fn the_most_similar_note_is_recalled_and_else_the_newest() {
        let notes =
            archive(&["They bet J, checked K.", "They bet K, checked J.", "Nothing alike."]);
        assert_eq!(notes.retrieve("They bet J."), Some("They bet J, checked K."));
        assert_eq!(notes.retrieve(""), Some("Nothing alike."));
        assert_eq!(Archive::default().retrieve("They bet J."), None);
    }

    #[test]
    fn links_decide_between_equally_similar_notes() {
        // The first two each share one bigram with the query. Only the first is linked to a third that does.
        let notes = archive(&["a b x y", "c d u v", "x y e f g h i j k"]);
        assert_eq!(notes.retrieve("a b, c d"), Some("c d u v"));
        assert_eq!(notes.retrieve("a b, c d, e f"), Some("a b x y"));
    }
}
