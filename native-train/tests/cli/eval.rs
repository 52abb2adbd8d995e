use serde_json::{Value, json};

use crate::{Desk, extends};

fn last(report: &Value, key: &str) -> f64 {
    report["episodes"][2][key].as_f64().unwrap()
}

fn regret(report: &Value) -> f64 {
    report["episodes"][2]["regret"]["mean"].as_f64().unwrap()
}

fn assert_notes_can_be_believed(report: &Value) {
    assert!(report["reflections"]["true"].as_f64() >= Some(0.99), "{report}");
    assert!(report["reflections"]["plan_kept"].as_f64() >= Some(0.9), "{report}");
}

/// The seeds are fixed, and the targets that are met narrowly have as many trials as `docs/results.md`.
#[test]
fn the_shipped_kuhn_agent_meets_its_targets() {
    let desk = Desk::new();
    let eval = |flags| desk.eval(&format!("--game kuhn --trials 2000 {flags}"));
    let report = eval("--trials 10000");
    assert!(regret(&report) <= 0.03, "{report}");
    assert!(regret(&eval("--intervene blank")) >= regret(&report) + 0.05);
    assert!(regret(&eval("--intervene swap")) >= regret(&report) + 0.12);
    assert_notes_can_be_believed(&report);
    assert!(report["reflections"]["plan_coverage"].as_f64() >= Some(0.5));
    // The control cannot beat the floor, which is 0.2 below the ceiling, by more than noise.
    assert!(regret(&desk.control("kuhn", "--trials 2000")) >= 0.19);

    let habits = eval("--opponent habits --trials 20000");
    let [floor, ceiling] = ["floor", "ceiling"].map(|key| habits[key].as_f64().unwrap());
    assert!(regret(&habits) <= 0.45 * (ceiling - floor), "{habits}");
    assert!(regret(&eval("--opponent nash")) <= 0.03);
}

#[test]
fn the_shipped_tictactoe_agent_meets_its_targets() {
    let desk = Desk::new();
    let eval = |flags| desk.eval(&format!("--game tictactoe --trials 3000 {flags}"));
    assert!(last(&eval("--seat first --opponent random"), "win_rate") >= 0.93);
    assert!(last(&eval("--seat first --opponent mcts-1000 --trials 1000"), "loss_rate") <= 0.005);
    assert!(
        eval("--seat first --opponent mcts-100 --protocol retry")["pass_at_k"].as_f64()
            >= Some(0.85)
    );
    // These are the trials of the published figure, which is within a standard error of its target.
    let report = eval("--seat second --trials 10000");
    let lead_over = |other: Value| last(&report, "mean") - last(&other, "mean");
    assert!(last(&report, "mean") >= 0.65, "{report}");
    assert!(lead_over(eval("--seat second --intervene blank")) >= 0.2);
    assert!(lead_over(eval("--seat second --intervene swap")) >= 0.2);
    assert!(lead_over(desk.control("tictactoe", "--seat second")) >= 0.5);
    assert_notes_can_be_believed(&report);
}

#[test]
fn the_control_finds_the_plan_that_exploits_a_known_opponent() {
    // An opponent who always calls is beaten by betting K and never J.
    let report =
        Desk::new().eval("--game kuhn --opponent station --hands 2 --control --trials 200");
    let plan = report["plan"].as_str().unwrap();
    for rule in ["K and go first: I bet", "K and they check: I bet", "J and go first: I check"] {
        assert!(plan.contains(rule), "{plan}");
    }
    assert!(regret(&report) < 0.03 && report["method"] == "reflexion", "{report}");
}

#[test]
fn the_report_names_the_weights_and_gives_one_trial_no_error() {
    let desk = Desk::new();
    let flags = "--game kuhn --hands 2 --trials 1 --model";
    assert_eq!(
        ["run", "run/float/mage"].map(|it| desk.eval(&format!("{flags} {it}"))["weights"].take()),
        ["int8", "float"]
    );
    let table = desk.run(&format!("eval {flags} run"));
    assert!(table.contains("int8 weights") && !table.contains('±'), "{table}");
}

