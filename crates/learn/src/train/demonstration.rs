//! A meta-episode of the generic teacher, as the warm start learns it. Each target is the teacher's
//! exact distribution, and not only the token that it drew, which takes the noise out of a lot.

use mage_core::{
    GenericTeacher, MetaEpisode, Policy, Population, Prompt, Rng, Rules, Seed, Teacher, play_out,
};
use mage_model::{Model, Token};

use super::{
    gradient::Bundle,
    labels::next_tokens,
    warm_start::{self, Example},
};
use crate::{
    Result,
    answer::{Decision, Label, Trace},
    prompt::{EncodedPrompt, max_free_text_tokens},
};

/// A demonstrator never errs, so its transcripts would not show how to go on after a mistake. This
/// share of the moves that are played is therefore random. The target is still the demonstrator's.
const DETOURS: f64 = 0.05;

/// Pieces of text with their weights, and the index of the one that was drawn.
struct Lot {
    options: Vec<(String, f64)>,
    drawn: usize,
}

/// A move, which is one lot, or a note, which is several.
struct Step {
    prompt: Prompt,
    lots: Vec<Lot>,
    is_note: bool,
}

pub(super) struct Demonstration {
    pub meta: MetaEpisode,
    steps: Vec<Step>,
    typed: Vec<Example>,
}

struct Recorder {
    teacher: GenericTeacher,
    rng: Rng,
    detours: f64,
    steps: Vec<Step>,
    typed: Vec<Example>,
}

impl Policy for Recorder {
    fn choose(&mut self, meta: &MetaEpisode, legal: &[String]) -> usize {
        let candidates = self.teacher.candidates(meta, legal);
        let drawn = self.rng.below(candidates.len());
        let options = candidates.iter().map(|&action| (legal[action].clone(), 1.0)).collect();
        let lots = vec![Lot { options, drawn }];
        self.steps.push(Step { prompt: meta.prompt(), lots, is_note: false });
        if self.rng.chance(self.detours) { self.rng.below(legal.len()) } else { candidates[drawn] }
    }

    fn reflect(&mut self, meta: &MetaEpisode) -> String {
        let mut lots = Vec::new();
        let note = self.teacher.write(meta, |pieces, drawn| {
            let options = pieces.iter().map(|piece| (piece.text.clone(), piece.weight)).collect();
            lots.push(Lot { options, drawn });
        });
        self.steps.push(Step { prompt: meta.prompt(), lots, is_note: true });
        note
    }

    fn type_in(&mut self, meta: &MetaEpisode) -> Option<String> {
        let text = self.teacher.type_in(meta)?;
        self.typed.push(Example::of_text(meta.prompt(), &text));
        Some(text)
    }
}

impl Demonstration {
    /// `teacher` is the generic one, with or without the game's demonstrator.
    pub fn play(
        population: &dyn Population,
        rules: Rules,
        seed: Seed,
        teacher: Teacher,
    ) -> Result<Self> {
        let (mut meta, rng) = warm_start::start(population, rules, seed);
        let (teacher, detours) = match teacher {
            Teacher::Demonstrator => (GenericTeacher::with_demonstrator(rng), DETOURS),
            _ => (GenericTeacher::new(rng), 0.0),
        };
        let (rng, steps, typed) = (seed.named("moves").rng(), Vec::new(), Vec::new());
        let mut recorder = Recorder { teacher, rng, detours, steps, typed };
        play_out(&mut meta, &mut recorder)?;
        Ok(Self { meta, steps: recorder.steps, typed: recorder.typed })
    }

    /// The pieces of its notes, and the others that could have stood in their places.
    pub fn note_pieces(&self) -> impl Iterator<Item = &str> {
        let lots = self.steps.iter().filter(|step| step.is_note).flat_map(|step| &step.lots);
        lots.flat_map(|lot| &lot.options).map(|(text, _)| text.as_str())
    }

    /// The loss on the game's own replies has the weight `prediction`, and all else has 1.
    pub fn traces(&self, model: &Model, prediction: f64) -> Result<Bundle> {
        let steps = self.steps.iter().map(|step| step.trace(model));
        let traces = steps.chain(self.typed.iter().map(|example| example.trace(model)));
        let mut bundle = traces.map(|trace| Ok((trace?, 1.0))).collect::<Result<Bundle>>()?;
        bundle.extend(predictions(model, &self.meta, prediction)?);
        Ok(bundle)
    }
}

impl Step {
    fn trace(&self, model: &Model) -> Result<Trace> {
        let mut answer: Vec<(Token, Vec<(Token, f64)>)> = Vec::new();
        for Lot { options, drawn } in &self.lots {
            let encode =
                |(text, weight): &(String, f64)| Ok((model.tokenizer.encode([text])?, *weight));
            let options = options.iter().map(encode).collect::<Result<Vec<_>>>()?;
            let tokens = &options[*drawn].0;
            answer.extend(
                (0..tokens.len()).map(|at| (tokens[at], next_tokens(&options, &tokens[..at]))),
            );
        }
        let config = model.decoder.config();
        let mut room = answer.len();
        if self.is_note {
            room = max_free_text_tokens(&model.tokenizer, config.max_position_embeddings);
            answer.push((config.eos_token_id, vec![(config.eos_token_id, 1.0)]));
            answer.truncate(room);
        }
        let mut trace = Trace {
            tokens: EncodedPrompt::plain(model, &self.prompt, room)?.tokens,
            decisions: Vec::new(),
        };
        for (token, target) in answer {
            trace.decisions.push(supervised(trace.tokens.len() - 1, token, target));
            trace.tokens.push(token);
        }
        Ok(trace)
    }
}

fn supervised(after: usize, token: Token, target: Vec<(Token, f64)>) -> Decision {
    Decision { label: Some(Label::Target(target)), ..Decision::free(after, token, 1.0) }
}

/// For each episode, a trace that predicts all of the text that the agent did not write, as pretraining
/// would. It teaches the model to read its opponent, or its world, from the notes.
pub(super) fn predictions(model: &Model, meta: &MetaEpisode, weight: f64) -> Result<Bundle> {
    let mut bundle = Bundle::new();
    let episodes = meta.environments().iter().zip(meta.move_contexts()).enumerate();
    for (episode, (environment, moves)) in episodes.filter(|_| weight > 0.0) {
        let memory = meta.memory().iter().take(episode).map(|entry| entry.pieces()).collect();
        let prompt = Prompt { memory, episode: environment.text().to_vec() };
        let (tokens, mut decisions) = (EncodedPrompt::plain(model, &prompt, 0)?.tokens, Vec::new());
        let mut end = tokens.len();
        for (index, piece) in prompt.episode.iter().enumerate().rev() {
            let start = end - model.tokenizer.encode([piece])?.len();
            if moves.iter().all(|made| made.start != index) {
                let predict = |at: usize| supervised(at - 1, tokens[at], vec![(tokens[at], 1.0)]);
                decisions.extend((start..end).rev().map(predict));
            }
            end = start;
        }
        decisions.reverse();
        bundle.push((Trace { tokens, decisions }, weight));
    }
    Ok(bundle)
}
