use burn::tensor::Device;
use futures::executor::block_on;
use mage_core::{Prompt, Seed};

use super::{assert_close, config, folder, reference, weights};
use crate::{Config, Decoder, Error, Session, Token, TokenTree, read};

fn tokens(seed: u64, count: usize) -> Vec<Token> {
    let mut rng = Seed(seed).rng();
    (0..count).map(|_| rng.below(280) as Token).collect()
}

fn full_pass(decoder: &Decoder, tokens: &[Token]) -> Vec<f32> {
    let mut tree = TokenTree::default();
    let nodes = tree.insert(tokens);
    block_on(read(decoder.logits(&tree, &nodes))).unwrap()
}

#[test]
fn a_full_pass_equals_the_reference() {
    for config in ["llama", "qwen3"].map(config) {
        for weights in [weights(&config), weights(&config).quantized()] {
            let found =
                full_pass(&Decoder::load(&config, &weights, &Device::flex()), &tokens(0, 64));
            assert_close(&found, &reference::logits(&config, &weights, &tokens(0, 64)), 2e-4);
        }
    }
}

#[test]
fn decoding_with_the_cache_equals_a_full_pass() {
    let config = config("qwen3");
    let decoder = Decoder::load(&config, &weights(&config), &Device::flex());
    // They begin alike and then part, and together they outgrow the cache's first allocation.
    let sequences: Vec<_> = (1..8)
        .map(|seed| [tokens(0, 3 * seed), tokens(seed as u64, 64 - 3 * seed)].concat())
        .collect();
    let expected: Vec<_> = sequences.iter().map(|tokens| full_pass(&decoder, tokens)).collect();

    let mut session = Session::new(&decoder);
    for length in (5..=64).filter(|length| !(20..30).contains(length)) {
        let ends: Vec<_> = sequences
            .iter()
            .map(|tokens| session.tree().insert(&tokens[..length])[length - 1])
            .collect();
        let rows = block_on(session.logits(&ends)).unwrap();
        for (row, expected) in rows.chunks(280).zip(&expected) {
            assert_close(row, &expected[(length - 1) * 280..][..280], 1e-4);
        }
    }
    assert!(session.tree().size() > 256);
}

/// The attention loop has a form for each of these.
#[test]
fn the_cache_gives_the_reference_with_heads_of_any_number_and_size() {
    for (heads, size) in [(4, 16), (8, 32), (4, 24), (6, 64), (2, 16)] {
        let config = Config { num_attention_heads: heads, head_dim: Some(size), ..config("qwen3") };
        let (weights, tokens) = (weights(&config), tokens(0, 9));
        let decoder = Decoder::load(&config, &weights, &Device::flex());
        let mut session = Session::new(&decoder);
        let nodes = session.tree().insert(&tokens);
        let found = block_on(session.logits(&nodes)).unwrap();
        assert_close(&found, &reference::logits(&config, &weights, &tokens), 2e-4);
    }
}

#[test]
fn int8_is_within_half_a_step_of_each_weight() {
    let float = weights(&config("llama"));
    for (before, after) in float.0.iter().zip(&float.quantized().0) {
        for row in 0..before.shape[0] {
            let step =
                before.row(row).iter().fold(0.0, |most, value| value.abs().max(most)) / 127.0;
            assert_close(&after.row(row), &before.row(row), 0.501 * step);
        }
    }
}

#[test]
fn any_text_goes_through_the_tokenizer_and_back() {
    let tokenizer = folder().tokenizer;
    assert_eq!(tokenizer.encode([" I fold."]).unwrap().len(), 1);
    for text in ["", "I bet.", " ünï 🂡\r\n\t", "<|end|>"] {
        let tokens = tokenizer.encode([text]).unwrap();
        assert!(!tokens.contains(&crate::Tokenizer::END));
        assert_eq!(tokenizer.decode(&tokens).unwrap(), text);
    }
}

#[test]
fn the_oldest_memory_is_dropped_whole_when_it_does_not_fit() {
    let model = folder().load(&Device::flex());
    // Each digit is one token, and the context holds 64.
    let memory = ["1", "2", "3"].map(|digit| vec![digit.repeat(10)]).to_vec();
    let prompt = Prompt { memory, episode: vec!["9".into()] };
    let text =
        |room| model.encode(&prompt, room).map(|tokens| model.tokenizer.decode(&tokens).unwrap());
    assert_eq!(text(0).unwrap(), "222222222233333333339", "it reads two entries at most");
    assert_eq!(text(42).unwrap(), "222222222233333333339");
    assert_eq!(text(43).unwrap(), "33333333339");
    assert_eq!(text(62).unwrap(), "9");
    assert_eq!(text(63), Err(Error::ContextFull { needed: 65, context: 64 }));

    let two = Prompt { memory: prompt.memory[1..].to_vec(), ..prompt.clone() };
    let forgets = |prompt, room| model.fit(prompt, room).unwrap().forgets;
    assert_eq!([forgets(&prompt, 0), forgets(&two, 42), forgets(&two, 43)], [true, false, true]);
}
