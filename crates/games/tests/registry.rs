//! The lists of games and presets that the build script makes.

use std::collections::BTreeSet;

use mage_games::{GAMES, PRESETS, preset, tutor_preset};

#[test]
fn each_game_has_a_preset_of_its_own_name() {
    for name in GAMES.iter().map(|game| game.name()) {
        let own = preset(name).unwrap_or_else(|| panic!("the folder of {name} has another name"));
        let recipe: toml::Table = own.text.parse().unwrap();
        assert_eq!(recipe["game"].as_str(), Some(name));
    }
}

#[test]
fn no_two_presets_share_a_name() {
    let names: BTreeSet<_> = PRESETS.iter().map(|preset| preset.name.to_lowercase()).collect();
    assert_eq!(names.len(), PRESETS.len());
}

#[test]
fn games_and_presets_keep_their_order() {
    let games = ["kuhn", "tictactoe", "sokoban", "household", "shop", "treasure", "tools"];
    assert!(Vec::from_iter(GAMES.iter().map(|game| game.name())).starts_with(&games));
    let presets = Vec::from_iter(PRESETS.iter().map(|preset| preset.name));
    assert_eq!((presets[0], &presets[1..=games.len()]), ("quick", &games[..]));
}

#[test]
fn a_preset_is_its_file_and_is_found_in_any_letter_case() {
    assert_eq!(preset("QUICK").unwrap().text, include_str!("../src/kuhn/presets/quick.toml"));
    assert_eq!(
        preset("paper-webshop").unwrap().text,
        include_str!("../presets/paper-webshop.toml")
    );
    assert_eq!(tutor_preset("Kuhn").unwrap().name, "kuhn-tutor");
    assert_eq!((preset("poker"), tutor_preset("kuhn-lora")), (None, None));
}
