//! Distillation: another model's meta-episodes, which the warm start imitates in place of a
//! script's.

use mage_core::{
    Answer, EpisodeRecord, Game, InputError, NextStep, Opponent, Rng, Split, Verdict,
    metrics::Evaluation, note::Note, replay_episodes,
};

use super::transcript::Example;
use crate::{Evaluator, Result, train::recipe::Recipe};

/// The transcripts of a teacher model, from which a new pocket model is trained.
pub struct DistillationData {
    evaluator: Evaluator,
    /// The episodes of each of the evaluator's trials so far.
    transcripts: Vec<Vec<EpisodeRecord>>,
}

impl DistillationData {
    /// Starts with no transcripts. The trials have the recipe's rules, seats and seed.
    pub fn new(
        game: &'static dyn Game,
        recipe: &Recipe,
        opponents: &[(Opponent, f64)],
    ) -> Result<Self> {
        let settings = Evaluation {
            opponent: Opponent::Named(game.opponents()[0].name.into()),
            rules: recipe.rules,
            seats: recipe.mage.seats,
            split: Split::Train,
            intervention: None,
            seed: recipe.seed,
        };
        let evaluator = Evaluator::against(game, settings, opponents)?;
        Ok(Self { evaluator, transcripts: Vec::new() })
    }

    /// The evaluator whose trials the teacher is to play, in their order.
    pub fn evaluator(&self) -> &Evaluator {
        &self.evaluator
    }

    /// The number of trials that have been added.
    pub fn count(&self) -> usize {
        self.transcripts.len()
    }

    /// Adds the episodes of the next trial. Fails if they cannot have come from that trial's deals
    /// and opponent.
    pub fn add(&mut self, episodes: Vec<EpisodeRecord>) -> Result<()> {
        self.replay(self.count(), &episodes, 1, &mut mage_core::Seed(0).rng())?;
        self.transcripts.push(episodes);
        Ok(())
    }

    /// Whether at least nine in ten of the teacher's notes follow the game's grammar, so that the
    /// game's phrases can serve as the student's tokens.
    pub(super) fn keeps_to_the_grammar(&self) -> bool {
        let notes = self.transcripts.iter().flatten().flat_map(|record| &record.reflection);
        let (malformed, all) = notes.fold((0, 0), |(malformed, all), note| {
            (malformed + usize::from(note.verdict == Verdict::Malformed), all + 1)
        });
        10 * malformed <= all
    }

    /// The teacher's notes that are not generic ones, as a model reads them. A tokenizer has to
    /// learn their words.
    pub(super) fn non_generic_notes(&self) -> impl Iterator<Item = String> {
        let notes = self.transcripts.iter().flatten().flat_map(|record| &record.reflection);
        notes.filter(|note| Note::parse(&note.text).is_none()).map(|note| format!(" {}", note.text))
    }

    /// The examples of one trial. Each move is sampled `draws` times in all from the teacher's
    /// probabilities, counting the move that was played.
    pub(super) fn examples(
        &self,
        trial: usize,
        draws: usize,
        rng: &mut Rng,
    ) -> Result<Vec<Example>> {
        self.replay(trial, &self.transcripts[trial], draws, rng)
    }

    fn replay(
        &self,
        trial: usize,
        episodes: &[EpisodeRecord],
        draws: usize,
        rng: &mut Rng,
    ) -> Result<Vec<Example>> {
        let (mut meta, mut examples) = (self.evaluator.begin(trial).meta, Vec::new());
        let fits = replay_episodes(&mut meta, episodes, None, |meta, answer| match answer {
            Answer::Move { probabilities, .. } if probabilities.is_empty() => {}
            Answer::Move { action, probabilities } => {
                let actions =
                    [*action].into_iter().chain((1..draws).map(|_| rng.weighted(probabilities)));
                examples.push(Example::of_move(
                    meta.prompt(),
                    &meta.environment().legal(),
                    actions,
                ));
            }
            Answer::Reflection(text) => examples.push(Example::of_text(meta.prompt(), text)),
        });
        let mismatch =
            || InputError(format!("trial {trial} is not one that these settings lead to")).into();
        (fits && meta.next_step() == NextStep::Nothing).then_some(examples).ok_or_else(mismatch)
    }
}
