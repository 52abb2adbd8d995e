//! The loss of one sampled token, and its gradient in the logits.
//!
//! Both are worked out on the host. The logits have to come there anyway, the set of legal tokens
//! differs from row to row, and the gradients have closed forms.

use std::borrow::Cow;

use mage_core::metrics::Moments;
use mage_model::{Token, sampling::softmax};

use super::recipe::MageSettings;
use crate::answer::{Decision, Label};

/// A token of a reflection strays by as much as the base model's log-probability is below this: 2%.
const PLAUSIBLE: f64 = -4.0;
/// The largest importance weight of a token that is replayed.
const HEAVIEST: f64 = 2.0;
/// While commitment is put off, the odds that a plan ends with "I will decide as I go". A move that a
/// plan dictates teaches nothing about reading the note.
const FREE_PLAN_ODDS: f64 = 2.0;

#[derive(Debug, Clone, Copy)]
pub(super) enum Objective {
    /// Cross-entropy over the whole vocabulary.
    Imitate,
    /// The clipped policy gradient, an exact KL penalty to the base model, an entropy bonus on moves,
    /// and penalties on reflections that stray and on tokens that a label does not permit.
    Reinforce(MageSettings),
    /// The same for tokens that an older policy sampled. The ratio is then an importance weight, and
    /// it is truncated, since clipping bounds it only where the advantage is positive.
    Replay(MageSettings),
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Terms {
    pub loss: Moments,
    pub kl_moves: Moments,
    pub kl_reflections: Moments,
    /// In nats, of each token of a move that was a choice, and that does not explore.
    pub entropy: Moments,
}

impl Terms {
    pub fn merge(&mut self, other: &Self) {
        self.loss.merge(&other.loss);
        self.kl_moves.merge(&other.kl_moves);
        self.kl_reflections.merge(&other.kl_reflections);
        self.entropy.merge(&other.entropy);
    }
}

/// Those of the tokens that it was chosen among.
fn among<'a>(row: &'a [f32], decision: &Decision) -> Cow<'a, [f32]> {
    match &decision.options {
        Some(options) => options.iter().map(|&token| row[token as usize]).collect(),
        None => row.into(),
    }
}

/// The distribution that a token was sampled from.
struct Distribution {
    p: Vec<f64>,
    log_p: Vec<f64>,
}

impl Distribution {
    fn new(row: &[f32], decision: &Decision) -> Self {
        let logits = among(row, decision);
        let p = softmax(&logits, 1.0);
        let top = (0..p.len()).fold(0, |top, index| if p[index] > p[top] { index } else { top });
        let offset = p[top].ln() - f64::from(logits[top]);
        let log_p = logits.iter().map(|&logit| f64::from(logit) + offset).collect();
        Self { p, log_p }
    }

    fn mean(&self, values: &[f64]) -> f64 {
        self.p.iter().zip(values).map(|(p, value)| p * value).sum()
    }
}

/// The place of a token among those that the decision was made among.
fn index_of(token: Token, decision: &Decision) -> usize {
    decision.options.as_ref().map_or(token as usize, |options| {
        options.iter().position(|&option| option == token).expect("it was an option")
    })
}

/// The loss and its gradient, towards a target that is given as indices with their shares.
fn cross_entropy(
    logits: &[f32],
    target: impl Iterator<Item = (usize, f64)> + Clone,
) -> (f64, Vec<f64>) {
    let (mut loss, mut slopes) = (0.0, softmax(logits, 1.0));
    target.clone().for_each(|(index, share)| loss -= share * slopes[index].max(1e-300).ln());
    target.for_each(|(index, share)| slopes[index] -= share);
    (loss, slopes)
}

/// Adds the gradient of three terms: `penalty` × −log P(permitted), `bonus` × minus the entropy among
/// the permitted tokens, and minus what the `favoured` one of them earns × its share. Gives the sum of
/// the terms, and that entropy.
fn add_permitted_terms(
    policy: &Distribution,
    (permitted, favoured): (&[usize], Option<(usize, f64)>),
    [penalty, bonus]: [f64; 2],
    slopes: &mut [f64],
) -> (f64, f64) {
    let top = permitted.iter().map(|&index| policy.log_p[index]).fold(f64::MIN, f64::max);
    let log_mass =
        top + permitted.iter().map(|&at| (policy.log_p[at] - top).exp()).sum::<f64>().ln();
    let log_q = |index: usize| policy.log_p[index] - log_mass;
    let entropy: f64 = permitted.iter().map(|&index| -log_q(index).exp() * log_q(index)).sum();
    slopes.iter_mut().zip(&policy.p).for_each(|(slope, p)| *slope += penalty * p);
    let earned = favoured.map_or(0.0, |(index, earning)| earning * log_q(index).exp());
    for &index in permitted {
        slopes[index] += log_q(index).exp() * (bonus * (log_q(index) + entropy) - penalty + earned);
    }
    favoured.inspect(|&(index, _)| slopes[index] -= earned);
    (-penalty * log_mass - bonus * entropy - earned, entropy)
}

