//! The lessons of a student that is to read and write its notes in English.
//!
//! A pretrained model's tokens are costly, and an episode holds few decisions that depend on the
//! notes. So most lessons are drills: a memory, and the teacher's answers in several situations
//! that share it as their prefix. A move says little about what a note means, so the student also
//! restates each composed note in a few fixed words, which speeds up its learning of the moves.

use mage_core::{Answer, Prompt, Question, Rng, Seed, Tabular};
use mage_model::Model;

use super::{
    lesson::Lesson,
    wordings::{ComposedNote, Wordings},
};
use crate::{Result, probabilities};

/// The drills on composed notes that come with each episode.
const COMPOSED_DRILLS: usize = 18;
/// The situations in one drill.
const DRILL_SITUATIONS: usize = 4;
/// The share of the teacher's own notes that are read in varied words. The rest are read as the
/// student will write them.
const VARIED_SHARE: f64 = 0.1;
/// The share of composed notes that follow one of the teacher's own.
const SECOND_NOTE_SHARE: f64 = 0.1;
/// A drill asks a situation in proportion to how far notes move the teacher there, plus this.
const BASE_WEIGHT: f64 = 0.05;
/// A note whose [`log_distance`] in a situation is this large has its full weight there.
const FULL_LOG_SHIFT: f64 = 10.0;
/// The text that asks for the gist of the last note. It never occurs in play.
const GIST_CUE: &str = "\nSo";

type Memory = Vec<Vec<String>>;

pub(super) struct Rewording {
    wordings: Wordings,
    teacher: Model,
    /// The game's situations, each with an empty memory, and the teacher's answers to them.
    situations: Vec<Question>,
    without_notes: Vec<Vec<f64>>,
    /// For each situation, the mean distance from that answer to the answer after real notes.
    sensitivity: Vec<f64>,
}

/// The total variation distance between two distributions.
fn distance(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(p, q)| (p - q).abs()).sum::<f64>() / 2.0
}

/// The largest change in the logarithm of a move's probability. Unlike [`distance`], it is large also
/// where a likely move has become certain.
fn log_distance(one: &[f64], other: &[f64]) -> f64 {
    let log = |probability: &f64| probability.max(1e-30).ln();
    one.iter().zip(other).map(|(p, q)| (log(p) - log(q)).abs()).fold(0.0, f64::max)
}

fn with_memory(question: &Question, memory: &Memory) -> Question {
    let prompt = Prompt { memory: memory.clone(), episode: question.prompt.episode.clone() };
    Question { prompt, ..question.clone() }
}

fn entry(note: &str) -> Vec<String> {
    vec![Prompt::CUE.to_owned(), format!(" {note}")]
}

/// The lesson in which the student gives the gist of the last note of `memory`.
fn restatement(memory: Memory, gist: String) -> Lesson {
    let prompt = Prompt { memory, episode: vec![GIST_CUE.to_owned()] };
    let question = Question { prompt, legal: None, seed: Seed(0) };
    Lesson { question, answer: Answer::Reflection(gist) }
}

impl Rewording {
    /// `memories` are a sample of those that the teacher has written.
    pub async fn new(
        wordings: Wordings,
        teacher: Model,
        game: &dyn Tabular,
        memories: &[Memory],
    ) -> Result<Self> {
        let question = |(episode, legal)| Question {
            prompt: Prompt { memory: Vec::new(), episode },
            legal: Some(legal),
            seed: Seed(0),
        };
        let situations: Vec<_> = game.situations().into_iter().map(question).collect();
        let without_notes = probabilities(&teacher, &situations).await?;
        let mut rewording =
            Self { wordings, teacher, situations, without_notes, sensitivity: Vec::new() };
        let mut sensitivity = vec![0.0; rewording.situations.len()];
        for memory in memories {
            let shifts = rewording.shifts(&rewording.answers(memory).await?, distance);
            let count = memories.len() as f64;
            sensitivity.iter_mut().zip(shifts).for_each(|(mean, shift)| *mean += shift / count);
        }
        rewording.sensitivity = sensitivity;
        Ok(rewording)
    }

