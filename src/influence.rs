//! Measures what a note does, by asking the model the same questions with and without it.

use mage_core::{
    MemoryEntry, MetaEpisode, MoveContext, MoveRecord, Question, Seed,
    note::{Fallback, Note, OPENING, PLAN_HEADING},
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

/// The note without each of its phrases in turn, not yet measured. A phrase is a line or, in a note of
/// one line, a sentence.
fn omissions(note: &str) -> Vec<Influence> {
    let parts: Vec<_> =
        note.split_inclusive(if note.contains('\n') { "\n" } else { ". " }).collect();
    let plan = Note::parse(note).map(|note| note.plan);
    let plan_start = parts.len() - plan.as_ref().map_or(0, |plan| plan.rules.len() + 1);
    let without = |at: usize| match plan.clone().zip(at.checked_sub(plan_start)) {
        // A plan stays well formed, or the model would be reacting to its grammar and not to its sense.
        Some((mut plan, rule)) => {
            match rule < plan.rules.len() {
                true => drop(plan.rules.remove(rule)),
                false => plan.fallback = Fallback::Decide,
            }
            Note::with_plan(note, &plan)
        }
        None => (parts[..at].concat() + &parts[at + 1..].concat()).trim().to_owned(),
    };
    let omission =
        |at: usize| Influence { phrase: parts[at].trim().into(), rest: without(at), share: 0.0 };
    let is_phrase = |it: &Influence| {
        it.rest != note && !["", OPENING.trim(), PLAN_HEADING.trim()].contains(&&*it.phrase)
    };
    (0..parts.len()).map(omission).filter(is_phrase).collect()
}

/// Leaves out each phrase of the note in turn, and measures the change.
pub async fn influences(
    engine: Engine,
    model: ModelId,
    questions: &[Question],
    note: &str,
) -> Result<Vec<Influence>, String> {
    let mut found = omissions(note.trim());
    let others: Vec<_> = found.iter().map(|it| &*it.rest).collect();
    let shares = changes(engine, model, questions, note, &others).await?;
    found.iter_mut().zip(shares).for_each(|(influence, share)| influence.share = share);
    Ok(found)
}
