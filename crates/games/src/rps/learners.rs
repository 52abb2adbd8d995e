//! Opponents that learn during the match, and so punish a pattern in the agent's play.

use mage_core::Rng;

use super::{
    player::{Player, any_throw, largest},
    rules::{Round, Throw},
};

/// Whose throws are meant.
#[derive(Debug, Clone, Copy)]
pub(super) enum Side {
    Agent,
    Opponent,
}

impl Side {
    const BOTH: &[Self] = &[Self::Agent, Self::Opponent];

    fn of(self, round: Round) -> Throw {
        match self {
            Self::Agent => round.agent,
            Self::Opponent => round.opponent,
        }
    }
}

/// What a prediction is conditioned on: these sides' throws in this many of the last rounds.
#[derive(Debug, Clone, Copy)]
pub(super) struct Context(pub &'static [Side], pub usize);

impl Context {
    pub const NONE: Self = Self(&[], 0);
    const MARKOV: [Self; 9] = [
        Self(&[Side::Agent], 1),
        Self(&[Side::Agent], 2),
        Self(&[Side::Agent], 4),
        Self(&[Side::Opponent], 1),
        Self(&[Side::Opponent], 2),
        Self(&[Side::Opponent], 4),
        Self(Side::BOTH, 1),
        Self(Side::BOTH, 2),
        Self(Side::BOTH, 3),
    ];
}

/// Counts one side's throws in each context. The counts of a context fade by `decay` whenever it
/// comes up.
pub(super) struct Predictor {
    target: Side,
    context: Context,
    /// If set, every throw is taken as the steps up from this side's last throw.
    anchor: Option<Side>,
    decay: f64,
    counts: Vec<[f64; 3]>,
}

impl Predictor {
    pub fn new(target: Side, context: Context, anchor: Option<Side>, decay: f64) -> Self {
        let contexts = 3usize.pow((context.0.len() * context.1) as u32);
        Self { target, context, anchor, decay, counts: vec![[0.0; 3]; contexts] }
    }

    /// The index of the context that follows `past`, and the throw that steps are counted from.
    fn locate(&self, past: &[Round]) -> (usize, Throw) {
        let origin = self.anchor.zip(past.last()).map_or(Throw::Rock, |(side, it)| side.of(*it));
        let Context(sides, rounds) = self.context;
        let recent = past.iter().rev().take(rounds);
        let throws = recent.flat_map(|&round| sides.iter().map(move |side| side.of(round)));
        (throws.fold(0, |index, throw| 3 * index + throw.above(origin)), origin)
    }

    /// Counts the last round of `past`, and gives each throw's count in the context that follows.
    fn advance(&mut self, past: &[Round]) -> [f64; 3] {
        if let Some((&last, before)) = past.split_last() {
            let (index, origin) = self.locate(before);
            self.counts[index] = self.counts[index].map(|count| count * self.decay);
            self.counts[index][self.target.of(last).above(origin)] += 1.0;
        }
        let (index, origin) = self.locate(past);
        Throw::ALL.map(|throw| self.counts[index][throw.above(origin)])
    }
}

/// The throw that gains most against throws with these counts.
fn best_response(counts: [f64; 3], rng: &mut Rng) -> Throw {
    let gain = |throw: Throw| counts[throw.up(2) as usize] - counts[throw.up(1) as usize];
    Throw::ALL[largest(&Throw::ALL.map(gain), rng)]
}

/// How a [`Counter`] turns counts into a throw.
#[derive(Debug, Clone, Copy)]
pub(super) enum Response {
    Best,
    BeatCommonest,
    /// Beats the rarest throw, as if it were due.
    BeatRarest,
    /// Makes the rarest throw, which evens out a player's own counts.
    Rarest,
}

/// Responds to the counts of one predictor.
pub(super) struct Counter(pub Predictor, pub Response);

impl Counter {
    /// Draws a player that counts throws, whatever came before them.
    pub fn draw_plain(rng: &mut Rng) -> Self {
        let (target, response) = rng.pick(&[
            (Side::Agent, Response::Best),
            (Side::Agent, Response::BeatCommonest),
            (Side::Agent, Response::BeatRarest),
            (Side::Opponent, Response::Rarest),
        ]);
        let decay = rng.pick(&[1.0, 1.0, 1.0, 0.98, 0.9]);
        Self(Predictor::new(target, Context::NONE, None, decay), response)
    }

    /// Draws a player that counts what the agent throws after the last few rounds.
    pub fn draw_markov(rng: &mut Rng) -> Self {
        let anchor = rng.chance(0.3).then_some(Side::Agent);
        let (context, decay) = (rng.pick(&Context::MARKOV), rng.pick(&[1.0, 1.0, 0.95, 0.8, 0.5]));
        let response = rng.pick(&[Response::Best, Response::BeatCommonest]);
        Self(Predictor::new(Side::Agent, context, anchor, decay), response)
    }
}

impl Player for Counter {
    fn throw(&mut self, past: &[Round], rng: &mut Rng) -> Throw {
        let counts = self.0.advance(past);
        match self.1 {
            Response::Best => best_response(counts, rng),
            Response::BeatCommonest => Throw::ALL[largest(&counts, rng)].up(1),
            Response::BeatRarest => Throw::ALL[largest(&counts.map(|it| -it), rng)].up(1),
            Response::Rarest => Throw::ALL[largest(&counts.map(|it| -it), rng)],
        }
    }
}

/// Runs many predictors, of the agent and of itself as the agent might see it. Each suggests a
/// response, which can also be moved one or two steps up to outguess the agent. The strategist
/// follows whichever of these would have won most lately.
pub(super) struct Strategist {
    predictors: Vec<Predictor>,
    /// Each predictor's suggestion for the last round.
    suggestions: Vec<Throw>,
    /// The fading winnings of each predictor's suggestions, moved up by 0, 1 and 2 steps.
    scores: Vec<[f64; 3]>,
    decay: f64,
}

impl Strategist {
    pub fn draw(rng: &mut Rng) -> Self {
        let (mut predictors, share) = (Vec::new(), rng.pick(&[0.3, 0.6, 1.0]));
        for &target in Side::BOTH {
            for anchor in [None, Some(Side::Agent), Some(Side::Opponent)] {
                let decays = [1.0, 0.95, 0.8];
                predictors
                    .extend(decays.map(|it| Predictor::new(target, Context::NONE, anchor, it)));
            }
            for context in Context::MARKOV {
                predictors.push(Predictor::new(target, context, None, rng.pick(&[1.0, 0.9, 0.4])));
            }
        }
        rng.shuffle(&mut predictors);
        predictors.truncate((share * predictors.len() as f64) as usize);
        let (scores, decay) = (vec![[0.0; 3]; predictors.len()], rng.pick(&[1.0, 0.99, 0.97, 0.9]));
        Self { predictors, suggestions: Vec::new(), scores, decay }
    }
}

impl Player for Strategist {
    fn throw(&mut self, past: &[Round], rng: &mut Rng) -> Throw {
        if let Some(&Round { agent, .. }) = past.last() {
            for (scores, suggested) in self.scores.iter_mut().zip(&self.suggestions) {
                for (steps, score) in scores.iter_mut().enumerate() {
                    let payoff = Round { agent, opponent: suggested.up(steps) }.payoff();
                    *score = *score * self.decay - f64::from(payoff);
                }
            }
        }
        let suggest = |predictor: &mut Predictor| best_response(predictor.advance(past), rng);
        self.suggestions = self.predictors.iter_mut().map(suggest).collect();
        let best = largest(self.scores.as_flattened(), rng);
        match self.scores[best / 3][best % 3] > 0.0 {
            true => self.suggestions[best / 3].up(best % 3),
            false => any_throw(rng),
        }
    }
}
