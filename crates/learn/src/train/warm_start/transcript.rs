//! Supervised examples, and the transcripts in which a game's own tutor provides them.

use mage_core::{
    MetaEpisode, Policy, Population, Prompt, Protocol, Rng, Rules, Seats, Seed, Split, Tutor,
    play_out,
};
use mage_model::{Model, Token};

use crate::{
    Result,
    prompt::{EncodedPrompt, max_free_text_tokens},
    trace::{Decision, Trace},
};

/// The share of transcripts with fewer hands per episode than the rules have, so that the model can
/// also describe a short episode.
const SHORTENED_SHARE: f64 = 0.15;

/// Under `retry`, the share of transcripts that go on after a win, so that the model can also
/// describe a win.
const PLAYED_ON_SHARE: f64 = 0.05;

/// A prompt that a tutor or a distilled model was shown, and its answer.
pub(super) struct Example {
    prompt: Prompt,
    answer: String,
    /// Further samples of the same move.
    redraws: Vec<String>,
    /// Whether the answer is a note or a typed move, which the model has to end itself.
    is_free_text: bool,
}

impl Example {
    /// The first of `actions` is the move that was made.
    pub fn of_move(prompt: Prompt, legal: &[String], actions: impl Iterator<Item = usize>) -> Self {
        let mut redraws: Vec<_> = actions.map(|action| legal[action].clone()).collect();
        Self { prompt, answer: redraws.swap_remove(0), redraws, is_free_text: false }
    }

    pub fn of_text(prompt: Prompt, text: &str) -> Self {
        Self { prompt, answer: format!(" {text}"), redraws: Vec::new(), is_free_text: true }
    }

    pub fn pieces(&self) -> impl Iterator<Item = &str> {
        self.prompt.pieces().chain([self.answer.as_str()])
    }

    pub fn trace(&self, model: &Model) -> Result<Trace> {
        let mut answer: Vec<Token> = model.tokenizer.encode([&self.answer])?;
        let context = model.decoder.config().max_position_embeddings;
        let max_tokens = max_free_text_tokens(&model.tokenizer, context);
        if self.is_free_text {
            answer.push(model.decoder.config().eos_token_id);
            // A teacher may write more than the student is allowed to.
            answer.truncate(max_tokens);
        }
        let reserved = answer.len().max(if self.is_free_text { max_tokens } else { 0 });
        let mut tokens = EncodedPrompt::plain(model, &self.prompt, reserved)?.tokens;
        let redraws = self.redraws.iter().map(|text| model.tokenizer.encode([text]));
        let redraws = redraws.collect::<mage_model::Result<Vec<_>>>()?;
        let decision = |(at, &token): (usize, &Token)| {
            let next =
                redraws.iter().filter_map(|other| other.strip_prefix(&answer[..at])?.first());
            let decision = Decision::unrestricted(tokens.len() - 1 + at, token, 1.0);
            Decision { redraws: next.copied().collect(), ..decision }
        };
        let decisions = answer.iter().enumerate().map(decision).collect();
        tokens.extend(answer);
        Ok(Trace { tokens, decisions })
    }
}

/// Plays as the tutor, and records each answer as an example.
struct Recorder {
    tutor: Tutor,
    draws: usize,
    examples: Vec<Example>,
}

impl Recorder {
    fn record_text(&mut self, meta: &MetaEpisode, text: String) -> String {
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
        self.record_text(meta, text)
    }

    fn type_in(&mut self, meta: &MetaEpisode) -> Option<String> {
        self.tutor.type_in(meta).map(|text| self.record_text(meta, text))
    }
}

/// The examples of one meta-episode that the game's tutor plays. Each move is sampled `draws`
/// times.
pub(super) fn tutor_transcript(
    population: &dyn Population,
    rules: Rules,
    seed: Seed,
    draws: usize,
) -> Result<Vec<Example>> {
    let (mut meta, rng) = start_transcript(population, rules, seed);
    let mut recorder = Recorder { tutor: Tutor(rng), draws, examples: Vec::new() };
    play_out(&mut meta, &mut recorder)?;
    Ok(recorder.examples)
}

/// A meta-episode of the warm start, before its first move, and the RNG of its teacher.
pub(super) fn start_transcript(
    population: &dyn Population,
    mut rules: Rules,
    seed: Seed,
) -> (MetaEpisode, Rng) {
    let mut rng = seed.named("tutor").rng();
    if rng.chance(SHORTENED_SHARE) {
        rules.hands = 1 + rng.below(rules.hands);
    }
    if rules.protocol == Protocol::Retry && seed.named("protocol").rng().chance(PLAYED_ON_SHARE) {
        (rules.protocol, rules.hands) = (Protocol::Fresh, 1);
    }
    let task = population.draw(seed.named("task"), Split::Train);
    (MetaEpisode::new(task, rules, rng.pick(Seats::Both.each()), seed), rng)
}
