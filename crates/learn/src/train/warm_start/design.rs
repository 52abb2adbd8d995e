//! Makes a new pocket model's tokenizer and context length from a sample of its teacher's
//! transcripts.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use mage_core::{InputError, Prompt, Seed, Teacher, note};
use mage_model::{Config, Tokenizer};

use super::{
    demonstration::Demonstration,
    distillation::DistillationData,
    transcript::{Example, tutor_transcript},
    vocabulary::Corpus,
};
use crate::{
    Result,
    error::check_for_fault,
    prompt::max_free_text_tokens,
    train::{
        recipe::{MIN_CONTEXT, ModelSettings, Recipe},
        task_set::TaskSet,
    },
};

/// The tokenizer is trained on this many transcripts of each game.
const TOKENIZER_TRANSCRIPTS: usize = 600;

/// The tokens that every pocket model has: one for each byte, and the end of a text.
const BASIC_TOKENS: usize = 257;

/// Makes a tokenizer for the games' text, and sizes a decoder to it.
pub(in crate::train) fn design_pocket_model(
    tasks: &TaskSet,
    recipe: &Recipe,
) -> Result<(Config, Tokenizer)> {
    if recipe.warm_start.teacher() != Teacher::Tutor {
        return design_for_generic_notes(tasks, recipe);
    }
    let lists: Vec<_> = tasks.all_games.iter().map(|game| game.phrases()).collect();
    let tokenizer = match lists.iter().any(Vec::is_empty) || free_form_distillation(tasks).is_some()
    {
        true => train_tokenizer(tasks, recipe)?,
        false => Tokenizer::of_phrases(&[lists.concat(), vec![Prompt::CUE.into()]].concat())?,
    };
    let context = Some(recipe.model.context).filter(|&tokens| tokens > 0);
    let context = context.unwrap_or(2 * MIN_CONTEXT);
    Ok((recipe.model.config(tokenizer.size(), context), tokenizer))
}

fn design_for_generic_notes(tasks: &TaskSet, recipe: &Recipe) -> Result<(Config, Tokenizer)> {
    let (teacher, mut sample) = (recipe.warm_start.teacher(), Vec::new());
    for (game, population) in tasks.all_games.iter().zip(tasks.all_populations()) {
        for index in 0..TOKENIZER_TRANSCRIPTS {
            let seed = Seed(recipe.seed).named("tokenizer").nth(index);
            let shown = Demonstration::play(population, recipe.rules, seed, teacher)?;
            check_for_fault(tasks.game)?;
            if teacher == Teacher::Demonstrator && shown.meta.environment().demonstrator().is_none()
            {
                let name = game.name();
                let cause =
                    format!("{name} has no demonstrator; set warm_start.teacher to generic");
                return Err(InputError(cause).into());
            }
            sample.push(shown);
        }
    }

    let listed = tasks.all_games.iter().flat_map(|game| game.phrases());
    let mut corpus = Corpus::new(listed.chain(note::fixed_phrases()).chain([Prompt::CUE.into()]));
    count_pieces(&sample).into_iter().for_each(|(piece, count)| corpus.add(piece, count));
    tasks
        .distillation
        .iter()
        .flat_map(DistillationData::non_generic_notes)
        .for_each(|it| corpus.add(&it, 1));
    let tokenizer = Tokenizer::of_phrases(&corpus.phrases(recipe.model.vocabulary - BASIC_TOKENS))?;
    let context = context_for(&sample, &tokenizer, recipe.model.context)?;
    Ok((recipe.model.config(tokenizer.size(), context), tokenizer))
}

/// The distillation data, if its teacher writes notes in its own words and not in the game's
/// grammar.
fn free_form_distillation(tasks: &TaskSet) -> Option<&DistillationData> {
    tasks.distillation.as_ref().filter(|data| !data.keeps_to_the_grammar())
}

/// Trains byte-level BPE, for text that has no complete list of phrases.
fn train_tokenizer(tasks: &TaskSet, recipe: &Recipe) -> Result<Tokenizer> {
    let mut texts = BTreeSet::new();
    if let Some(data) = free_form_distillation(tasks) {
        for trial in 0..data.count().min(TOKENIZER_TRANSCRIPTS) {
            let examples = data.examples(trial, 1, &mut Seed(0).rng())?;
            texts.extend(examples.iter().flat_map(Example::pieces).map(str::to_owned));
        }
    }
    for population in tasks.all_populations() {
        for index in 0..TOKENIZER_TRANSCRIPTS {
            let seed = Seed(recipe.seed).named("tokenizer").nth(index);
            let examples = tutor_transcript(population, recipe.rules, seed, 1)?;
            texts.extend(examples.iter().flat_map(Example::pieces).map(str::to_owned));
        }
    }
    check_for_fault(tasks.game)?;
    let texts: Vec<String> = texts.into_iter().collect();
    let patterns: Vec<_> = tasks.all_games.iter().map(|game| game.phrase_pattern()).collect();
    Ok(Tokenizer::train(&texts, &patterns.join("|"), recipe.model.vocabulary)?)
}

/// Counts the pieces of text that a model will read or write. A quote that repeats the episode word
/// for word is left out, so that it is spelled with the episode's own tokens.
fn count_pieces(sample: &[Demonstration]) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for shown in sample {
        let (records, environments) = (shown.meta.records(), shown.meta.environments());
        let read = environments.iter().flat_map(|environment| environment.text());
        let legal = records.iter().flat_map(|record| &record.moves).flat_map(|made| &made.legal);
        let all: String = read.clone().map(String::as_str).collect();
        // Notes repeat their pieces, and each search reads the whole meta-episode.
        let mut is_quote = HashMap::new();
        let noted = shown
            .note_pieces()
            .filter(|&piece| !*is_quote.entry(piece).or_insert_with(|| all.contains(piece)));
        let pieces = read.chain(legal).map(String::as_str).chain(noted);
        pieces.for_each(|piece| *counts.entry(piece).or_default() += 1);
    }
    counts
}

/// The context that the recipe asks for, if the sample fits in it. If it asks for 0, the context
/// has room for twice the longest meta-episode of the sample, since a trained agent may play for
/// longer.
fn context_for(sample: &[Demonstration], tokenizer: &Tokenizer, asked: usize) -> Result<usize> {
    let (mut episode, mut note, mut memory) = (0, 0, 0);
    for Demonstration { meta, .. } in sample {
        for environment in meta.environments() {
            episode = episode.max(tokenizer.encode(environment.text())?.len() + 2);
        }
        for written in meta.records().iter().flat_map(|record| &record.reflection) {
            note = note.max(tokenizer.encode([format!(" {}", written.text)])?.len() + 1);
        }
        memory = memory.max(tokenizer.encode(meta.prompt().memory.concat())?.len());
    }
    let ample = (2 * (memory + episode + note)).max(6 * note).next_multiple_of(64);
    let ample = ample.clamp(MIN_CONTEXT, ModelSettings::MAX_CONTEXT);
    let context = if asked == 0 { ample } else { asked };
    let room = max_free_text_tokens(tokenizer, context);
    if note <= room && episode + room <= context {
        return Ok(context);
    }
    let advice = match asked {
        0 => "shorten the game's text, or train a pretrained model".to_owned(),
        _ => format!("set it to 0, which gives {ample}"),
    };
    Err(InputError(format!(
        "model.context of {context} tokens is too small for episodes of up to {episode} tokens and \
         notes of up to {note}; {advice}"
    ))
    .into())
}
