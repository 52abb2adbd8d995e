//! A meta-episode of the generic teacher, as the warm start learns it. Each target is the teacher's
//! exact distribution, and not only the token that it drew, so a random choice adds no noise to the
//! loss.

use mage_core::{
    GenericTeacher, MemoryEntry, MetaEpisode, Policy, Population, Prompt, Rng, Rules, Seed,
    Teacher, play_out,
};
use mage_model::{Model, Token};

use super::transcript::{Example, start_transcript};
use crate::{
    Result,
    prompt::{EncodedPrompt, max_free_text_tokens},
    trace::{Decision, Trace},
    train::{
        batch::GroupBatch,
        recipe::WarmStartSettings,
        targets::{next_tokens, prediction_traces, supervised_decision},
    },
};

/// A demonstrator never errs, so its transcripts would not show how to go on after a mistake. This
/// share of the moves that are played is therefore random. The target is still the demonstrator's.
const DETOUR_SHARE: f64 = 0.05;

/// A random choice of the teacher: pieces of text with their weights, and the index of the one
/// drawn.
struct Choice {
    options: Vec<(String, f64)>,
    drawn: usize,
}

/// A prompt without the text of its memory. A copy of that text for every step would grow with the
/// square of the number of episodes.
struct PromptOutline {
    /// The prompt reads this many of the meta-episode's first memory entries.
    entries: usize,
    episode: Vec<String>,
}

impl PromptOutline {
    fn of(meta: &MetaEpisode, is_note: bool) -> Self {
        let mut episode = meta.environment().text().to_vec();
        episode.extend(is_note.then(|| Prompt::CUE.to_owned()));
        Self { entries: meta.memory().len(), episode }
    }

    /// Turns `prompt`, which is an earlier prompt of `meta`, into this one.
    fn fill(&self, prompt: &mut Prompt, meta: &MetaEpisode) {
        let newer = &meta.memory()[prompt.memory.len()..self.entries];
        prompt.memory.extend(newer.iter().map(MemoryEntry::pieces));
        prompt.episode.clone_from(&self.episode);
    }
}

/// A move, which is one choice, or a note, which is several.
struct Step {
    prompt: PromptOutline,
    choices: Vec<Choice>,
    /// The legal moves that the teacher would not make.
    rejected: Vec<String>,
    is_note: bool,
}

/// A meta-episode that the generic teacher has played, with every choice that it faced.
pub(super) struct Demonstration {
    pub meta: MetaEpisode,
    steps: Vec<Step>,
    typed: Vec<(PromptOutline, String)>,
}

/// Plays as the generic teacher, and records each of its choices.
struct Recorder {
    teacher: GenericTeacher,
    rng: Rng,
    detour_share: f64,
    steps: Vec<Step>,
    typed: Vec<(PromptOutline, String)>,
}

impl Policy for Recorder {
    fn choose(&mut self, meta: &MetaEpisode, legal: &[String]) -> usize {
        let candidates = self.teacher.candidates(meta, legal);
        let drawn = self.rng.below(candidates.len());
        let options = candidates.iter().map(|&action| (legal[action].clone(), 1.0)).collect();
        let choices = vec![Choice { options, drawn }];
        let rejected = (0..legal.len()).filter(|action| !candidates.contains(action));
        let rejected = rejected.map(|action| legal[action].clone()).collect();
        self.steps.push(Step {
            prompt: PromptOutline::of(meta, false),
            choices,
            rejected,
            is_note: false,
        });
        if self.rng.chance(self.detour_share) {
            self.rng.below(legal.len())
        } else {
            candidates[drawn]
        }
    }

    fn reflect(&mut self, meta: &MetaEpisode) -> String {
        let mut choices = Vec::new();
        let note = self.teacher.write(meta, |pieces, drawn| {
            let options = pieces.iter().map(|piece| (piece.text.clone(), piece.weight)).collect();
            choices.push(Choice { options, drawn });
        });
        self.steps.push(Step {
            prompt: PromptOutline::of(meta, true),
            choices,
            rejected: vec![],
            is_note: true,
        });
        note
    }

