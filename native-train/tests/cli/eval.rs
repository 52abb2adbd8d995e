use serde_json::{Value, json};

use crate::{Desk, extends};

fn last(report: &Value, key: &str) -> f64 {
    report["episodes"][2][key].as_f64().unwrap()
}

/// Fewer trials than `docs/results.md` has, but enough to tell. The seeds are fixed.
#[test]
fn the_shipped_kuhn_agent_meets_its_targets() {
    let eval = |flags| Desk::new().eval(&format!("--game kuhn --trials 3000 {flags}"));
    let report = eval("");
    let lead_over = |flags| last(&report, "mean") - last(&eval(flags), "mean");
    assert!(last(&report, "mean") >= 0.26, "{report}");
    assert!(lead_over("--intervene blank") >= 0.05);
    assert!(lead_over("--intervene swap") >= 0.12);
    assert!(lead_over("--method reflexion") >= 0.10);
    assert!(report["reflections"]["well_formed"].as_f64() >= Some(0.99));
    assert!(report["reflections"]["true"].as_f64() >= Some(0.95));
}

#[test]
fn the_shipped_tictactoe_agent_meets_its_targets() {
    let eval = |flags| Desk::new().eval(&format!("--game tictactoe --trials 3000 {flags}"));
    assert!(last(&eval("--seat first --opponent random"), "win_rate") >= 0.93);
    assert!(last(&eval("--seat first --split ood"), "loss_rate") <= 0.05);
    let report = eval("--seat second");
    let lead_over = |flags| last(&report, "mean") - last(&eval(flags), "mean");
    assert!(lead_over("--seat second --intervene blank") >= 0.05);
    assert!(lead_over("--seat second --method reflexion") >= 0.10);
    assert!(report["reflections"]["well_formed"].as_f64() >= Some(0.99));
    assert!(report["reflections"]["true"].as_f64() >= Some(0.95));
}

#[test]
fn the_report_has_its_promised_keys_and_agrees_with_the_transcripts() {
    let desk = Desk::new();
    let report = desk.eval("--game kuhn --trials 50 --transcripts out/all.jsonl");
    let promised = json!({
        "episodes": [{ "mean": 0, "stderr": 0, "win_rate": 0, "loss_rate": 0 }],
        "pass_at_k": 0, "floor": 0, "ceiling": 0, "reflections": { "well_formed": 0, "true": 0 },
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
        // With the same luck, they differ by far less than one's own error.
        let [a, b, error] =
            [&int8["mean"], &float["mean"], &float["stderr"]].map(|it| it.as_f64().unwrap());
        assert!((a - b).abs() < error, "{game}: {a} in int8, {b} in floats");
    }
}
