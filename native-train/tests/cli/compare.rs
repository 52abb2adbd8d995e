//! `mage compare`, checked against the transcripts and the reports of `mage eval`.

use std::ops::ControlFlow;

use native_train::{CompareOptions, Event, Stopped, compare, find_game, is_bad_input, quiet};
use serde_json::{Value, json};

use crate::{Desk, STATION, extends};

/// The 97.5th percentile of Student's t with 29 degrees of freedom, from a table.
const T_29: f64 = 2.0452;
/// The sample run, whose model is tiny.
const TINY: &str = "--game kuhn --model run --episodes 2 --hands 1";

fn comparison(desk: &Desk, flags: &str) -> Value {
    serde_json::from_str(&desk.run(&format!("compare --json {flags}"))).unwrap()
}

fn transcripts(desk: &Desk, flags: &str) -> Vec<Value> {
    desk.run(&format!("eval {flags} --transcripts played.jsonl"));
    desk.lines("played.jsonl")
}

fn last_reward(transcript: &Value) -> f64 {
    transcript["rewards"].as_array().unwrap().last().unwrap().as_f64().unwrap()
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= tolerance, "{found} is not {expected}");
}

/// Checks a mean against the textbook's formulas. The interval is checked if there are 30 values.
#[track_caller]
fn assert_mean_of(found: &Value, values: &[f64]) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let stderr = (squares / (count - 1.0) / count).sqrt();
    assert_near(&found["mean"], mean, 1e-12);
    assert_near(&found["stderr"], stderr, 1e-12);
    if values.len() == 30 {
        assert_near(&found["interval"][0], mean - T_29 * stderr, 2e-4 * stderr + 1e-12);
        assert_near(&found["interval"][1], mean + T_29 * stderr, 2e-4 * stderr + 1e-12);
    }
}

/// Checks a group's scores and paired differences, given each arm's value in each trial.
#[track_caller]
fn assert_group(group: &Value, arms: &[Vec<f64>]) {
    assert_eq!(group["trials"], arms[0].len());
    assert_eq!(group["scores"][0]["difference"], Value::Null);
    for (index, values) in arms.iter().enumerate() {
        assert_mean_of(&group["scores"][index], values);
        if index > 0 {
            let differences: Vec<_> = values.iter().zip(&arms[0]).map(|(a, b)| a - b).collect();
            assert_mean_of(&group["scores"][index]["difference"], &differences);
        }
    }
}

#[test]
fn the_paired_statistics_are_those_of_the_transcripts() {
    let (desk, shared) = (Desk::new(), "--game kuhn --hands 2 --trials 30 --seed 5");
    let found = comparison(&desk, &format!("{shared} --arms agent,blank,swap,random,reflexion"));
    let flags =
        ["", "--intervene blank", "--intervene swap", "--scripted random", "--method reflexion"];
    let played = flags.map(|flags| transcripts(&desk, &format!("{shared} {flags}")));
    let against = |name: Option<&str>| {
        let is_kept = |trial: &&Value| name.is_none_or(|name| trial["opponent"] == name);
        played.each_ref().map(|arm| arm.iter().filter(is_kept).map(last_reward).collect())
    };
    assert_group(&found["overall"], &against(None));
    assert_near(&found["overall"]["floor"], 0.125, 1e-9);
    assert_near(&found["overall"]["ceiling"], 0.325, 1e-9);
    let first_rewards: Vec<_> =
        played[0].iter().map(|it| it["rewards"][0].as_f64().unwrap()).collect();
    assert_mean_of(&found["overall"]["scores"][0]["episodes"][0], &first_rewards);

    let names = ["conservative", "aggressive", "balanced", "station", "random"];
    assert_eq!(column(&found["by_opponent"], "name"), json!(names));
    for (index, name) in names.into_iter().enumerate() {
        assert_group(&found["by_opponent"][index], &against(Some(name)));
    }
    // Against one who never bets and always calls, K wins 2, Q breaks even and J loses 1.
    assert_near(&found["by_opponent"][3]["ceiling"], 1.0 / 3.0, 1e-9);

    for (index, trial) in found["trials"].as_array().unwrap().iter().enumerate() {
        let saved = &played[0][index];
        let expected = json!({
            "trial": index, "luck": saved["replay"]["luck"], "seat": saved["seat"],
            "opponent": "pool", "family": saved["opponent"],
            "scores": played.each_ref().map(|arm| last_reward(&arm[index])),
        });
        assert_eq!(*trial, expected);
    }
}

