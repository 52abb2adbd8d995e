//! Measures what a note does, by asking the model the same questions with and without it.

use mage_core::{
    MemoryEntry, MetaEpisode, MoveContext, MoveRecord, Question, Seed,
    note::{OPENING, PLAN_HEADING},
};

use crate::engine::{Engine, ModelId};

/// A phrase is said to change the play if this share of the moves depends on it.
pub const NOTICEABLE: f64 = 0.05;

/// One phrase of a note, and the share of the agent's moves that would change without it.
#[derive(Clone, PartialEq)]
pub struct Influence {
    pub phrase: String,
    /// The note without the phrase.
    pub rest: String,
    pub share: f64,
}

/// The question of each move that the agent has made in an episode.
pub fn move_questions(meta: &MetaEpisode, episode: usize) -> Vec<Question> {
    let whole = meta.prompt_of_episode(episode);
    let question = |(context, made): (&MoveContext, &MoveRecord)| {
        let mut prompt = whole.clone();
        prompt.episode.truncate(context.start);
        Question { prompt, legal: Some(made.legal.clone()), seed: Seed(0) }
    };
    meta.move_contexts()[episode].iter().zip(&meta.records()[episode].moves).map(question).collect()
}

/// Replaces the latest note of the question's memory. An empty `note` erases it.
pub fn with_note(mut question: Question, note: &str) -> Question {
    let reflection = Some(note.trim().to_owned()).filter(|note| !note.is_empty());
    if let Some(entry) = question.prompt.memory.last_mut() {
        *entry = MemoryEntry { history: Vec::new(), reflection }.pieces();
    }
    question
}

/// The total variation distance, which is the least share of draws in which the two would differ.
pub fn distance(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| (a - b).abs()).sum::<f64>() / 2.0
}

/// For each of `others`, the mean distance of the agent's moves from those that it makes with `note`.
pub async fn changes(
    engine: Engine,
    model: ModelId,
    questions: &[Question],
    note: &str,
    others: &[&str],
) -> Result<Vec<f64>, String> {
    let choices = questions.iter().filter(|it| it.legal.as_ref().is_some_and(|it| it.len() > 1));
    let asked = |note: &str| choices.clone().map(|it| with_note(it.clone(), note)).collect();
    let usual = engine.probabilities(model, asked(note)).await?;
    let mut changes = Vec::new();
    for other in others {
        let changed = engine.probabilities(model, asked(other)).await?;
        let total: f64 = usual.iter().zip(&changed).map(|(a, b)| distance(a, b)).sum();
        changes.push(total / usual.len().max(1) as f64);
    }
    Ok(changes)
}

/// Leaves out each phrase of the note in turn. A phrase is a line or, in a note of one line, a sentence.
pub async fn influences(
    engine: Engine,
    model: ModelId,
    questions: &[Question],
    note: &str,
) -> Result<Vec<Influence>, String> {
    let note = note.trim();
    let parts: Vec<_> =
        note.split_inclusive(if note.contains('\n') { "\n" } else { ". " }).collect();
    let mut found = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        if !["", OPENING.trim(), PLAN_HEADING.trim()].contains(&part.trim()) {
            let rest = (parts[..at].concat() + &parts[at + 1..].concat()).trim().to_owned();
            found.push(Influence { phrase: part.trim().to_owned(), rest, share: 0.0 });
        }
    }
    let others: Vec<_> = found.iter().map(|it| &*it.rest).collect();
    let shares = changes(engine, model, questions, note, &others).await?;
    found.iter_mut().zip(shares).for_each(|(influence, share)| influence.share = share);
    Ok(found)
}
