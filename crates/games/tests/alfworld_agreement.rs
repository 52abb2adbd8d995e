//! The native ALFWorld against traces of the real one, which `bench/alfworld_peer.py` records.
//!
//! The committed sample holds commands and a hash of what the real simulator said. `ALFWORLD_TRACES`
//! may name a whole recording in its place. Both need the games, in `ALFWORLD_DATA`.

use std::{
    collections::BTreeSet,
    env, fs,
    io::{Write, stderr},
    path::PathBuf,
    sync::Arc,
};

use mage_games::alfworld::{Simulator, TextGame, read_game};
use serde_json::{Value, json};

/// The folder of the splits. Without it, this says that `test` is skipped.
fn release(test: &str) -> Option<PathBuf> {
    let root = env::var_os("ALFWORLD_DATA").filter(|it| !it.is_empty());
    if root.is_none() {
        // The test harness would hide what `eprintln!` writes.
        let notice = format!("skipped {test}: ALFWORLD_DATA is not set\n");
        stderr().write_all(notice.as_bytes()).unwrap();
    }
    root.map(|root| PathBuf::from(root).join("json_2.1.1"))
}

fn sample() -> Vec<Value> {
    parse_lines(include_str!("../../../samples/alfworld-traces.jsonl"))
}

fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn game_file(release: &std::path::Path, trace: &Value) -> Value {
    let text = fs::read_to_string(release.join(trace["game"].as_str().unwrap())).unwrap();
    serde_json::from_str(&text).unwrap()
}

/// The text, the admissible commands and whether the game is won, at the start and after each command.
fn replay(file: &Value, commands: &Value) -> Vec<Value> {
    let problem = read_game("game", &file.to_string()).unwrap().unwrap();
    let mut game = Simulator::new(Arc::new(problem));
    let state = |game: &Simulator| json!([game.feedback(), game.commands(), game.is_won()]);
    let mut states = vec![state(&game)];
    for command in commands.as_array().unwrap() {
        game.step(command.as_str().unwrap());
        states.push(state(&game));
    }
    states
}

/// The 64-bit FNV-1a hash of the states, as compact JSON.
fn digest(states: &[Value]) -> String {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", json!(states).to_string().bytes().fold(0xcbf2_9ce4_8422_2325, mix))
}

#[test]
fn the_text_and_the_commands_are_the_real_simulator_s() {
    let Some(release) = release("the comparison with the real ALFWorld") else { return };
    let recording = env::var_os("ALFWORLD_TRACES").map(|path| fs::read_to_string(path).unwrap());
    let traces = recording.map_or_else(sample, |text| parse_lines(&text));
    let (mut games, mut steps) = (BTreeSet::new(), 0);
    for trace in &traces {
        let mut file = game_file(&release, trace);
        for (key, value) in trace["replaced"].as_object().into_iter().flatten() {
            file[key] = value.clone();
        }
        let states = replay(&file, &trace["commands"]);
        let real = trace["states"].as_array().into_iter().flatten();
        for (step, (native, real)) in states.iter().zip(real).enumerate() {
            assert_eq!(native, real, "{}, step {step} of {}", trace["game"], trace["commands"]);
        }
        assert_eq!(digest(&states), trace["digest"], "{}", trace["game"]);
        games.insert(trace["game"].as_str());
        steps += states.len() - 1;
    }
    assert!(steps > 0);
    println!("{} games, {} episodes and {steps} steps agree", games.len(), traces.len());
}

#[test]
fn a_file_with_other_rules_or_damage_is_refused_with_the_cause() {
    let Some(release) = release("the refusal of changed ALFWorld games") else { return };
    let file = game_file(&release, &sample()[0]);
    for (key, old, new, cause) in [
        ("pddl_domain", "(not (holdsAny ?a))", "", "its pddl_domain is not that of a known"),
        ("grammar", "You pick up", "You grab", "its grammar is not that of a known"),
        ("grammar", "put {o} in/on {r}", "drop {o} on {r}", "its grammar is not that of a known"),
        ("grammar", "Your task is to", "Please", "its grammar states no task"),
        ("pddl_problem", "(pickupable", "(edible", "the fact (edible "),
        ("pddl_problem", "(:goal", "(:wish", "it has no :goal section"),
        ("pddl_problem", "(:goal", "(:goal (", "its define section is never closed"),
        ("pddl_problem", "(exists", "(forall", "its goal is none of ALFWorld's six chores"),
        ("pddl_problem", "- receptacle", "- thing", "is not declared with the type receptacle"),
        ("pddl_problem", "(atLocation agent1", ";", "the agent has no location"),
    ] {
        let mut changed = file.clone();
        changed[key] = file[key].as_str().unwrap().replace(old, new).into();
        let error = read_game("my.tw-pddl", &changed.to_string()).unwrap_err().0;
        assert!(error.starts_with("my.tw-pddl: ") && error.contains(cause), "{old}: {error}");
    }
}