#[test]
fn several_opponents_share_their_deals_so_each_seed_counts_once() {
    let (desk, shared) = (Desk::new(), "--game kuhn --trials 30");
    desk.write("a, b.toml", STATION);
    let flags = "--arms generic,random --opponent 'a, b.toml' --opponent Conservative,nash";
    let found = comparison(&desk, &format!("{shared} {flags}"));
    let names = ["a, b.toml", "conservative", "nash"];
    assert_eq!(column(&found["by_opponent"], "name"), json!(names));
    let scores = names.map(|name| {
        ["generic", "random"].map(|script| {
            let flags = format!("{shared} --scripted {script} --opponent '{name}'");
            transcripts(&desk, &flags).iter().map(last_reward).collect::<Vec<_>>()
        })
    });
    for (index, arms) in scores.iter().enumerate() {
        assert_group(&found["by_opponent"][index], arms);
    }
    let of_seed =
        |arm: usize, trial: usize| scores.iter().map(|it| it[arm][trial]).sum::<f64>() / 3.0;
    assert_group(
        &found["overall"],
        &[0, 1].map(|arm| (0..30).map(|it| of_seed(arm, it)).collect()),
    );
    assert_near(&found["overall"]["ceiling"], (1.0 / 3.0 + 1.0 / 4.0) / 3.0, 1e-9);
}

#[test]
fn under_retry_the_score_is_pass_at_k() {
    let (desk, shared) = (Desk::new(), "--game treasure --trials 30");
    let found = comparison(&desk, &format!("{shared} --arms generic,random"));
    assert_eq!(found["measure"], "Pass@3");
    for (index, script) in ["generic", "random"].into_iter().enumerate() {
        let report = desk.eval(&format!("{shared} --scripted {script}"));
        let (score, figure) =
            (&found["overall"]["scores"][index], |it: &Value| it.as_f64().unwrap());
        assert_near(&score["mean"], figure(&report["pass_at_k"]), 1e-12);
        assert_near(
            &score["episodes"][0]["mean"],
            figure(&report["episodes"][0]["win_rate"]),
            1e-12,
        );
        assert_near(&found["overall"]["ceiling"], figure(&report["ceiling"]), 1e-12);
        // Wilson's interval ends at the two chances that are 1.96 standard errors from the share won.
        for end in score["interval"].as_array().unwrap().iter().map(figure) {
            let distance = (end - figure(&score["mean"])).abs();
            assert_near(&distance.into(), 1.96 * (end * (1.0 - end) / 30.0).sqrt(), 1e-5);
        }
    }
    // Agresti and Min's interval is Wald's, with half a trial more in each cell of the 2 × 2 table.
    let scores = column(&found["trials"], "scores");
    let [gained, lost] = [json!([0.0, 1.0]), json!([1.0, 0.0])].map(|cell| {
        (scores.as_array().unwrap().iter().filter(|it| **it == cell).count() as f64 + 0.5) / 32.0
    });
    let reach = 1.96 * ((gained + lost - (gained - lost).powi(2)) / 32.0).sqrt();
    let interval = &found["overall"]["scores"][1]["difference"]["interval"];
    assert_near(&interval[0], gained - lost - reach, 1e-5);
    assert_near(&interval[1], gained - lost + reach, 1e-5);
}

#[test]
fn no_win_in_twenty_trials_still_leaves_an_interval() {
    let found =
        comparison(&Desk::new(), "--game household --arms generic,random --episodes 1 --trials 20");
    let random = &found["overall"]["scores"][1];
    assert_eq!([&random["mean"], &random["difference"]["mean"]], [0.0, 0.0]);
    assert_near(&random["interval"][0], 0.0, 1e-12);
    assert_near(&random["interval"][1], 0.1611, 1e-4);
    assert_near(&random["difference"]["interval"][1], 1.96 / 22.0, 1e-5);
}

#[test]
fn the_default_arms_are_those_that_can_apply() {
    let desk = Desk::new();
    let arms =
        |flags: &str| column(&comparison(&desk, &format!("{flags} --trials 2"))["arms"], "name");
    assert_eq!(arms("--game kuhn --scripted generic"), json!(["agent", "blank"]));
    let agent_alone = "--game kuhn --model run/int8/mage --episodes 2 --hands 1";
    assert_eq!(arms(agent_alone), json!(["agent", "blank", "swap"]));
    let messages = desk.messages(&format!("compare {agent_alone} --trials 2"));
    assert!(messages.contains("control is left out: run/int8/mage was trained"), "{messages}");
    desk.refuses("compare --game kuhn --scripted random", "like --arms agent,generic");
}

