//! The bridge, with shell scripts as the games' programs.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::Desk;

const TINY: &str = "--set warm_start.steps=6 --set warm_start.meta_episodes=2 --set mage.updates=3 \
                    --set mage.groups=2 --set mage.group_size=2 --set model.layers=1 \
                    --set mage.validation_trials=4";
const GAME: &str = "--game 'bridge:sh \"my game.sh\"'";

/// A game of one move, in which `left` wins. `before` runs before each reply but the first.
fn desk_with(before: &str) -> Desk {
    let script = format!(
        r#"read -r hello; printf '\357\273\277{{"protocol": 1, "name": "doors"}}\r\n\n'; count=0
        while read -r line; do
            count=$((count + 1)); {before}
            case $line in
                *reset*) echo '{{"text": "Doors.", "legal": ["left", "left over", "say["], "done": false}}';;
                *'"left"'*) echo '{{"text": "Gold.", "reward": 1, "done": true}}';;
                *'"say['*']"'*) echo '{{"text": "An echo.", "reward": 0.5, "won": false, "done": true}}';;
                *'"left over"'*) echo '{{"text": "A goat.", "done": true}}';;
            esac
        done"#
    );
    let desk = Desk::new();
    desk.write("my game.sh", script);
    desk.write("doors.toml", "game = 'bridge:sh \"my game.sh\"'");
    desk
}

#[test]
fn rewards_wins_and_typed_moves_come_through() {
    let report = desk_with("").eval(&format!("{GAME} --scripted tutor --episodes 1 --trials 900"));
    let figure = |key: &str| report["episodes"][0][key].as_f64().unwrap();
    assert_eq!(report["game"], "doors");
    assert!((figure("mean") - 0.5).abs() < 0.05 && (figure("win_rate") - 1.0 / 3.0).abs() < 0.05);
}

