//! Fuzzes the opponent files of every two-player game.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for game in mage_games::GAMES.iter().filter(|game| !game.is_solo()) {
        mage_fuzz::play_file(*game, bytes);
    }
});
