//! Distillation: a teacher's meta-episodes, which take the tutor's place in the warm start.

use mage_core::{
    Answer, EpisodeRecord, Game, InputError, Opponent, Rng, Split, Verdict, Want,
    metrics::Evaluation, note::Note, retrace,
};

use super::{Recipe, warm_start::Example};
use crate::{Evaluator, Result};

pub struct DistillationData {
    evaluator: Evaluator,
    /// For each of the evaluator's trials so far.
    transcripts: Vec<Vec<EpisodeRecord>>,
}

impl DistillationData {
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
        let evaluator = Evaluator::among(game, settings, opponents)?;
        Ok(Self { evaluator, transcripts: Vec::new() })
    }

    /// The teacher is to play its trials, in their order.
    pub fn evaluator(&self) -> &Evaluator {
        &self.evaluator
    }

    pub fn count(&self) -> usize {
        self.transcripts.len()
    }

    /// Adds the next trial, unless it is not what that trial's deals and opponent lead to.
    pub fn add(&mut self, episodes: Vec<EpisodeRecord>) -> Result<()> {
        self.replay(self.count(), &episodes, 1, &mut mage_core::Seed(0).rng())?;
        self.transcripts.push(episodes);
        Ok(())
    }

    /// Whether the teacher keeps to the game's grammar of notes, for which its tokenizer is made.
    pub(super) fn keeps_to_the_grammar(&self) -> bool {
        let notes = self.transcripts.iter().flatten().flat_map(|record| &record.reflection);
        let (garbled, all) = notes.fold((0, 0), |(garbled, all), note| {
            (garbled + usize::from(note.verdict == Verdict::Malformed), all + 1)
        });
        10 * garbled <= all
    }

    /// The teacher's notes that are not generic ones, as a model reads them. A tokenizer has to learn
    /// their words.
    pub(super) fn foreign_notes(&self) -> impl Iterator<Item = String> {
        let notes = self.transcripts.iter().flatten().flat_map(|record| &record.reflection);
        notes.filter(|note| Note::parse(&note.text).is_none()).map(|note| format!(" {}", note.text))
    }

    /// Each move is drawn `draws` times in all, from the teacher's probabilities.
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
        let fits = retrace(&mut meta, episodes, None, |meta, answer| match answer {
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
        let astray =
            || InputError(format!("trial {trial} is not one that these settings lead to")).into();
        (fits && meta.want() == Want::Nothing).then_some(examples).ok_or_else(astray)
    }
}
