//! Links. One that is read must come back the same when it is written and read again.
#![no_main]

use mage_fuzz::share;

libfuzzer_sys::fuzz_target!(|address: &str| {
    let Some((place, query)) = address.split_once("/lab?") else { return };
    let Ok(game) = mage_games::game(place.trim_start_matches('#')) else { return };
    let Ok(replay) = share::read(game, query) else { return };
    let link = share::link(&replay);
    if link.len() <= share::LONGEST {
        let again = share::read(game, link.split_once('?').unwrap().1).unwrap();
        assert_eq!(share::link(&again), link);
    }
});
