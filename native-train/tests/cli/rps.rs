//! The shipped agent of rock-paper-scissors.

use serde_json::Value;

use crate::Desk;

/// The mean points per throw over all episodes but the first.
fn after_the_first(report: &Value) -> f64 {
    let episodes = &report["episodes"].as_array().unwrap()[1..];
    episodes.iter().map(|it| it["mean"].as_f64().unwrap()).sum::<f64>() / episodes.len() as f64
}

#[test]
fn the_agent_reads_people_whose_quirks_it_never_met() {
    let report = Desk::new().eval("--game rps --opponent people --hands 20 --trials 200");
    assert!(after_the_first(&report) > 0.15, "{report}");
}

#[test]
fn its_notes_help_against_the_sample_opponent() {
    let desk = Desk::new();
    let flags = "--game rps --opponent opponents/rps.toml --hands 20 --episodes 4 --trials 100";
    let [own, blank] = ["", "--intervene blank"].map(|it| desk.eval(&format!("{flags} {it}")));
    assert!(after_the_first(&own) > after_the_first(&blank) + 0.03, "{own}\n{blank}");
}

#[test]
fn a_whole_match_against_a_strategist_costs_little_and_truncates_no_prompt() {
    let flags = "--game rps --opponent strategist --hands 20 --episodes 50 --trials 16";
    let report = Desk::new().eval(flags);
    assert!(after_the_first(&report) > -0.045, "{report}");
    assert_eq!(report["forgetful_prompts"], 0);
}