impl Objective {
    /// Whether the loss needs the base model's logits.
    pub fn reads_base(&self) -> bool {
        match self {
            Self::Imitate => false,
            Self::Reinforce(settings) | Self::Replay(settings) => settings.reads_base(),
        }
    }

    /// The loss of a token that the policy sampled, and its gradient in the logits of its options.
    fn policy_loss(
        &self,
        settings: &MageSettings,
        (decision, advantage): (&Decision, f64),
        (logits, base): (&[f32], &[f32]),
        terms: &mut Terms,
    ) -> (f64, Vec<f64>) {
        let (policy, chosen) =
            (Distribution::new(logits, decision), index_of(decision.token, decision));
        let is_legal_move = decision.options.is_some();
        let (permitted, advantage) = match &decision.label {
            Some(Label::Permitted { tokens, explores, leaves_free, advantage: own }) => {
                // A token that was forced, or that was wrong, is no choice for the reward to judge.
                let is_choice = tokens.len() > 1 && tokens.contains(&decision.token);
                let hold = if *explores { settings.hold } else { 0.0 };
                let weight = f64::from(is_choice) * (1.0 - hold);
                (Some((tokens, *explores, hold, *leaves_free)), weight * own.unwrap_or(advantage))
            }
            _ => (None, advantage),
        };
        let ratio = policy.p[chosen] / decision.probability;
        let free = ratio * advantage;
        let clipped = ratio.clamp(1.0 - settings.clip, 1.0 + settings.clip) * advantage;

        let ([kl, stray], kl_term) = match is_legal_move {
            true => ([settings.kl_moves, 0.0], &mut terms.kl_moves),
            false => ([settings.kl_reflections, settings.stray_penalty], &mut terms.kl_reflections),
        };
        let base = (!base.is_empty()).then(|| Distribution::new(base, decision));
        base.iter().for_each(|it| kl_term.add(policy.mean(&policy.log_p) - policy.mean(&it.log_p)));
        let is_free_move = is_legal_move && permitted.is_none();
        let entropy = if is_free_move { settings.entropy } else { 0.0 };
        terms.entropy.extend(is_free_move.then(|| -policy.mean(&policy.log_p)));
        // The KL penalty, the stray penalty and the entropy bonus together are the mean of these costs.
        let cost = |(log_p, log_q): (&f64, &f64)| {
            kl * (log_p - log_q) + entropy * log_p + stray * (PLAUSIBLE - log_q).max(0.0)
        };
        let base_log_p = &base.as_ref().unwrap_or(&policy).log_p;
        let costs: Vec<f64> = policy.log_p.iter().zip(base_log_p).map(cost).collect();
        let mut penalty = policy.mean(&costs);
        // `push` is minus the loss's slope in log p(chosen).
        let (gain, push) = match self {
            _ if free > clipped => (clipped, 0.0),
            Self::Replay(_) if ratio > HEAVIEST => {
                (HEAVIEST * (1.0 + (ratio / HEAVIEST).ln()) * advantage, HEAVIEST * advantage)
            }
            _ => (free, free),
        };
        let slope = |(p, cost): (&f64, f64)| p * (cost - penalty) + push * p;
        let mut slopes: Vec<f64> = policy.p.iter().zip(costs).map(slope).collect();
        slopes[chosen] -= push;

        if let Some((tokens, explores, hold, leaves_free)) = permitted {
            let indices: Vec<usize> = tokens.iter().map(|&it| index_of(it, decision)).collect();
            let weight =
                if is_legal_move { settings.plan_penalty() } else { settings.truth_penalty() };
            // With an entropy bonus of b, a token that earns b × ln k is k times as likely as another.
            let probabilities = FREE_PLAN_ODDS * (tokens.len().max(2) - 1) as f64;
            let favoured =
                leaves_free.map(|token| (index_of(token, decision), hold * probabilities.ln()));
            let (loss, entropy) = add_permitted_terms(
                &policy,
                (&indices, favoured),
                [weight, settings.entropy + hold],
                &mut slopes,
            );
            penalty += loss;
            terms.entropy.extend((!explores && tokens.len() > 1).then_some(entropy));
        }
        (penalty - gain, slopes)
    }

