//! The meta-episodes of a warm start, and the transcripts of a game's own tutor.

use mage_core::{
    MetaEpisode, Policy, Population, Prompt, Protocol, Rng, Rules, Seats, Seed, Split, Tutor,
    play_out,
};
use mage_model::{Model, Token};

use crate::{
    Result,
    answer::{Decision, Trace},
    prompt::{EncodedPrompt, max_free_text_tokens},
};

/// The share of transcripts with fewer hands an episode than the rules have, so that the model can
/// also describe a short episode.
const SHORTENED: f64 = 0.15;

/// Under `retry`, the share that go on after a win, so that the model can also describe one.
const PLAYED_ON: f64 = 0.05;

/// What the tutor, or a teacher, was shown, and what it said.
pub(super) struct Example {
    prompt: Prompt,
    answer: String,
    /// Further draws of the same move.
    redraws: Vec<String>,
    /// A reflection or a typed move, which the model has to end itself.
    is_free: bool,
}

impl Example {
    /// The first of `actions` is the move that was made.
    pub fn of_move(prompt: Prompt, legal: &[String], actions: impl Iterator<Item = usize>) -> Self {
        let mut redraws: Vec<_> = actions.map(|action| legal[action].clone()).collect();
        Self { prompt, answer: redraws.swap_remove(0), redraws, is_free: false }
    }

    pub fn of_text(prompt: Prompt, text: &str) -> Self {
        Self { prompt, answer: format!(" {text}"), redraws: Vec::new(), is_free: true }
    }

    pub fn pieces(&self) -> impl Iterator<Item = &str> {
        self.prompt.pieces().chain([self.answer.as_str()])
    }

    pub fn trace(&self, model: &Model) -> Result<Trace> {
        let mut answer: Vec<Token> = model.tokenizer.encode([&self.answer])?;
        let context = model.decoder.config().max_position_embeddings;
        let most_tokens = max_free_text_tokens(&model.tokenizer, context);
        if self.is_free {
            answer.push(model.decoder.config().eos_token_id);
            // A teacher may say more than the student is ever let to.
            answer.truncate(most_tokens);
        }
        let room = answer.len().max(if self.is_free { most_tokens } else { 0 });
        let mut tokens = EncodedPrompt::plain(model, &self.prompt, room)?.tokens;
        let redraws = self.redraws.iter().map(|text| model.tokenizer.encode([text]));
        let redraws = redraws.collect::<mage_model::Result<Vec<_>>>()?;
        let decision = |(at, &token): (usize, &Token)| {
            let next =
                redraws.iter().filter_map(|other| other.strip_prefix(&answer[..at])?.first());
            let decision = Decision::free(tokens.len() - 1 + at, token, 1.0);
            Decision { redraws: next.copied().collect(), ..decision }
        };
        let decisions = answer.iter().enumerate().map(decision).collect();
        tokens.extend(answer);
        Ok(Trace { tokens, decisions })
    }
}

struct Recorder {
    tutor: Tutor,
    draws: usize,
    examples: Vec<Example>,
}

impl Recorder {
    fn note(&mut self, meta: &MetaEpisode, text: String) -> String {
        self.examples.push(Example::of_text(meta.prompt(), &text));
        text
    }
}

impl Policy for Recorder {
    fn choose(&mut self, meta: &MetaEpisode, legal: &[String]) -> usize {
        let actions = self.tutor.choose_many(meta, self.draws);
        self.examples.push(Example::of_move(meta.prompt(), legal, actions.iter().copied()));
        actions[0]
    }

    fn reflect(&mut self, meta: &MetaEpisode) -> String {
        let text = self.tutor.reflect(meta);
        self.note(meta, text)
    }

    fn type_in(&mut self, meta: &MetaEpisode) -> Option<String> {
        self.tutor.type_in(meta).map(|text| self.note(meta, text))
    }
}

pub(super) fn transcript(
    population: &dyn Population,
    rules: Rules,
    seed: Seed,
) -> Result<Vec<Example>> {
    record(population, rules, seed, 1)
}

pub(super) fn record(
    population: &dyn Population,
    rules: Rules,
    seed: Seed,
    draws: usize,
) -> Result<Vec<Example>> {
    let (mut meta, rng) = start(population, rules, seed);
    let mut recorder = Recorder { tutor: Tutor(rng), draws, examples: Vec::new() };
    play_out(&mut meta, &mut recorder)?;
    Ok(recorder.examples)
}

/// A meta-episode of the warm start, and the dice of its teacher.
pub(super) fn start(
    population: &dyn Population,
    mut rules: Rules,
    seed: Seed,
) -> (MetaEpisode, Rng) {
    let mut rng = seed.named("tutor").rng();
    if rng.chance(SHORTENED) {
        rules.hands = 1 + rng.below(rules.hands);
    }
    if rules.protocol == Protocol::Retry && seed.named("protocol").rng().chance(PLAYED_ON) {
        (rules.protocol, rules.hands) = (Protocol::Fresh, 1);
    }
    let task = population.draw(seed.named("task"), Split::Train);
    (MetaEpisode::new(task, rules, rng.pick(Seats::Both.each()), seed), rng)
}
