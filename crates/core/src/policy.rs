//! Scripted policies for the agent's seat. A model answers asynchronously and in batches, so it is
//! not a [`Policy`] and has its own driver in `mage-learn`.

use crate::{MetaEpisode, NextStep, OutOfTurn, Rng};

/// A scripted player of the agent's seat.
pub trait Policy {
    /// Chooses a move, as an index into `legal`.
    fn choose(&mut self, meta: &MetaEpisode, legal: &[String]) -> usize;
    /// Writes a note on the episode that has just ended.
    fn reflect(&mut self, meta: &MetaEpisode) -> String;
    /// Writes a move that is free text. If this returns `None`, the game's stock text is played.
    fn type_in(&mut self, _meta: &MetaEpisode) -> Option<String> {
        None
    }
}

/// Plays `meta` to its end with `policy`, against the task's own opponent.
pub fn play_out(meta: &mut MetaEpisode, policy: &mut impl Policy) -> Result<(), OutOfTurn> {
    loop {
        match meta.next_step() {
            NextStep::Move(_) if meta.environment().is_typing() => match policy.type_in(meta) {
                Some(text) => meta.type_in(&text)?,
                None => meta.play(0, Vec::new())?,
            },
            NextStep::Move(legal) => meta.play(policy.choose(meta, &legal), Vec::new())?,
            NextStep::OpponentMove(_) => meta.run_opponent(),
            NextStep::Reflection => meta.reflect(&policy.reflect(meta))?,
            NextStep::Nothing => return Ok(()),
        }
    }
}

/// The policy that moves uniformly at random and writes empty notes.
pub struct Uniform(pub Rng);

impl Policy for Uniform {
    fn choose(&mut self, _: &MetaEpisode, legal: &[String]) -> usize {
        self.0.below(legal.len())
    }

    fn reflect(&mut self, _: &MetaEpisode) -> String {
        String::new()
    }
}

/// The policy that follows the game's own [`TutorScript`](crate::TutorScript).
pub struct Tutor(pub Rng);

impl Tutor {
    /// Samples the tutor's next move `count` times, independently.
    pub fn choose_many(&mut self, meta: &MetaEpisode, count: usize) -> Vec<usize> {
        meta.environment().tutor_moves(&meta.notes(), &mut self.0, count)
    }
}

impl Policy for Tutor {
    fn choose(&mut self, meta: &MetaEpisode, _: &[String]) -> usize {
        meta.environment().tutor_move(&meta.notes(), &mut self.0)
    }

    fn reflect(&mut self, meta: &MetaEpisode) -> String {
        meta.environment().tutor_reflection(&meta.notes(), &mut self.0)
    }

    fn type_in(&mut self, meta: &MetaEpisode) -> Option<String> {
        Some(meta.environment().tutor_typing(&mut self.0))
    }
}