#[test]
fn the_control_is_the_one_that_eval_chooses() {
    let (desk, shared) =
        (Desk::new(), "--game kuhn --model run --episodes 1 --hands 1 --trials 20");
    let found = comparison(&desk, &format!("{shared} --temperature 3"));
    let report = desk.eval(&format!("{shared} --control"));
    assert_eq!(column(&found["arms"], "name"), json!(["agent", "control"]));
    assert_eq!(column(&found["arms"], "temperature"), json!([3.0, report["temperature"]]));
    assert_eq!(found["arms"][1]["plan"], report["plan"]);
    assert_eq!(found["overall"]["scores"][1]["mean"], report["episodes"][0]["mean"]);
}

#[test]
fn an_arm_can_be_another_model_under_a_condition() {
    let (desk, shared) = (Desk::new(), "--game kuhn --episodes 2 --hands 2 --trials 12");
    let found =
        comparison(&desk, &format!("{shared} --model run --arms 'Shipped, ./run:BLANK,agent'"));
    for (index, flags) in ["", "--model run --intervene blank", "--model run"].iter().enumerate() {
        let report = desk.eval(&format!("{shared} {flags}"));
        assert_eq!(found["overall"]["scores"][index]["mean"], report["episodes"][1]["mean"]);
    }
    assert_eq!(column(&found["arms"], "model"), json!([null, "./run", "run"]));
}

/// Whatever the agent does, it gets 1 from `kind` and −2 from `<mean>`.
#[cfg(unix)]
#[test]
fn a_bridged_game_is_split_by_its_named_opponents() {
    let script = r#"while read -r line; do case $line in
        *hello*) echo '{"protocol": 2, "name": "doors", "bounds": true, "opponents": [{"name": "kind"}, {"name": "<mean>"}]}';;
        *bounds*mean*kind*) echo '{"floor": -1, "ceiling": -0.5}';;
        *bounds*) echo '{}';;
        *reset*kind*) echo '{"text": "Gold.", "reward": 1, "done": true}';;
        *reset*) echo '{"text": "A goat.", "reward": -2, "done": true}';;
    esac; done"#;
    let desk = Desk::new();
    desk.write("game.sh", script);
    let flags = "--game 'bridge:sh game.sh' --arms generic,random --trials 12 --plot doors.svg";
    let found = comparison(&desk, flags);
    assert_eq!(column(&found["by_opponent"], "name"), json!(["kind", "<mean>"]));
    let means = [0, 1].map(|group| column(&found["by_opponent"][group]["scores"], "mean"));
    assert_eq!(means, [json!([1.0, 1.0]), json!([-2.0, -2.0])]);
    assert_eq!([&found["overall"]["floor"], &found["overall"]["ceiling"]], [-1.0, -0.5]);
    let svg = desk.text("doors.svg");
    assert!(svg.contains(">&lt;mean&gt;<") && !svg.contains("NaN"), "{svg}");
}

#[test]
fn the_table_and_the_plot_show_the_figures_of_the_json() {
    let (desk, flags) =
        (Desk::new(), "--game kuhn --opponent station --arms random,tutor --trials 200");
    let tutor = &comparison(&desk, flags)["overall"]["scores"][1];
    let number = |it: &Value| format!("{:+.3}", it.as_f64().unwrap()).replace('-', "−");
    let (score, change) = (number(&tutor["mean"]), number(&tutor["difference"]["mean"]));
    let [low, high] = [0, 1].map(|end| number(&tutor["difference"]["interval"][end]));
    let table = desk.run(&format!("compare {flags} --plot plots/a.SVG"));
    let words = table.split_whitespace().collect::<Vec<_>>().join(" ");
    let stderr = tutor["stderr"].as_f64().unwrap();
    assert!(
        words.contains(&format!("tutor {score} ± {stderr:.3} {change} {low} to {high}")),
        "{table}"
    );
    assert!(table.contains("overall (200 trials, ceiling +0.333)"), "{table}");

    let svg = desk.text("plots/a.SVG");
    assert!(svg.contains(&format!(">{change} [{low}, {high}]<")), "{svg}");
    // The second dot is the tutor's score. It has to stand where the first two ticks say.
    let after = |start: &'static str| svg.split(start).skip(1);
    let x = |element: &str| element.split('"').next().unwrap().parse::<f64>().unwrap();
    let tick = |element: &str| {
        let label = element.split(['>', '<']).nth(1)?.replace('−', "-");
        Some((x(element), label.parse::<f64>().ok()?))
    };
    let ticks: Vec<_> = after("<text x=\"").filter_map(tick).collect();
    let ((left, first), (right, second)) = (ticks[0], ticks[2]);
    let dot = x(after("<circle cx=\"").nth(1).unwrap());
    assert_near(&tutor["mean"], first + (dot - left) / (right - left) * (second - first), 0.003);
}

