//! The single-agent worlds.

use std::fs::File;

use crate::Desk;

fn pass(world: &str, flags: &str) -> f64 {
    Desk::new().eval(&format!("--game {world} --trials 500 {flags}"))["pass_at_k"].as_f64().unwrap()
}

/// The tasks are those of `docs/results.md`, with fixed seeds.
#[test]
fn the_shipped_agents_meet_their_targets() {
    // The first three targets are the tutor-taught agents' figures, less two standard errors.
    let targets = [
        ("sokoban", 0.935),
        ("household", 0.928),
        ("shop", 0.995),
        ("treasure", 0.85),
        ("tools", 0.85),
    ];
    for (world, target) in targets {
        let report = Desk::new().eval(&format!("--game {world} --trials 1000"));
        assert!(report["protocol"] == "retry", "{report}");
        assert!(report["pass_at_k"].as_f64() >= Some(target), "{report}");
    }
    for world in ["household", "shop"] {
        assert!(
            pass(world, "--split ood") >= 0.75 && pass(world, "--scripted random") < 0.15,
            "{world}"
        );
    }
}

/// In the other worlds a demonstrator has taught the control nearly all that the agent knows.
#[test]
fn the_agents_that_no_script_taught_lead_the_control_through_their_notes() {
    for world in ["treasure", "tools"] {
        let control = Desk::new().control(world, "--trials 500")["pass_at_k"].as_f64().unwrap();
        let others = [control, pass(world, "--intervene blank"), pass(world, "--intervene swap")];
        let agent = pass(world, "");
        assert!(others.iter().all(|other| agent - other >= 0.4), "{world}: {agent}, {others:?}");
    }
}

#[test]
fn a_part_of_the_score_is_no_win() {
    let desk = Desk::new();
    let report = desk.eval("--game shop --scripted random --trials 300 --transcripts all.jsonl");
    let rewards: Vec<Vec<f64>> = desk
        .lines("all.jsonl")
        .into_iter()
        .map(|line| serde_json::from_value(line["rewards"].clone()).unwrap())
        .collect();
    assert!(rewards.iter().any(|rewards| rewards[0] == 0.8 && rewards.len() == 3));
    assert_eq!(
        report["pass_at_k"],
        rewards.iter().filter(|r| r.contains(&1.0)).count() as f64 / 300.0
    );
}

#[test]
fn a_file_of_levels_is_played_or_refused() {
    let desk = Desk::new();
    desk.write("LEVELS", desk.text("levels/three.xsb").replace('\n', "\r\n"));
    desk.eval("--game sokoban --task LEVELS --trials 30 --transcripts all.jsonl");
    let mut levels: Vec<_> =
        desk.lines("all.jsonl").iter().map(|line| line["opponent"].to_string()).collect();
    levels.sort();
    levels.dedup();
    assert_eq!(levels.len(), 3);

    desk.write(
        "largest.xsb",
        format!("{0}\n#@$.#### #\n{1}#***######\n{0}", "#".repeat(10), "#  ##### #\n".repeat(6)),
    );
    assert_eq!(
        desk.eval("--game sokoban --task largest.xsb --trials 4 --protocol fresh")["trials"],
        4
    );
    desk.write("stuck.xsb", "#####\n#$@.#\n#####");
    desk.refuses(
        "eval --game sokoban --task stuck.xsb",
        "stuck.xsb, line 1, level 1: it is unsolvable",
    );
    desk.refuses("eval --game shop --task stuck.xsb", "shop reads no task files");
    desk.refuses("eval --game kuhn --task stuck.xsb", "--task is for a single-agent world");
}

#[test]
fn eval_and_train_warn_of_the_levels_that_they_leave_out() {
    let desk = Desk::new();
    // The file is as long as one of Boxoban's, and its author's name is in Latin-1.
    let padding = "; A comment.\n".repeat(9000);
    let levels = b"Author: Fran\xe7ois\n5#|#@$.#|5#\n\n12#|#@$7-.#|12#\n";
    desk.write("set.sok", [&levels[..], padding.as_bytes()].concat());
    let warning = "set.sok: 1 of 2 levels is left out:\n  \
        line 4, level 2: it is too large: 12 by 3, and the limit is 10 by 10\n";
    let said =
        desk.messages("eval --game sokoban --task set.sok --trials 8 --transcripts all.jsonl");
    assert!(said.starts_with("warning: ") && said.matches(warning).count() == 1, "{said}");
    let played: Vec<_> = desk.lines("all.jsonl").iter().map(|it| it["opponent"].clone()).collect();
    assert_eq!(played, ["#####|#@$.#|#####"; 8]);

    desk.write("set.toml", "game = 'sokoban'\nopponents = { 'set.sok' = 1 }");
    let said = desk.messages("train set.toml --out new --stop-after 0");
    assert!(said.starts_with("warning: ") && said.matches(warning).count() == 1, "{said}");
    let said = desk.messages("eval --game sokoban --task levels/three.xsb --trials 2");
    assert!(!said.contains("warning"), "{said}");
}

#[test]
fn a_recipe_has_its_world_s_protocol_unless_it_names_one() {
    let desk = Desk::new();
    for (name, rules, protocol) in
        [("a", "", "retry"), ("b", "[Rules]\nProtocol = 'fresh'", "fresh")]
    {
        desk.write("tools.toml", format!("game = 'Tools'\n{rules}"));
        desk.run(&format!("train tools.toml --out {name} --stop-after 0"));
        assert!(
            desk.text(&format!("{name}/config.toml"))
                .contains(&format!("protocol = \"{protocol}\""))
        );
    }
}

#[test]
fn a_person_tries_a_task_and_then_the_agent_does() {
    let desk = Desk::new();
    desk.write(
        "typed",
        "dance\r\n".to_owned() + &"Search[Oak LAMP]\r\nclick 1\r\nclick[buy]\r\n".repeat(3),
    );
    let mut command = desk.command("play --game shop --seed 1");
    let output = command.stdin(File::open(desk.path("typed")).unwrap()).output().unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    for words in [
        "Choose one of: search WORDS",
        "> search[ oak lamp ]\n[1]",
        "You did not manage it, and the agent",
    ] {
        assert!(shown.contains(words), "{shown}");
    }
}
