//! `mage list`.

use std::collections::BTreeMap;

use mage_games::{GAMES, PRESETS};
use native_train::{RecipeOptions, load_recipe};
use serde_json::{Value, json};

use crate::Desk;

fn list(desk: &Desk, words: &str) -> Vec<Value> {
    serde_json::from_str(&desk.run(&format!("list --json {words}"))).unwrap()
}

fn names(entries: &[Value]) -> Vec<&str> {
    entries.iter().map(|entry| entry["name"].as_str().unwrap()).collect()
}

#[test]
fn every_game_opponent_and_preset_is_listed() {
    let desk = Desk::new();
    let opponents = GAMES.iter().flat_map(|game| game.opponents()).map(|it| it.name);
    for (topic, expected) in [
        ("", GAMES.iter().map(|game| game.name()).collect::<Vec<_>>()),
        ("opponents", opponents.collect()),
        ("PRESETS", PRESETS.iter().map(|preset| preset.name).collect()),
    ] {
        assert_eq!(names(&list(&desk, topic)), expected);
        let text = desk.run(&format!("list {topic}"));
        assert!(expected.iter().all(|name| text.contains(name)), "{text}");
    }
    assert_eq!(names(&list(&desk, "presets --game Tools")), ["tools", "tools-tutor"]);
    let text = desk.run("list opponents --game kuhn");
    assert!(text.contains("pool (default) ") && text.contains("cfr (default for ood) "), "{text}");
    desk.refuses("list players", "choose one of: games, opponents, presets, settings");
    desk.refuses("list settings --game chess", "unknown game \"chess\"");
}

#[test]
fn the_settings_are_exactly_those_of_a_recipe_that_names_only_its_game() {
    let desk = Desk::new();
    desk.write("bare.toml", "game = 'sokoban'");
    let recipe = load_recipe(desk.path("bare.toml").to_str().unwrap(), &RecipeOptions::default());
    let mut expected = BTreeMap::new();
    for (name, value) in json!(recipe.unwrap()).as_object().unwrap() {
        match value.as_object().filter(|_| name != "opponents") {
            Some(section) => {
                expected
                    .extend(section.iter().map(|(key, it)| (format!("{name}.{key}"), it.clone())));
            }
            None => expected.extend([(name.clone(), value.clone())]),
        }
    }
    let settings = list(&desk, "settings --game sokoban");
    let entry = |it: &Value| (it["key"].as_str().unwrap().to_owned(), it["default"].clone());
    assert_eq!(settings.iter().map(entry).collect::<BTreeMap<_, _>>(), expected);
    for setting in &settings {
        let meaning = setting["meaning"].as_str().unwrap();
        assert!(meaning.ends_with('.') && !meaning.contains("]("), "{setting}");
    }
    let text = desk.run("list settings");
    for lines in [
        "\nmage.group_size = 8\n    The number of meta-episodes in a group.\n",
        "\nrules.protocol (the game's own)\n",
        " One of: first, second, both.\n",
    ] {
        assert!(text.contains(lines), "{lines}: {text}");
    }
}

#[cfg(unix)]
#[test]
fn a_bridged_game_lists_its_own_opponents_as_plain_text() {
    let hello = r#"{"protocol": 2, "name": "doors", "opponents": [{"name": "kind", "about": "\u001b[2Jgives"}]}"#;
    let desk = Desk::new();
    desk.write("game.sh", format!("read -r line; printf '%s\\n' '{hello}'; read -r line"));
    let words = "opponents --game 'bridge:sh game.sh'";
    assert_eq!(names(&list(&desk, words)), ["pool", "kind"]);
    assert!(desk.run(&format!("list {words}")).ends_with(" \\u{1b}[2Jgives\n"));
}
