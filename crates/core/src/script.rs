//! The two optional scripts that a game can offer to the warm start.

use crate::{Rng, Verdict};

/// A script that shows how one episode of a game is played. It is given no note, and may use only
/// what the agent has seen in that episode.
pub trait Demonstrator {
    /// The indices of legal moves, grouped in ranks from best to worst. The moves of one rank are
    /// equally good.
    fn ranked_moves(&self) -> Vec<Vec<usize>>;
    /// The demonstrator's move, when the move is free text.
    fn typed_move(&self) -> Option<String> {
        None
    }
}

/// A script that is written for one game, and that plays it, writes notes and reads them. It
/// contains strategy, so it serves only as a baseline and for the models that it taught. A game
/// does not need one.
pub trait TutorScript {
    /// Checks a note in the tutor's own grammar, once the episode is over.
    fn check_note(&self, note: &str) -> Verdict;
    /// Samples the tutor's next move `count` times, independently.
    fn draw_moves(&self, notes: &[&str], rng: &mut Rng, count: usize) -> Vec<usize>;
    /// Samples the tutor's move, when the move is free text.
    fn draw_typed_move(&self, _rng: &mut Rng) -> String {
        String::new()
    }
    /// Samples the tutor's note on the episode, which is over.
    fn draw_note(&self, notes: &[&str], rng: &mut Rng) -> String;
}