    /// The lessons of one episode of `transcript`, and drills. `other` is the last memory of another
    /// transcript.
    pub async fn lessons(
        &self,
        mut transcript: Vec<Vec<Lesson>>,
        other: &Memory,
        rng: &mut Rng,
    ) -> Result<Vec<Lesson>> {
        // The last episode is drawn less often, since it teaches no note.
        let mut weights = vec![3.0; transcript.len() - 1];
        weights.push(1.0);
        let mut lessons = transcript.swap_remove(rng.weighted(&weights));
        let memory = lessons.first().map_or(Vec::new(), |it| it.question.prompt.memory.clone());
        let reworded = self.reword(&memory, rng);
        for Lesson { question, answer } in &mut lessons {
            question.prompt.memory.clone_from(&reworded);
            if let Answer::Reflection(note) = answer {
                *note = self.wordings.plain(note);
            }
        }
        lessons.extend(self.drill(&memory, &reworded, false, rng).await?);

        let recalled = other[..other.len().min(1 + rng.below(other.len().max(1)))].to_vec();
        lessons.extend(self.drill(&recalled, &self.reword(&recalled, rng), false, rng).await?);
        for _ in 0..COMPOSED_DRILLS {
            let earlier = usize::from(other.len() > 1 && rng.chance(SECOND_NOTE_SHARE));
            let mut memory = other[..earlier].to_vec();
            let mut reworded = self.reword(&memory, rng);
            let ComposedNote { generic, english, gist } = self.wordings.compose(rng);
            memory.push(entry(&generic));
            reworded.push(entry(&english));
            lessons.extend(self.drill(&memory, &reworded, true, rng).await?);
            lessons.extend((!gist.is_empty()).then(|| restatement(reworded, gist)));
        }
        Ok(lessons)
    }

    fn reword(&self, memory: &Memory, rng: &mut Rng) -> Memory {
        let mut reworded = memory.clone();
        for pieces in &mut reworded {
            if let [.., cue, note] = &mut pieces[..]
                && cue == Prompt::CUE
            {
                let text = match rng.chance(VARIED_SHARE) {
                    true => self.wordings.varied(note, rng),
                    false => self.wordings.plain(note),
                };
                *note = format!(" {text}");
            }
        }
        reworded
    }

    /// The teacher's distribution in each situation, after it has read `memory`.
    async fn answers(&self, memory: &Memory) -> Result<Vec<Vec<f64>>> {
        let questions = self.situations.iter().map(|question| with_memory(question, memory));
        probabilities(&self.teacher, &Vec::from_iter(questions)).await
    }

    fn shifts(&self, answers: &[Vec<f64>], distance: fn(&[f64], &[f64]) -> f64) -> Vec<f64> {
        answers
            .iter()
            .zip(&self.without_notes)
            .map(|(with, without)| distance(with, without))
            .collect()
    }

    /// A few situations, in which the student reads `reworded` and is to answer as the teacher does
    /// after `memory`. A `pointed` drill favours the situations in which this very memory changes
    /// or confirms the answer. That would bias a student that is unsure, so it is kept for composed
    /// notes.
    async fn drill(
        &self,
        memory: &Memory,
        reworded: &Memory,
        pointed: bool,
        rng: &mut Rng,
    ) -> Result<Vec<Lesson>> {
        let answers = self.answers(memory).await?;
        let weight = |(shift, mean): (f64, &f64)| {
            BASE_WEIGHT + mean + f64::from(pointed) * (shift / FULL_LOG_SHIFT).min(1.0).powi(2)
        };
        let shifts = self.shifts(&answers, log_distance);
        let mut weights: Vec<_> = shifts.into_iter().zip(&self.sensitivity).map(weight).collect();
        let ask = |_| {
            let at = rng.weighted(&weights);
            weights[at] = 0.0;
            let probabilities = answers[at].clone();
            let answer = Answer::Move { action: rng.weighted(&probabilities), probabilities };
            Lesson { question: with_memory(&self.situations[at], reworded), answer }
        };
        Ok((0..DRILL_SITUATIONS.min(answers.len())).map(ask).collect())
    }
}