#[test]
fn one_trial_has_no_standard_error() {
    let (desk, flags) = (Desk::new(), "--game kuhn --arms generic,random --trials 1");
    let difference = &comparison(&desk, flags)["overall"]["scores"][1]["difference"];
    assert!(difference["stderr"].is_null() && difference["interval"].is_null(), "{difference}");
    let table = desk.run(&format!("compare {flags} --plot one.svg"));
    assert!(!table.contains("± 0") && !desk.text("one.svg").contains("NaN"), "{table}");
}

#[test]
fn the_json_has_all_that_the_sample_has() {
    let desk = Desk::new();
    let sample: Value = serde_json::from_slice(&desk.read("comparison.json")).unwrap();
    let found =
        comparison(&desk, "--game kuhn --opponent station,nash --arms agent,blank --trials 2");
    assert!(extends(&found, &sample), "{found}");
    assert_eq!(found["format"], 1);
    assert_eq!(column(&found["trials"], "luck"), column(&sample["trials"], "luck"));
}

#[test]
fn mistakes_are_refused_before_any_trial_is_played() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("folder.svg")).unwrap();
    for (flags, words) in [
        ("--arms agent", "at least two arms"),
        ("--arms agent,blnk", "unknown arm \"blnk\""),
        ("--arms agent,run:blnk", "(blank, swap, control, react, reflexion, a-mem)"),
        ("--arms blank,agent:blank", "--arms names agent:blank twice"),
        ("--arms agent,./absent", "the arm ./absent: "),
        ("--arms agent,random:swap", "the arm random:swap: it needs a model"),
        ("--arms agent,blank --memory none", "the arm blank: it needs a memory"),
        ("--arms generic,random", "put agent in --arms"),
        ("--opponent nash,NASH", "--opponent names NASH twice"),
        ("--opponent nash,nobody", "unknown opponent \"nobody\""),
        ("--plot a.png", "must end in .svg"),
        ("--plot folder.svg", "it is not a plain file"),
    ] {
        desk.refuses(&format!("compare {TINY} --trials 10000000 {flags}"), words);
    }
}

#[test]
fn the_library_counts_all_arms_as_one_job_and_can_be_stopped() {
    let (game, mut options) = (find_game("kuhn").unwrap(), CompareOptions::default());
    options.arms = vec!["generic".into(), "random".into()];
    options.opponents = vec!["nash".into(), "station".into()];
    options.evaluation.trials = 5;
    let counts_until = |last: usize| {
        let mut counts = Vec::new();
        let result = compare(game, &options, |event| {
            if let Event::Played { done, total, .. } = event {
                counts.push((done, total));
            }
            let is_over = counts.last().is_some_and(|count| count.0 >= last);
            if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        counts.dedup();
        (result, counts)
    };
    let (result, counts) = counts_until(usize::MAX);
    assert_eq!(counts, [0, 5, 10, 15, 20].map(|done| (done, 20)));
    let flags = "--game kuhn --arms generic,random --opponent nash,station --trials 5";
    assert_eq!(format!("{}\n", result.unwrap()), Desk::new().run(&format!("compare {flags}")));
    let (result, counts) = counts_until(10);
    assert!(result.unwrap_err().is::<Stopped>());
    assert_eq!(counts.last(), Some(&(10, 20)));

    options.evaluation.control = true;
    assert!(is_bad_input(&compare(game, &options, quiet).unwrap_err()));
}

#[test]
fn regrets_are_those_of_the_transcripts() {
    let (desk, flags) = (Desk::new(), "--game kuhn --trials 30");
    let [agent, blank] = ["", "--intervene blank"].map(|arm| {
        let played = transcripts(&desk, &format!("{flags} {arm}"));
        Vec::from_iter(played.iter().map(|it| it["episodes"][2]["regret"].as_f64().unwrap()))
    });
    let overall = &comparison(&desk, &format!("{flags} --arms agent,blank --regret"))["overall"];
    let differences: Vec<_> = blank.iter().zip(&agent).map(|(a, b)| a - b).collect();
    assert_mean_of(&overall["scores"][0], &agent);
    assert_mean_of(&overall["scores"][1]["difference"], &differences);
    assert!(overall["floor"].is_null() && overall["ceiling"].is_null());
}

#[test]
fn regret_under_retry_is_refused_before_a_model_is_opened() {
    for game in ["kuhn --protocol retry", "sokoban"] {
        let line = format!("compare --game {game} --model absent --arms agent,blank --regret");
        Desk::new().refuses(&line, "--regret needs --protocol fresh");
    }
}
