//! The phrases that a pocket model knows in a note, and which may follow which. They are collected
//! from a sample of its teacher's notes, since those are all that it was taught.

use std::collections::BTreeSet;

use mage_core::{
    Game, GenericTeacher, MetaEpisode, NotePhrase, Opponent, Rules, Seats, Seed, SegmentedNote,
    Split, Tutor, play_out,
};
use mage_model::{Token, Tokenizer};

use crate::{PromptFormat, Result, writes_generic_notes};

/// The sample has this many meta-episodes against each of the game's first two opponents.
const SAMPLE_SIZE: usize = 150;

/// The phrases of a pocket model's notes, each of which is one token. A chat model has none.
pub struct NoteVocabulary {
    tokenizer: Tokenizer,
    known: BTreeSet<Token>,
    /// The tokens that occur next to each other. A note begins and ends with [`Tokenizer::END`].
    pairs: BTreeSet<[Token; 2]>,
}

impl NoteVocabulary {
    /// Collects the phrases of the model with this tokenizer, by letting its teacher play `game`.
    pub fn new(game: &dyn Game, tokenizer: &Tokenizer) -> Result<Self> {
        let mut vocabulary =
            Self { tokenizer: tokenizer.clone(), known: BTreeSet::new(), pairs: BTreeSet::new() };
        if PromptFormat::of(tokenizer).is_chat() {
            return Ok(vocabulary);
        }
        let is_generic = writes_generic_notes(tokenizer);
        for info in game.opponents().iter().take(2) {
            let population = game.population(&[(Opponent::Named(info.name.into()), 1.0)])?;
            for (index, seed) in
                (0..SAMPLE_SIZE).map(|index| (index, Seed(0).named(info.name).nth(index)))
            {
                let rules = Rules { hands: 1 + index % 8, ..Rules::default() };
                let mut meta = MetaEpisode::new(
                    population.draw(seed, Split::Train),
                    rules,
                    Seats::Both.nth(index),
                    seed,
                );
                match is_generic {
                    true => play_out(&mut meta, &mut GenericTeacher::new(seed.rng()))?,
                    false => play_out(&mut meta, &mut Tutor(seed.rng()))?,
                }
                for note in meta.records().iter().flat_map(|record| &record.reflection) {
                    let tokens = vocabulary.delimited(&note.text)?;
                    vocabulary.known.extend(&tokens[1..tokens.len() - 1]);
                    vocabulary.pairs.extend(tokens.windows(2).map(|pair| [pair[0], pair[1]]));
                }
            }
        }
        // A world lists its phrases, some of which are too rare for any sample.
        for phrase in game.phrases() {
            vocabulary.known.extend(
                <[Token; 1]>::try_from(tokenizer.encode([phrase])?).ok().into_iter().flatten(),
            );
        }
        Ok(vocabulary)
    }

    /// The tokens of a note, with [`Tokenizer::END`] before and after them.
    fn delimited(&self, note: &str) -> Result<Vec<Token>> {
        Ok([
            &[Tokenizer::END],
            &self.tokenizer.encode([format!(" {note}")])?[..],
            &[Tokenizer::END],
        ]
        .concat())
    }

    /// Splits a note into phrases, each with the others that could stand in its place. A run of
    /// unknown tokens counts as one phrase.
    pub fn read(&self, note: &str) -> Result<SegmentedNote> {
        let spell = |token: &Token| self.tokenizer.decode(&[*token]);
        let in_notes: BTreeSet<_> =
            self.pairs.iter().map(|pair| pair[0]).filter(|it| *it != Tokenizer::END).collect();
        let mut known = in_notes.iter().map(spell).collect::<mage_model::Result<Vec<_>>>()?;
        known.sort_by_key(|phrase| phrase.trim().to_lowercase());
        let (mut phrases, note) = (Vec::new(), note.trim());
        if known.is_empty() || note.is_empty() {
            return Ok(SegmentedNote { phrases, known });
        }
        let tokens = self.delimited(note)?;
        let places: Vec<_> = tokens.windows(3).collect();
        let is_known = |place: &&[Token]| self.known.contains(&place[1]);
        for run in places.chunk_by(|a, b| !is_known(a) && !is_known(b)) {
            let [before, own, after] = [0, 1, 2].map(|at| run[0][at]);
            let fits = |it: &&Token| {
                **it == own
                    || self.pairs.contains(&[before, **it]) && self.pairs.contains(&[**it, after])
            };
            let others = self.known.iter().filter(fits).filter(|_| is_known(&run[0])).map(spell);
            phrases.push(NotePhrase {
                text: self
                    .tokenizer
                    .decode(&run.iter().map(|place| place[1]).collect::<Vec<_>>())?,
                is_known: is_known(&run[0]),
                others: others.collect::<mage_model::Result<_>>()?,
            });
        }
        Ok(SegmentedNote { phrases, known })
    }
}
