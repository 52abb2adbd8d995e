//! From logits to probabilities. This runs on the host, so it is the same on every device.

use std::collections::HashMap;

use mage_core::Rng;
use mage_kernels::{pick, softmax_numerators};

use crate::Token;

/// The index of the largest logit, or of the first if several are equal.
fn argmax(logits: &[f32]) -> usize {
    let better = |best: (usize, f32), (at, &logit)| if logit > best.1 { (at, logit) } else { best };
    logits.iter().enumerate().fold((0, f32::MIN), better).0
}

fn inverse_temperature(temperature: f64) -> f32 {
    (temperature as f32).recip().min(f32::MAX)
}

/// The softmax of `logits / temperature`. At temperature 0, the first of the largest logits gets
/// probability 1.
pub fn softmax(logits: &[f32], temperature: f64) -> Vec<f64> {
    if temperature <= 0.0 {
        let best = argmax(logits);
        return (0..logits.len()).map(|index| f64::from(index == best)).collect();
    }
    let mut weights = logits.to_vec();
    softmax_numerators(&mut weights, inverse_temperature(temperature));
    // The weights are summed again in float64, so that the probabilities add up to 1. Four
    // independent sums let the processor overlap the additions.
    let ((fours, rest), mut sums) = (weights.as_chunks::<4>(), [0.0; 4]);
    for four in fours {
        sums = std::array::from_fn(|lane| sums[lane] + f64::from(four[lane]));
    }
    let scale = sums.into_iter().chain(rest.iter().copied().map(f64::from)).sum::<f64>().recip();
    weights.into_iter().map(|weight| f64::from(weight) * scale).collect()
}

/// Samples a token from the [`softmax`] of `logits`, and gives it with its probability. It
/// allocates nothing, and overwrites `logits`.
pub fn draw(logits: &mut [f32], temperature: f64, rng: &mut Rng) -> (Token, f64) {
    let unit = rng.unit();
    if temperature <= 0.0 {
        return (argmax(logits) as Token, 1.0);
    }
    let sum = softmax_numerators(logits, inverse_temperature(temperature));
    let index = pick(logits, unit * sum);
    (index as Token, f64::from(logits[index]) / sum)
}

/// Top-k and then top-p truncation, in the order of `transformers`. It keeps the `top_k` likeliest
/// tokens (all, at 0), then the fewest of those that together have `top_p` of their probability,
/// and renormalises.
pub fn truncate(probabilities: &mut [f64], top_k: usize, top_p: f64) {
    if top_k == 0 && top_p >= 1.0 {
        return;
    }
    let mut order: Vec<(usize, f64)> = probabilities.iter().copied().enumerate().collect();
    order.sort_by(|a, b| b.1.total_cmp(&a.1));
    order.truncate(if top_k == 0 { probabilities.len() } else { top_k });
    let (wanted, mut kept) =
        (top_p * order.iter().map(|(_, probability)| probability).sum::<f64>(), 0.0);
    probabilities.fill(0.0);
    for (index, probability) in order {
        probabilities[index] = probability;
        kept += probability;
        if kept >= wanted {
            break;
        }
    }
    probabilities.iter_mut().for_each(|probability| *probability /= kept);
}

/// A branching point of constrained decoding: a node with several children in the trie of the
/// allowed token sequences.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fork {
    /// The tokens that lead to the fork.
    pub prefix: Vec<Token>,
    /// The tokens that may come next, of which there are at least two.
    pub options: Vec<Token>,
}

impl Fork {
    /// Every fork in the trie of `moves`, which are the allowed sequences. None of those may be a
    /// prefix of another. Between forks the next token is forced, and the model need not be asked.
    pub fn among(moves: &[Vec<Token>]) -> Vec<Self> {
        // A node of the trie is a prefix with the tokens that follow it. Each edge, a node and a
        // token, gives the index of the node that it leads to.
        let mut nodes: Vec<(&[Token], Vec<Token>)> = Vec::new();
        let mut edges: HashMap<Option<(usize, Token)>, usize> = HashMap::new();
        for tokens in moves {
            let mut edge = None;
            for depth in 0..=tokens.len() {
                let node = *edges.entry(edge).or_insert_with(|| {
                    if let Some((parent, token)) = edge {
                        nodes[parent].1.push(token);
                    }
                    nodes.push((&tokens[..depth], Vec::new()));
                    nodes.len() - 1
                });
                edge = tokens.get(depth).map(|&token| (node, token));
            }
        }
        let forks = nodes.into_iter().filter(|(_, options)| options.len() > 1);
        forks.map(|(prefix, options)| Self { prefix: prefix.to_vec(), options }).collect()
    }

    /// The index of the option that the sequence `tokens` takes, if it passes through this fork.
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
            probabilities.map(|probability| (probability * 42.0).round())
        };
        assert_eq!(truncated(3, 1.0), [6.0, 24.0, 12.0, 0.0]);
        assert_eq!(truncated(0, 0.7), [0.0, 28.0, 14.0, 0.0]);
        assert_eq!(truncated(2, 0.6), [0.0, 42.0, 0.0, 0.0]);
    }

    #[test]
    fn forks_are_where_sequences_branch() {
        let moves = [vec![7, 1, 9], vec![7, 2, 3], vec![7, 2, 4]];
        let forks = Fork::among(&moves);
        let expected = [(vec![7], vec![1, 2]), (vec![7, 2], vec![3, 4])];
        assert_eq!(forks, expected.map(|(prefix, options)| Fork { prefix, options }));
        assert_eq!(
            moves.each_ref().map(|tokens| forks[1].taken_by(tokens)),
            [None, Some(0), Some(1)]
        );
        assert_eq!(Fork::among(&moves[..1]), []);

        // Forks and options keep the order in which the moves reach them, not that of their tokens.
        let moves = [vec![5, 9], vec![3, 8], vec![3, 2], vec![5, 1], vec![4]];
        let expected = [(vec![], vec![5, 3, 4]), (vec![5], vec![9, 1]), (vec![3], vec![8, 2])];
        assert_eq!(Fork::among(&moves), expected.map(|(prefix, options)| Fork { prefix, options }));
    }
}