#[test]
fn the_report_has_its_promised_keys_and_agrees_with_the_transcripts() {
    let desk = Desk::new();
    let report = desk.eval("--game kuhn --trials 50 --transcripts out/all.jsonl");
    let promised = json!({
        "episodes": [{ "mean": 0, "stderr": 0, "win_rate": 0, "loss_rate": 0 }],
        "pass_at_k": 0, "floor": 0, "ceiling": 0, "reflections": { "well_formed": 0, "true": 0, "plan_kept": 0 },
    });
    assert!(extends(&report, &promised), "{report}");

    let lines = desk.lines("out/all.jsonl");
    assert!(extends(&lines[0], &desk.lines("transcripts.jsonl")[0]));
    let finals: Vec<f64> = lines.iter().map(|line| line["rewards"][2].as_f64().unwrap()).collect();
    let mean = finals.iter().sum::<f64>() / 50.0;
    let variance = finals.iter().map(|reward| (reward - mean).powi(2)).sum::<f64>() / 49.0;
    assert!((last(&report, "mean") - mean).abs() < 1e-12);
    assert!((last(&report, "stderr") - (variance / 50.0).sqrt()).abs() < 1e-12);
}

#[test]
fn a_seed_repeats_and_another_differs() {
    let eval = |seed| {
        Desk::new().eval(&format!("--game tictactoe --opponent random --trials 40 --seed {seed}"))["episodes"].take()
    };
    assert_eq!(eval(1), eval(1));
    assert_ne!(eval(1), eval(2));
}

#[test]
fn retry_plays_on_only_where_nothing_is_won_yet() {
    let report = Desk::new().eval("--game KUHN --protocol Retry --trials 200");
    let [first, second] = [0, 1].map(|episode| &report["episodes"][episode]);
    let wins = (200.0 * first["win_rate"].as_f64().unwrap()).round() as u64;
    assert_eq!(second["trials"], 200 - wins);
    assert!(report["floor"].is_null());
}

#[test]
fn the_longest_settings_fit_the_context() {
    let report = Desk::new().eval(
        "--game kuhn --hands 20 --episodes 10 --opponent aggressive --method reflexion --trials 20",
    );
    assert_eq!(report["episodes"].as_array().unwrap().len(), 10);
}

#[test]
fn an_opponent_file_may_be_utf_16() {
    let desk = Desk::new();
    let text = format!("\u{feff}{}", desk.text("opponents/kuhn.toml").replace('\n', "\r\n"));
    desk.write("wide.toml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let eval =
        |file| desk.eval(&format!("--game kuhn --trials 20 --opponent {file}"))["episodes"].take();
    assert_eq!(eval("wide.toml"), eval("opponents/kuhn.toml"));
}

#[cfg(unix)]
#[test]
fn an_opponent_file_may_come_through_a_pipe() {
    use std::io::Write;

    let (desk, (reader, mut writer)) = (Desk::new(), std::io::pipe().unwrap());
    writer.write_all(&desk.read("opponents/kuhn.toml")).unwrap();
    drop(writer);
    let output = desk
        .command("eval --game kuhn --trials 2 --opponent /dev/stdin")
        .stdin(reader)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn int8_scores_as_the_floats_do() {
    let desk = Desk::new();
    for game in ["kuhn", "tictactoe"] {
        crate::copy(&crate::repository().join("models").join(game).join("mage"), &desk.path(game));
        let [int8, float] = [String::new(), format!("--model {game}")].map(|model| {
            desk.eval(&format!("--game {game} --trials 600 {model}"))["episodes"][2].clone()
        });
        // With the same deals, the two means differ by far less than the standard error of either.
        let [a, b, error] =
            [&int8["mean"], &float["mean"], &float["stderr"]].map(|it| it.as_f64().unwrap());
        assert!((a - b).abs() < error, "{game}: {a} in int8, {b} in floats");
    }
}