    fn type_in(&mut self, meta: &MetaEpisode) -> Option<String> {
        let text = self.teacher.type_in(meta)?;
        self.typed.push((PromptOutline::of(meta, false), text.clone()));
        Some(text)
    }
}

impl Demonstration {
    /// Plays a meta-episode. `teacher` says whether the game's demonstrator picks the moves.
    pub fn play(
        population: &dyn Population,
        rules: Rules,
        seed: Seed,
        teacher: Teacher,
    ) -> Result<Self> {
        let (mut meta, rng) = start_transcript(population, rules, seed);
        let (teacher, detour_share) = match teacher {
            Teacher::Demonstrator => (GenericTeacher::with_demonstrator(rng), DETOUR_SHARE),
            _ => (GenericTeacher::new(rng), 0.0),
        };
        let (rng, steps, typed) = (seed.named("moves").rng(), Vec::new(), Vec::new());
        let mut recorder = Recorder { teacher, rng, detour_share, steps, typed };
        play_out(&mut meta, &mut recorder)?;
        Ok(Self { meta, steps: recorder.steps, typed: recorder.typed })
    }

    /// The pieces of its notes, and the others that could have stood in their places.
    pub fn note_pieces(&self) -> impl Iterator<Item = &str> {
        let choices = self.steps.iter().filter(|step| step.is_note).flat_map(|step| &step.choices);
        choices.flat_map(|choice| &choice.options).map(|(text, _)| text.as_str())
    }

    /// The traces to train on. Those that predict the game's replies have the settings' weight,
    /// and the others have 1.
    pub fn traces(&self, model: &Model, settings: &WarmStartSettings) -> Result<GroupBatch> {
        let (prediction, legal_only) =
            (settings.prediction.unwrap_or(0.0), settings.legal_only == Some(true));
        let empty = Prompt { memory: Vec::new(), episode: Vec::new() };
        let (mut batch, mut prompt) = (GroupBatch::new(), empty.clone());
        for step in &self.steps {
            step.prompt.fill(&mut prompt, &self.meta);
            batch.push((step.trace(model, &prompt, legal_only && !step.is_note)?, 1.0));
        }
        for (outline, text) in &self.typed {
            let mut prompt = empty.clone();
            outline.fill(&mut prompt, &self.meta);
            batch.push((Example::of_text(prompt, text).trace(model)?, 1.0));
        }
        batch.extend(prediction_traces(model, &self.meta, prediction)?);
        Ok(batch)
    }
}

impl Step {
    fn trace(&self, model: &Model, prompt: &Prompt, legal_only: bool) -> Result<Trace> {
        let mut answer: Vec<(Token, Vec<(Token, f64)>)> = Vec::new();
        for Choice { options, drawn } in &self.choices {
            let encode =
                |(text, weight): &(String, f64)| Ok((model.tokenizer.encode([text])?, *weight));
            let mut options = options.iter().map(encode).collect::<Result<Vec<_>>>()?;
            for text in self.rejected.iter().filter(|_| legal_only) {
                options.push((model.tokenizer.encode([text])?, 0.0));
            }
            let tokens = &options[*drawn].0;
            answer.extend(
                (0..tokens.len()).map(|at| (tokens[at], next_tokens(&options, &tokens[..at]))),
            );
        }
        let config = model.decoder.config();
        let mut reserved = answer.len();
        if self.is_note {
            reserved = max_free_text_tokens(&model.tokenizer, config.max_position_embeddings);
            answer.push((config.eos_token_id, vec![(config.eos_token_id, 1.0)]));
            answer.truncate(reserved);
        }
        let mut trace = Trace {
            tokens: EncodedPrompt::plain(model, prompt, reserved)?.tokens,
            decisions: Vec::new(),
        };
        for (token, target) in answer {
            let options = legal_only.then(|| target.iter().map(|&(token, _)| token).collect());
            let decision = supervised_decision(trace.tokens.len() - 1, token, target);
            trace.decisions.push(Decision { options, ..decision });
            trace.tokens.push(token);
        }
        Ok(trace)
    }
}
