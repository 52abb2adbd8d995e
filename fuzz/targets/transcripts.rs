//! Fuzzes transcripts, read the way the page's lab imports them.
#![no_main]

use mage_core::Transcript;
use mage_fuzz::share;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(transcript) = share::first_transcript(bytes) else { return };
    let Some(replay) = transcript.replay.clone().filter(|it| share::check(it).is_ok()) else {
        return;
    };
    let game = mage_games::game(&replay.game).unwrap();
    if let Ok(meta) = transcript.reconstruct(game, |_, _| {}) {
        // The lab must be able to import every transcript that it exports.
        Transcript::of(0, &meta, Some(replay)).reconstruct(game, |_, _| {}).unwrap();
    }
});