#[test]
fn an_episode_that_ends_before_the_first_move_keeps_its_reward() {
    let desk = desk_with(r#"echo '{"text": "They fold.", "reward": 2, "done": true}'; continue"#);
    for script in ["random", "tutor"] {
        let report = desk.eval(&format!("{GAME} --scripted {script} --trials 3"));
        let means = report["episodes"].as_array().unwrap().iter().map(|it| it["mean"].as_f64());
        assert_eq!(means.collect::<Vec<_>>(), [Some(2.0); 3]);
    }
}

#[test]
fn a_child_that_fails_is_named_with_the_cause() {
    let reply = |text: &str| format!("echo '{text}'; continue");
    for (before, cause) in [
        ("exit 3".to_owned(), "ended without answering reset (exit status: 3)"),
        ("exec sleep 1000".to_owned(), "did not answer reset within 3 s"),
        ("exec yes ''".to_owned(), "did not answer reset within 3 s"),
        ("exec cat /dev/zero".to_owned(), "with a line of over 1048576 bytes"),
        (reply("Loading..."), r#"answered reset with "Loading...", which is not"#),
        (reply(r#"{"text": "Hm."}"#), "missing field `done`"),
        (reply(r#"{"text": "", "reward": 1e308, "done": true}"#), "a reward of 1e308; scale it"),
        (reply(r#"{"text": "", "legal": ["a[b]", "b", "a["], "done": false}"#), "another: \"a[\""),
        (reply(r#"{"error": "no data"}"#), "failed at reset: no data"),
        (reply(r#"{"text": "", "done": false}"#), "gave no legal action"),
        (reply(r#"{"text": "", "legal": ["a", "a"], "done": false}"#), "an action twice"),
        (reply(r#"{"text": "", "legal": ["a"], "done": false}"#), "past 1000 steps"),
    ] {
        let desk = desk_with(&before);
        let mut command = desk.command(&format!("eval {GAME} --scripted random"));
        let output = command.env("MAGE_BRIDGE_TIMEOUT", "3").output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && output.stdout.is_empty(), "{before}");
        assert!(message.contains("`sh \"my game.sh\"`") && message.contains(cause), "{message}");
    }
    let desk = Desk::new();
    desk.refuses("eval --game bridge:no-such-program", "cannot be started");
    desk.refuses("eval --game bridge:", "is empty");
    desk.refuses(
        r#"eval --game 'bridge:echo {\"protocol\":3,\"name\":\"x\"}'"#,
        "speaks protocol 3",
    );
}

#[test]
fn a_crash_in_training_leaves_a_checkpoint_that_resumes_to_the_same_weights() {
    let whole = desk_with("");
    whole.run(&format!("train doors.toml --out new {TINY}"));
    // Fitting the tokenizer takes 3,600 replies, a step of the warm start 12, and an update and its validation 24 each.
    for (replies, step) in [(3630, 2), (3700, 6), (3730, 7)] {
        let desk = desk_with(&format!("[ $count = {replies} ] && [ ! -e mended ] && exit 1"));
        let output = desk.command(&format!("train doors.toml --out new {TINY}")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            message.contains("ended without answering")
                && message.contains(&format!("at step {step};")),
            "{message}"
        );
        desk.write("mended", "");
        desk.run(&format!("train doors.toml --out new {TINY}"));
        let weights = "new/float/mage/model.safetensors";
        assert!(desk.read(weights) == whole.read(weights));
    }
    assert_eq!(whole.eval(&format!("{GAME} --model new --trials 4"))["trials"], 4);
    whole.refuses(&format!("eval {GAME}"), "no doors model is shipped; train one with");
    whole.refuses("eval --game kuhn --model new", "plays doors, not kuhn");
}

#[test]
fn rewards_are_shown_to_every_player_but_a_tutor_taught_model() {
    let desk = desk_with("");
    for (format, is_shown) in [(1, false), (2, true)] {
        desk.run(&format!("train doors.toml --out {format} --set format={format} {TINY}"));
        desk.eval(&format!(
            "{GAME} --model {format} --trials 20 --temperature 5 --transcripts t.jsonl"
        ));
        let text = desk.text("t.jsonl");
        assert!(
            text.contains("Gold.") && text.contains(r"Reward: +1\nGold.") == is_shown,
            "{text}"
        );
    }
}

#[test]
fn a_program_of_protocol_1_neither_gets_nor_is_held_to_the_keys_of_protocol_2() {
    let reply = r#"{"text": "Hm.", "reward": 1, "done": true, "opponent_turn": "mine"}"#;
    let desk = desk_with(&format!("echo \"$line\" > request; echo '{reply}'; continue"));
    assert_eq!(
        desk.eval(&format!("{GAME} --scripted random --trials 2"))["episodes"][0]["mean"],
        1.0
    );
    let request: Value = serde_json::from_str(&desk.text("request")).unwrap();
    let mut keys: Vec<_> = request.as_object().unwrap().keys().collect();
    keys.sort();
    assert_eq!(keys, ["chance", "id", "op", "opponent", "seat", "split", "task"]);
    desk.refuses(&format!("play {GAME}"), "doors has no seat for a person");
}

#[test]
fn one_opponent_holds_a_program_that_names_none_to_one_task() {
    let tasks = |is_fixed: bool| {
        let desk = desk_with("echo \"$line\" >> requests");
        let train = format!("train doors.toml --out new {TINY} --set mage.one_opponent={is_fixed}");
        desk.run(&format!("{train} --stop-after 6"));
        let tasks_of = |command: &str| -> BTreeSet<_> {
            desk.write("requests", "");
            desk.run(command);
            let task = |line| serde_json::from_str::<Value>(line).unwrap()["task"].as_u64();
            desk.text("requests").lines().filter_map(task).collect()
        };
        let without_updates = tasks_of(&format!("{train} --stop-after 0"));
        tasks_of(&train).difference(&without_updates).count()
    };
    // Three updates of two groups each, and four validation trials.
    assert_eq!((tasks(true), tasks(false)), (1, 10));
}
