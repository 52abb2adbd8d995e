//! What the agent expected of its opponent, in a game in which both move at once.

use leptos::prelude::*;
use mage_core::{MetaEpisode, Question};

use crate::{engine::Engine, influence::move_questions, job::Job, playback::Playback};

/// The agent's expectations in the episode at the cursor. They are worked out from the meta-episode
/// rather than stored with it, so that a restored or shared match has them too.
#[derive(Clone, Copy)]
pub struct Expectations {
    pub job: Job,
    questions: Memo<Vec<Question>>,
    answered: RwSignal<Vec<(Question, Vec<f64>)>>,
}

impl Expectations {
    /// Asks the model about each round as soon as the agent has committed to its move.
    pub fn new(playback: Playback) -> Self {
        let (engine, job) = (expect_context::<Engine>(), Job::new());
        let questions =
            Memo::new(move |_| questions(&playback.meta.read(), playback.shown.get().episode));
        let answered = RwSignal::new(Vec::<(Question, Vec<f64>)>::new());
        Effect::new(move || {
            let questions = questions.read();
            let kept = answered.with_untracked(|answered| {
                answered.iter().zip(&*questions).take_while(|(old, new)| old.0 == **new).count()
            });
            let (model, open) = (untrack(|| playback.agent()), questions[kept..].to_vec());
            job.start(async move {
                if !open.is_empty() {
                    let answers = engine.expectations(model, open.clone()).await?;
                    let mut answered = answered.write();
                    answered.truncate(kept);
                    answered.extend(open.into_iter().zip(answers));
                }
                Ok(())
            });
        });
        Self { job, questions, answered }
    }

    /// The probability that the agent gave to each of its opponent's moves in this round, once the
    /// model has answered.
    pub fn of_round(self, round: usize) -> Option<Vec<f64>> {
        let answered = self.answered.read();
        let (question, probabilities) = answered.get(round)?;
        (self.questions.read().get(round) == Some(question)).then(|| probabilities.clone())
    }
}

/// The [question](MetaEpisode::expectation_question) of each round in which the agent has moved.
pub fn questions(meta: &MetaEpisode, episode: usize) -> Vec<Question> {
    let Some(game) = meta.environments()[episode].simultaneous() else { return Vec::new() };
    let expect = |question| Question { legal: Some(game.expectations()), ..question };
    move_questions(meta, episode).into_iter().map(expect).collect()
}
