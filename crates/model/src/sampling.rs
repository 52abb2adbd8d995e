//! From logits to probabilities. This runs on the host, so it is the same on every device.

use mage_core::Rng;
use mage_kernels::{pick, weigh};

use crate::Token;

/// The first of the largest.
fn best(logits: &[f32]) -> usize {
    let better = |best: (usize, f32), (at, &logit)| if logit > best.1 { (at, logit) } else { best };
    logits.iter().enumerate().fold((0, f32::MIN), better).0
}

fn sharpness(temperature: f64) -> f32 {
    (temperature as f32).recip().min(f32::MAX)
}

/// The softmax of `logits / temperature`. At temperature 0 the first of the largest takes all.
pub fn softmax(logits: &[f32], temperature: f64) -> Vec<f64> {
    if temperature <= 0.0 {
        let best = best(logits);
        return (0..logits.len()).map(|index| f64::from(index == best)).collect();
    }
    let mut weights = logits.to_vec();
    weigh(&mut weights, sharpness(temperature));
    // Summed again in float64, so that they add up to 1. Four sums do not wait for each other.
    let ((fours, rest), mut sums) = (weights.as_chunks::<4>(), [0.0; 4]);
    for four in fours {
        sums = std::array::from_fn(|lane| sums[lane] + f64::from(four[lane]));
    }
    let share = sums.into_iter().chain(rest.iter().copied().map(f64::from)).sum::<f64>().recip();
    weights.into_iter().map(|weight| f64::from(weight) * share).collect()
}

/// A token from that softmax, with its probability. It allocates nothing, and uses `logits` up.
pub fn draw(logits: &mut [f32], temperature: f64, rng: &mut Rng) -> (Token, f64) {
    let unit = rng.unit();
    if temperature <= 0.0 {
        return (best(logits) as Token, 1.0);
    }
    let sum = weigh(logits, sharpness(temperature));
    let index = pick(logits, unit * sum);
    (index as Token, f64::from(logits[index]) / sum)
}

/// Keeps the `top_k` likeliest (all, at 0), and of those the fewest that together have `top_p` of
/// their weight. That is the order in which `transformers` applies the two.
pub fn truncate(probabilities: &mut [f64], top_k: usize, top_p: f64) {
    if top_k == 0 && top_p >= 1.0 {
        return;
    }
    let mut order: Vec<(usize, f64)> = probabilities.iter().copied().enumerate().collect();
    order.sort_by(|a, b| b.1.total_cmp(&a.1));
    order.truncate(if top_k == 0 { probabilities.len() } else { top_k });
    let (wanted, mut kept) =
        (top_p * order.iter().map(|(_, probabilities)| probabilities).sum::<f64>(), 0.0);
    probabilities.fill(0.0);
    for (index, chance) in order {
        probabilities[index] = chance;
        kept += chance;
        if kept >= wanted {
            break;
        }
    }
    probabilities.iter_mut().for_each(|chance| *chance /= kept);
}

/// A place in the trie of the legal moves' tokens at which they part ways.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fork {
    /// The tokens that lead here.
    pub prefix: Vec<Token>,
    /// The tokens that may come next: at least two.
    pub options: Vec<Token>,
}

impl Fork {
    /// Every fork among `moves`, none of which is a prefix of another. Elsewhere in the trie the
    /// next token is forced, and the model is not asked.
    pub fn among(moves: &[Vec<Token>]) -> Vec<Self> {
        let mut forks: Vec<Self> = Vec::new();
        for tokens in moves {
            for (depth, &token) in tokens.iter().enumerate() {
                match forks.iter_mut().find(|fork| fork.prefix == tokens[..depth]) {
                    Some(fork) if fork.options.contains(&token) => {}
                    Some(fork) => fork.options.push(token),
                    None => {
                        forks.push(Self { prefix: tokens[..depth].to_vec(), options: vec![token] })
                    }
                }
            }
        }
        forks.retain(|fork| fork.options.len() > 1);
        forks
    }

    /// The index of the option that a move takes, if it passes here.
    pub fn taken_by(&self, tokens: &[Token]) -> Option<usize> {
        let next = tokens.strip_prefix(&self.prefix[..])?.first()?;
        self.options.iter().position(|option| option == next)
    }

    /// The probability of each option, from the logits of the whole vocabulary.
    pub fn probabilities(&self, logits: &[f32], temperature: f64) -> Vec<f64> {
        let logits: Vec<f32> = self.options.iter().map(|&token| logits[token as usize]).collect();
        softmax(&logits, temperature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn temperature_sharpens_until_the_best_takes_all() {
        let logits = [0.0, 3f32.ln()];
        assert!((softmax(&logits, 1.0)[1] - 0.75).abs() < 1e-6);
        assert!((softmax(&logits, 0.5)[1] - 0.9).abs() < 1e-6);
        assert_eq!(softmax(&logits, 1e-300)[1], 1.0);
        assert_eq!(softmax(&[2.0, 2.0, 1.0], 0.0), [1.0, 0.0, 0.0]);
    }

    #[test]
    fn a_draw_is_that_of_the_softmax() {
        for seed in (0..300).map(mage_core::Seed) {
            let mut rng = seed.named("logits").rng();
            let mut logits: Vec<f32> = (0..=seed.0).map(|_| 9.0 * rng.unit() as f32).collect();
            let temperature = [0.0, 0.5, 1.0][seed.0 as usize % 3];
            let probabilities = softmax(&logits, temperature);
            let (token, probability) = draw(&mut logits, temperature, &mut seed.rng());
            assert_eq!(token as usize, seed.rng().weighted(&probabilities));
            assert!((probability / probabilities[token as usize] - 1.0).abs() < 1e-6);
        }
    }

    #[test]
    fn truncation_keeps_the_likeliest() {
        let truncated = |top_k, top_p| {
            let mut probabilities = [0.125, 0.5, 0.25, 0.125];
            truncate(&mut probabilities, top_k, top_p);
            probabilities.map(|chance| (chance * 42.0).round())
        };
        assert_eq!(truncated(3, 1.0), [6.0, 24.0, 12.0, 0.0]);
        assert_eq!(truncated(0, 0.7), [0.0, 28.0, 14.0, 0.0]);
        assert_eq!(truncated(2, 0.6), [0.0, 42.0, 0.0, 0.0]);
    }

    #[test]
    fn forks_are_where_moves_part_ways() {
        let moves = [vec![7, 1, 9], vec![7, 2, 3], vec![7, 2, 4]];
        let forks = Fork::among(&moves);
        let expected = [(vec![7], vec![1, 2]), (vec![7, 2], vec![3, 4])];
        assert_eq!(forks, expected.map(|(prefix, options)| Fork { prefix, options }));
        assert_eq!(
            moves.each_ref().map(|tokens| forks[1].taken_by(tokens)),
            [None, Some(0), Some(1)]
        );
        assert_eq!(Fork::among(&moves[..1]), []);
    }
}
