//! `--help`, which has to be readable without the manual.

use mage_games::{GAMES, PRESETS};

use crate::Desk;

#[test]
fn the_help_lists_every_game_and_every_preset() {
    let desk = Desk::new();
    let [train, eval, play] = ["train", "eval", "play"].map(|it| desk.run(&format!("{it} --help")));
    for game in GAMES {
        assert!(eval.contains(game.name()) && play.contains(game.name()), "{}", game.name());
    }
    for preset in PRESETS {
        assert!(train.contains(preset.name), "{}", preset.name);
    }
}

#[test]
fn the_help_defines_its_terms_before_its_flags() {
    let desk = Desk::new();
    for (command, terms) in [
        ("", &["meta-episode", "pocket model", "warm start"][..]),
        ("train", &["pocket model", "warm start", "base model", "recipe", "preset", "checkpoint"]),
        ("eval", &["meta-episode", "note", "trial", "intervention", "floor", "ceiling"]),
        ("compare", &["arm", "trial", "intervention", "base model", "floor", "ceiling"]),
    ] {
        let help = desk.run(&format!("{command} --help"));
        let (glossary, _) = help.split_once("Usage:").unwrap();
        for term in terms {
            assert!(glossary.lines().any(|line| line.trim() == *term), "{term}: {help}");
        }
    }
}
