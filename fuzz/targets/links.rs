//! Fuzzes the page's share links. A link that is accepted must survive being written and read again.
#![no_main]

use mage_fuzz::share;

libfuzzer_sys::fuzz_target!(|address: &str| {
    let Some((place, query)) = address.split_once("/lab?") else { return };
    let Ok(game) = mage_games::game(place.trim_start_matches('#')) else { return };
    let Ok((replay, is_tutored)) = share::read(game, query) else { return };
    let link = share::link(&replay, is_tutored);
    if link.len() <= share::LONGEST {
        let (again, is_tutored) = share::read(game, link.split_once('?').unwrap().1).unwrap();
        assert_eq!(share::link(&again, is_tutored), link);
    }
});
