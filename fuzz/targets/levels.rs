//! Fuzzes Sokoban level files.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| mage_fuzz::play_file(mage_games::sokoban::GAME, bytes));
