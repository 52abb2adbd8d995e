//! Which format's defaults a recipe gets, and the samples of format 2.

use crate::Desk;

const SMALL: &str =
    "--set model.layers=1 --set warm_start.meta_episodes=2 --set warm_start.steps=2";

/// The format and the teacher of a run.
fn kind(desk: &Desk, run: &str) -> String {
    let config: toml::Table = desk.text(&format!("{run}/config.toml")).parse().unwrap();
    let teacher = config["warm_start"].get("teacher").and_then(toml::Value::as_str);
    format!("{} {}", config["format"], teacher.unwrap_or("tutor"))
}

#[test]
fn a_recipe_is_generic_unless_it_or_its_base_model_says_otherwise() {
    let desk = Desk::new();
    desk.write("bare.toml", "game = 'kuhn'");
    for (at, (arguments, expected)) in [
        ("bare.toml", "2 generic"),
        ("bare.toml --model format-2/run", "2 generic"),
        ("bare.toml --set warm_start.teacher=tutor", "2 tutor"),
        ("bare.toml --set format=1", "1 tutor"),
        ("bare.toml --model run", "1 tutor"),
        ("kuhn --model run", "1 tutor"),
    ]
    .into_iter()
    .enumerate()
    {
        desk.run(&format!("train {arguments} {SMALL} --out {at} --stop-after 0"));
        assert_eq!(kind(&desk, &at.to_string()), expected, "{arguments}");
    }
}

#[test]
fn a_run_that_began_under_format_1_is_resumed_by_the_same_command() {
    let desk = Desk::new();
    desk.write("bare.toml", "game = 'tictactoe'");
    // Each first command writes what the second wrote in the release that had only format 1.
    for (run, then, now) in
        [("a", "bare.toml --set format=1", "bare.toml"), ("b", "kuhn-tutor", "kuhn")]
    {
        desk.run(&format!("train {then} {SMALL} --out {run} --stop-after 1"));
        desk.run(&format!("train {now} {SMALL} --out {run} --stop-after 1"));
        assert_eq!(
            (kind(&desk, run).as_str(), desk.lines(&format!("{run}/metrics.jsonl")).len()),
            ("1 tutor", 2)
        );
    }
}

#[test]
fn the_sample_run_of_format_2_resumes_and_its_models_play() {
    let desk = Desk::new();
    assert_eq!(
        desk.eval("--game kuhn --model format-2/run --trials 2 --hands 2")["method"],
        "mage"
    );
    let before = desk.lines("format-2/run/metrics.jsonl");
    desk.run("train format-2/run/config.toml --out format-2/run");
    let after = desk.lines("format-2/run/metrics.jsonl");
    assert_eq!((before.len(), after.len(), &after[..5]), (5, 6, &before[..]));
    desk.run("train format-2/recipe.toml --out new");
}
