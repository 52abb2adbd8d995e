//! Fuzzes the replies that a bridged game's program sends.
#![no_main]

use mage_fuzz::reply::{Hello, State, parse};

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    let _ = parse::<Hello>("hello", line);
    if let Some(state) = parse::<State>("step", line).ok().filter(|it| it.flaw(1).is_none()) {
        assert!(state.reward.is_finite());
        assert!(state.done || (1..=1000).contains(&state.legal.len()));
    }
});
