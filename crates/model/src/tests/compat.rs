//! The deprecated methods that have code of their own.
#![expect(deprecated, reason = "these are the tests of what is deprecated")]

use burn::tensor::Device;
use mage_core::Prompt;

use super::{config, saved_model, weights};
use crate::Error;

#[test]
fn quantizing_without_a_config_gives_the_same_weights() {
    let config = config("qwen3");
    assert_eq!(weights(&config).quantized(), weights(&config).to_int8(&config));
}

#[test]
fn the_oldest_memory_is_dropped_whole_when_it_does_not_fit() {
    let model = saved_model().load(&Device::flex());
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