    /// Adds one decision's loss to `terms`, and its gradient to `gradient`. `base` holds the base
    /// model's logits, or nothing if the objective does not [read them](Self::reads_base).
    pub fn add(
        &self,
        (decision, advantage): (&Decision, f64),
        (logits, base): (&[f32], &[f32]),
        gradient: &mut [f32],
        terms: &mut Terms,
    ) {
        let options = decision.options.as_deref();
        let (loss, slopes) = match (self, &decision.label) {
            (_, Some(Label::Target(target))) => {
                let target =
                    target.iter().map(|&(token, share)| (index_of(token, decision), share));
                let (loss, mut slopes) = cross_entropy(&among(logits, decision), target);
                slopes.iter_mut().for_each(|slope| *slope *= advantage);
                (advantage * loss, slopes)
            }
            (Self::Imitate, _) => {
                // The chosen token and the redraws have equal shares of the target.
                let tokens = decision.redraws.iter().chain([&decision.token]);
                let share = 1.0 / tokens.clone().count() as f64;
                let target = tokens.map(|&token| (index_of(token, decision), share));
                cross_entropy(&among(logits, decision), target)
            }
            (Self::Reinforce(settings) | Self::Replay(settings), _) => {
                self.policy_loss(settings, (decision, advantage), (logits, base), terms)
            }
        };

        terms.loss.add(loss);
        match options {
            Some(options) => {
                options
                    .iter()
                    .zip(slopes)
                    .for_each(|(&token, s)| gradient[token as usize] += s as f32);
            }
            None => gradient.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope as f32),
        }
    }
}

#[cfg(test)]
mod tests {
    use mage_core::Seed;

    use super::*;

    fn evaluate(
        objective: Objective,
        step: (&Decision, f64),
        logits: &[f32],
        base: &[f32],
    ) -> (f64, Vec<f32>) {
        let (mut gradient, mut terms) = (vec![0.0; logits.len()], Terms::default());
        objective.add(step, (logits, base), &mut gradient, &mut terms);
        (terms.loss.mean(), gradient)
    }

    #[test]
    fn the_gradient_is_the_slope_of_the_loss() {
        let settings = MageSettings {
            kl_moves: 0.3,
            kl_reflections: 0.2,
            truth_penalty: Some(0.8),
            plan_penalty: Some(0.6),
            hold: 0.4,
            ..MageSettings::default()
        };
        let mut rng = Seed(0).rng();
        for case in 0..200 {
            let objective = match case % 4 {
                0 => Objective::Imitate,
                1 => Objective::Replay(settings),
                _ => Objective::Reinforce(MageSettings { entropy: 0.4, ..settings }),
            };
            let mut row = |scale| (0..6).map(|_| (scale * rng.unit()) as f32).collect::<Vec<_>>();
            let (logits, base) = (row(3.0), row(9.0));
            let options = rng.chance(0.5).then(|| vec![4, 2, 1]);
            let redraws = if options.is_none() { vec![5, 2, 5] } else { vec![] };
            let permitted = |tokens, advantage| {
                Some(Label::Permitted {
                    tokens,
                    explores: case % 3 == 0,
                    leaves_free: (case % 7 < 4).then_some(1),
                    advantage,
                })
            };
            let label = match case / 4 % 5 {
                0 => Some(Label::Target(vec![(2, 0.25), (4, 0.75)])),
                1 => permitted(vec![1, 2], Some(0.7)),
                2 => permitted(vec![1, 4], None),
                _ => None,
            };
            let mut decision = Decision { options, redraws, label, ..Decision::free(0, 2, 0.0) };
            let now = Distribution::new(&logits, &decision).p
                [if decision.options.is_some() { 1 } else { 2 }];
            decision.probability = now / rng.pick(&[0.5, 0.9, 1.1, 1.5, 3.0]);
            let step = (&decision, 2.0 * rng.unit() - 1.0);

            for (index, slope) in
                evaluate(objective, step, &logits, &base).1.into_iter().enumerate()
            {
                let nudged = |by: f32| {
                    let mut logits = logits.clone();
                    logits[index] += by;
                    evaluate(objective, step, &logits, &base).0
                };
                let measured = (nudged(0.01) - nudged(-0.01)) / 0.02;
                assert!(
                    (measured - f64::from(slope)).abs() < 1e-3,
                    "case {case}: {measured}, {slope}"
                );
            }
        }
    }

    #[test]
    fn the_loss_of_a_move_matches_a_hand_calculation() {
        // p = (¼, ¾) against a base of (½, ½); the ratio 1.5 is clipped to 1.2.
        let settings = MageSettings { kl_moves: 2.0, ..MageSettings::default() };
        let decision = Decision { options: Some(vec![0, 2]), ..Decision::free(0, 2, 0.5) };
        let objective = Objective::Reinforce(MageSettings { entropy: 0.1, ..settings });
        let (loss, gradient) =
            evaluate(objective, (&decision, 1.0), &[0.0, 9.0, 3f32.ln()], &[1.0; 3]);
        assert!((loss - (-1.2 + 2.0 * 0.130_812 - 0.1 * 0.562_335)).abs() < 1e-5, "{loss}");
        assert_eq!(gradient[1], 0.0, "an illegal token takes no part");
    }
}
