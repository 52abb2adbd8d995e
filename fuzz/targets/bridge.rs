//! Fuzzes the replies that a bridged game's program sends.
#![no_main]

use mage_fuzz::reply::{BoundsReply, Hello, State, parse};

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    let _ = parse::<Hello>("hello", line, 1);
    let _ = parse::<BoundsReply>("bounds", line, 2).map(BoundsReply::checked);
    if let Some(state) =
        parse::<State>("step", line, 2).ok().filter(|it| it.flaw(1, true).is_none())
    {
        assert!(state.reward.is_finite());
        assert!(state.done || (1..=1000).contains(&state.legal.len()));
    }
});
