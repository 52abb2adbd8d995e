//! Scripted players of the agent's seat. They answer at once; the model answers in batches and
//! asynchronously, so it has its own driver.

use crate::{MetaEpisode, OutOfTurn, Rng, Want};

pub trait Policy {
    /// An index into `legal`.
    fn choose(&mut self, meta: &MetaEpisode, legal: &[String]) -> usize;
    fn reflect(&mut self, meta: &MetaEpisode) -> String;
    /// The move, when that is free text. With none, the game's stock text is played.
    fn type_in(&mut self, _meta: &MetaEpisode) -> Option<String> {
        None
    }
}

/// Plays to the end against the task's own opponent.
pub fn play_out(meta: &mut MetaEpisode, policy: &mut impl Policy) -> Result<(), OutOfTurn> {
    loop {
        match meta.want() {
            Want::Move(_) if meta.environment().is_typing() => match policy.type_in(meta) {
                Some(text) => meta.type_in(&text)?,
                None => meta.play(0, Vec::new())?,
            },
            Want::Move(legal) => meta.play(policy.choose(meta, &legal), Vec::new())?,
            Want::OpponentMove(_) => meta.run_opponent(),
            Want::Reflection => meta.reflect(&policy.reflect(meta))?,
            Want::Nothing => return Ok(()),
        }
    }
}

/// Moves at random and has nothing to say.
pub struct Uniform(pub Rng);

impl Policy for Uniform {
    fn choose(&mut self, _: &MetaEpisode, legal: &[String]) -> usize {
        self.0.below(legal.len())
    }

    fn reflect(&mut self, _: &MetaEpisode) -> String {
        String::new()
    }
}

/// The player of the game's own [`TutorScript`](crate::TutorScript).
pub struct Tutor(pub Rng);

impl Tutor {
    /// So many independent draws of its move.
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
