//! The scripted players that a warm start can imitate.

use crate::{
    MetaEpisode, Policy, Rng, Verdict, choice,
    note::{Continuation, NoteGrammar},
};

choice! {
    /// Whose transcripts the warm start imitates.
    #[non_exhaustive]
    pub enum Teacher as "teacher" {
        /// The [`GenericTeacher`], which knows no game.
        Generic = "generic",
        /// The same, with its moves chosen by the game's [`Demonstrator`].
        Demonstrator = "demonstrator",
        /// The game's [`TutorScript`], with notes in a grammar of its own.
        Tutor = "tutor",
    }
}

/// A script that shows how one episode of a game is played. It is given no note, and may use only
/// what the agent has seen in that episode.
pub trait Demonstrator {
    /// Indices of legal moves, in ranks from the best down. The moves of a rank are equally good.
    fn ranked_moves(&self) -> Vec<Vec<usize>>;
    /// What it types, when the move is free text.
    fn typed_move(&self) -> Option<String> {
        None
    }
}

/// A script written for one game, which plays it, writes notes and reads them. It holds strategy, so
/// it serves as a baseline and for the models that it taught. A game needs none.
pub trait TutorScript {
    /// Checks a note in the tutor's own grammar, once the episode is over.
    fn check_note(&self, note: &str) -> Verdict;
    /// So many independent draws of its move.
    fn draw_moves(&self, notes: &[&str], rng: &mut Rng, count: usize) -> Vec<usize>;
    /// Its move, when that is free text.
    fn draw_typed_move(&self, _rng: &mut Rng) -> String {
        String::new()
    }
    fn draw_note(&self, notes: &[&str], rng: &mut Rng) -> String;
}

/// The most words that the generic teacher types.
const MOST_TYPED_WORDS: usize = 4;

/// The teacher of every game. It quotes its episode, draws a plan by lot, and always keeps that plan.
/// Among the moves that agree with the plan, it chooses at random.
pub struct GenericTeacher {
    rng: Rng,
    uses_demonstrator: bool,
}

impl GenericTeacher {
    pub fn new(rng: Rng) -> Self {
        Self { rng, uses_demonstrator: false }
    }

    /// It makes the best-ranked moves of the game's [`Demonstrator`] that agree with its plan. Its
    /// plans have no rules, since a move drawn by lot would spoil the demonstration.
    pub fn with_demonstrator(rng: Rng) -> Self {
        Self { rng, uses_demonstrator: true }
    }

    /// The indices of the legal moves that it chooses among, each as likely as any other.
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

    /// Draws a note on the present episode. For each piece, `visit` is shown all that could have come
    /// there, and the index of the one that was drawn.
    pub fn write(
        &mut self,
        meta: &MetaEpisode,
        visit: impl FnMut(&[Continuation], usize),
    ) -> String {
        let grammar = NoteGrammar::new(meta, meta.records().len() - 1);
        self.draw(if self.uses_demonstrator { grammar.without_rules() } else { grammar }, visit)
    }

    /// Draws a note on the present episode whose plan has no rules.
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

    /// Without a demonstrator it types a few words in a row from anywhere in the episode.
    fn type_in(&mut self, meta: &MetaEpisode) -> Option<String> {
        let demonstrator = meta.environment().demonstrator().filter(|_| self.uses_demonstrator);
        demonstrator.and_then(|it| it.typed_move()).or_else(|| {
            let text = meta.environment().text().concat();
            let words = text.split(|sign: char| !sign.is_alphanumeric());
            let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
            let from = &words[self.rng.below(words.len())..];
            Some(from[..from.len().min(1 + self.rng.below(MOST_TYPED_WORDS))].join(" "))
        })
    }
}
