//! The scripted players that a warm start can imitate.

use crate::{
    MetaEpisode, Policy, Rng, choice,
    note::{Continuation, NoteGrammar},
};

choice! {
    /// Whose transcripts the warm start imitates.
    #[non_exhaustive]
    pub enum Teacher as "teacher" {
        /// The [`GenericTeacher`], which knows no game.
        Generic = "generic",
        /// The generic teacher, with its moves chosen by the game's
        /// [`Demonstrator`](crate::Demonstrator).
        Demonstrator = "demonstrator",
        /// The game's [`TutorScript`](crate::TutorScript), with notes in a grammar of its own.
        Tutor = "tutor",
    }
}

/// The most words that the generic teacher types.
const MAX_TYPED_WORDS: usize = 4;

/// A teacher that works for every game. It quotes its episode, samples a random plan, and always
/// keeps that plan. Among the moves that agree with the plan, it chooses at random.
pub struct GenericTeacher {
    rng: Rng,
    uses_demonstrator: bool,
}

impl GenericTeacher {
    /// A teacher that uses no demonstrator.
    pub fn new(rng: Rng) -> Self {
        Self { rng, uses_demonstrator: false }
    }

    /// A teacher that makes the best-ranked moves of the game's
    /// [`Demonstrator`](crate::Demonstrator) that agree with its plan. Its plans have no rules,
    /// since a random rule would spoil the demonstration.
    pub fn with_demonstrator(rng: Rng) -> Self {
        Self { rng, uses_demonstrator: true }
    }

    /// The indices of the legal moves among which the teacher chooses uniformly.
    pub fn candidates(&self, meta: &MetaEpisode, legal: &[String]) -> Vec<usize> {
        let planned = meta.planned(legal);
        let demonstrator = meta.environment().demonstrator().filter(|_| self.uses_demonstrator);
        let mut ranks =
            demonstrator.map_or_else(|| vec![(0..legal.len()).collect()], |it| it.ranked_moves());
        ranks.retain(|rank| !rank.is_empty());
        let agrees = |action: &usize| planned.as_ref().is_none_or(|it| it.permitted[*action]);
        let agreeing = ranks.iter().map(|rank| rank.iter().copied().filter(agrees).collect());
        let best = agreeing.into_iter().find(|rank: &Vec<usize>| !rank.is_empty());
        best.or_else(|| ranks.into_iter().next()).unwrap_or_else(|| (0..legal.len()).collect())
    }

    /// Samples a note on the present episode. For each piece of the note, `visit` gets all the
    /// pieces that could have come there, and the index of the sampled one.
    pub fn write(
        &mut self,
        meta: &MetaEpisode,
        visit: impl FnMut(&[Continuation], usize),
    ) -> String {
        let grammar = NoteGrammar::new(meta, meta.records().len() - 1);
        self.draw(if self.uses_demonstrator { grammar.without_rules() } else { grammar }, visit)
    }

    /// Samples a note on the present episode whose plan has no rules.
    pub fn quote(&mut self, meta: &MetaEpisode) -> String {
        self.draw(NoteGrammar::new(meta, meta.records().len() - 1).without_rules(), |_, _| {})
    }

    fn draw(
        &mut self,
        mut grammar: NoteGrammar,
        mut visit: impl FnMut(&[Continuation], usize),
    ) -> String {
        let mut note = String::new();
        loop {
            let pieces = grammar.continuations();
            if pieces.is_empty() {
                return note.trim_start().to_owned();
            }
            let drawn = self.rng.weighted(&Vec::from_iter(pieces.iter().map(|it| it.weight)));
            visit(&pieces, drawn);
            note += &pieces[drawn].text;
            grammar.advance(&pieces[drawn]);
        }
    }
}

impl Policy for GenericTeacher {
    fn choose(&mut self, meta: &MetaEpisode, legal: &[String]) -> usize {
        let candidates = self.candidates(meta, legal);
        self.rng.pick(&candidates)
    }

    fn reflect(&mut self, meta: &MetaEpisode) -> String {
        self.write(meta, |_, _| {})
    }

    /// Without a demonstrator, the teacher types a few consecutive words from anywhere in the
    /// episode.
    fn type_in(&mut self, meta: &MetaEpisode) -> Option<String> {
        let demonstrator = meta.environment().demonstrator().filter(|_| self.uses_demonstrator);
        demonstrator.and_then(|it| it.typed_move()).or_else(|| {
            let text = meta.environment().text().concat();
            let words = text.split(|character: char| !character.is_alphanumeric());
            let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
            let from = &words[self.rng.below(words.len())..];
            Some(from[..from.len().min(1 + self.rng.below(MAX_TYPED_WORDS))].join(" "))
        })
    }
}
