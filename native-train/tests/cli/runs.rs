//! Runs as people manage them: extended, scored before they end, and watched as they train.

use std::{fs, ops::ControlFlow, time::Duration};

use native_train::{Event, RecipeOptions, TrainOptions, find_game, load_recipe, train};
use serde_json::Value;

use crate::{Desk, copy};

const WEIGHTS: &str = "float/mage/model.safetensors";
const EVENTS: &str = "events.out.tfevents.mage";
const EVAL: &str = "--game kuhn --episodes 2 --hands 2 --trials 8";

fn config(desk: &Desk, run: &str) -> toml::Table {
    desk.text(&format!("{run}/config.toml")).parse().unwrap()
}

fn context(desk: &Desk, run: &str) -> u64 {
    let config = desk.read(&format!("{run}/float/mage/config.json"));
    serde_json::from_slice::<Value>(&config).unwrap()["max_position_embeddings"].as_u64().unwrap()
}

fn column(desk: &Desk, file: &str, key: &str) -> Vec<Value> {
    desk.lines(file).iter().map(|line| line[key].clone()).collect()
}

/// Runs a command that must exit with status 2, and gives what it wrote to standard error.
fn failure(desk: &Desk, line: &str) -> String {
    let output = desk.command(line).output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn raising_the_updates_extends_a_run_and_stretches_its_schedules() {
    let desk = Desk::new();
    let line = "train recipe.toml --out new --set mage.warm_up=1";
    desk.run(&format!("{line} --set mage.updates=4"));
    let before = desk.text("new/metrics.jsonl");
    let messages = desk.messages(&format!("{line} --set mage.updates=8"));
    assert!(messages.contains("extended from 4 to 8 updates") && !messages.contains("warning"));
    assert!(desk.text("new/metrics.jsonl").starts_with(&before));
    assert_eq!(config(&desk, "new")["mage"]["updates"].as_integer(), Some(8));

    // The rate falls by 1.9 of its peak over a whole run: by 0.475 an update of 4, and 0.2375 of 8.
    let rates = column(&desk, "new/metrics.jsonl", "learning_rate");
    let shares = [1.0, 1.0, 1.0, 0.525, 1.0, 0.7625, 0.525, 0.2875];
    assert_eq!(rates.len(), 3 + shares.len());
    for (rate, share) in rates[3..].iter().zip(shares) {
        assert!((rate.as_f64().unwrap() - 0.001 * share).abs() < 1e-12, "{rates:?}");
    }
    desk.refuses(&format!("{line} --set mage.updates=4"), "(mage.updates is 8, not 4)");
    desk.refuses(&format!("{line} --set mage.updates=9 --seed 1"), "(seed is 7, not 1)");
    assert_eq!(config(&desk, "new")["mage"]["updates"].as_integer(), Some(8));
}

#[test]
fn a_run_that_is_extended_before_its_first_update_ends_as_the_longer_run_does() {
    let desk = Desk::new();
    desk.run("train format-2/recipe.toml --out whole");
    desk.run("train format-2/recipe.toml --out extended --set mage.updates=0");
    desk.run("train format-2/recipe.toml --out extended");
    assert!(desk.read(&format!("extended/{WEIGHTS}")) == desk.read(&format!("whole/{WEIGHTS}")));

    // A method that takes no updates has none to raise.
    desk.run("train recipe.toml --out untrained --set method=reflexion");
    let line = "train recipe.toml --out untrained --set method=reflexion --set mage.updates=9";
    desk.refuses(line, "other settings");
}

#[test]
fn an_extended_run_exports_the_best_weights_of_both_its_parts() {
    let desk = Desk::new();
    desk.run("train format-2/run/config.toml --out format-2/run");
    let messages =
        desk.messages("train format-2/run/config.toml --out format-2/run --set mage.updates=6");
    let lines = desk.lines("format-2/run/metrics.jsonl");
    let scores =
        lines.iter().filter_map(|it| Some((it["step"].as_u64()?, it["validation"].as_f64()?)));
    assert_eq!(Vec::from_iter(scores.clone().map(|it| it.0)), [4, 5, 6, 7, 9]);
    let (best, _) = scores.max_by(|one, other| one.1.total_cmp(&other.1)).unwrap();
    assert!(messages.contains(&format!("The weights of step {best} are kept")), "{messages}");
}

#[test]
fn a_run_that_is_training_is_scored_as_if_it_had_been_stopped_there() {
    let desk = Desk::new();
    let (source, mut options) = (desk.path("format-2/recipe.toml"), TrainOptions::default());
    let recipe = load_recipe(source.to_str().unwrap(), &RecipeOptions::default()).unwrap();
    options.checkpoint_every = Duration::ZERO;
    let mut step = 0;
    let watch = |event: Event<'_>| {
        match event {
            Event::TrainingStarted { .. } => {
                desk.refuses(
                    &format!("eval {EVAL} --model live"),
                    "not saved its first checkpoint",
                );
            }
            Event::Step(progress) => step = progress.step,
            Event::CheckpointSaved if [2, 5].contains(&step) => {
                desk.run(&format!("train format-2/recipe.toml --out {step} --stop-after {step}"));
                for flags in ["", "--method reflexion"] {
                    let eval = |run: &str| desk.eval(&format!("{EVAL} {flags} --model {run}"));
                    assert_eq!(eval("live"), eval(&step.to_string()));
                }
                let messages = desk.messages(&format!("eval {EVAL} --model live"));
                assert!(messages.contains(&format!("checkpoint at step {step}")), "{messages}");
                desk.refuses("eval --game tictactoe --model 2", "plays kuhn");
                desk.run(&format!("export live --float --out {step}/export"));
                let exported = desk.read(&format!("{step}/export/model.safetensors"));
                assert!(exported == desk.read(&format!("{step}/{WEIGHTS}")));
                assert_eq!(desk.text("live/curve.svg"), desk.text(&format!("{step}/curve.svg")));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    };
    train(find_game("kuhn").unwrap(), &recipe, &desk.path("live"), &options, watch).unwrap();
    assert!(desk.path("2").exists() && desk.path("5").exists());
    assert!(!desk.messages(&format!("eval {EVAL} --model live")).contains("warning"));
}

#[test]
fn a_run_that_was_killed_is_scored_at_its_checkpoint_and_not_at_an_older_export() {
    let desk = Desk::new();
    let weights = |run: &str| {
        let out = format!("{run}-export");
        let messages = desk.messages(&format!("export {run} --out {out}"));
        let weights = desk.read(&format!("{out}/model.safetensors"));
        fs::remove_dir_all(desk.path(&out)).unwrap();
        (weights, messages.contains("was interrupted"))
    };
    desk.run("train lora-run/config.toml --out lora-run --stop-after 0");
    for run in ["run", "lora-run"] {
        let (early, later) = (weights(run), format!("later-{run}"));
        copy(&desk.path(run), &desk.path(&later));
        desk.run(&format!("train {later}/config.toml --out {later} --set mage.updates=3"));
        let late = weights(&later);
        assert!(early.0 != late.0 && !early.1 && !late.1);

        let take = |file| copy(&desk.path(&later).join(file), &desk.path(run).join(file));
        if run == "run" {
            take("metrics.jsonl");
            assert!(weights(run) == (early.0, true));
        }
        take("checkpoint.safetensors");
        assert!(weights(run) == (late.0, true), "{run}");
    }
}

#[test]
fn a_checkpoint_of_an_earlier_release_gives_the_models_that_it_exported() {
    let desk = Desk::new();
    let eval =
        || ["", "--method reflexion"].map(|it| desk.eval(&format!("{EVAL} {it} --model run")));
    let exported = eval();
    for folder in ["run/float", "run/int8"] {
        fs::remove_dir_all(desk.path(folder)).unwrap();
    }
    assert_eq!(eval(), exported);
    assert!(failure(&desk, "eval --game tictactoe --model run").contains("plays kuhn"));
}

#[test]
fn the_sample_run_that_was_killed_plays_resumes_and_knows_its_own_recipe() {
    let desk = Desk::new();
    assert_eq!(desk.eval(&format!("{EVAL} --model killed-run"))["method"], "mage");
    let (recipe, rollouts) =
        (desk.text("killed-run/config.toml"), desk.text("killed-run/rollouts.jsonl"));
    let line = "train killed-run/config.toml --out killed-run";
    desk.write("killed-run/config.toml", recipe.replace("seed = 7", "seed = 8"));
    desk.refuses(line, "(seed is 7, not 8)");
    desk.write("killed-run/config.toml", recipe);
    assert!(!desk.messages(line).contains("warning"));
    assert_eq!(desk.lines("killed-run/metrics.jsonl").len(), 6);
    assert_eq!(desk.text("killed-run/rollouts.jsonl"), rollouts);
}

#[test]
fn another_run_s_checkpoint_is_refused() {
    let desk = Desk::new();
    let old_checkpoint = desk.read("run/checkpoint.safetensors");
    desk.run("train recipe.toml --out mine --stop-after 1");
    let mine = desk.read("mine/checkpoint.safetensors");
    for (run, flag, checkpoint, words) in [
        ("wide", "--set model.width=16", &old_checkpoint, "(model.width is 8, not 16)"),
        ("seed", "--seed 8", &mine, "(seed is 7, not 8)"),
        ("method", "--set method=grpo", &mine, r#"(method is "mage", not "grpo")"#),
        ("chat", "--model chat", &old_checkpoint, "another shape than the one that `base`"),
    ] {
        desk.run(&format!("train recipe.toml --out {run}-run {flag} --stop-after 0"));
        let weights = desk.read(&format!("{run}-run/{WEIGHTS}"));
        desk.write(&format!("{run}-run/checkpoint.safetensors"), checkpoint);
        desk.refuses(&format!("train recipe.toml --out {run}-run {flag}"), words);
        assert!(desk.read(&format!("{run}-run/{WEIGHTS}")) == weights);
    }
    let messages = desk.messages(&format!("eval {EVAL} --model seed-run"));
    assert!(messages.contains("another run") && messages.contains("The saved models are used"));

    // A setting that could have been changed by hand is named, and the run goes on.
    desk.write(
        "mine/config.toml",
        desk.text("mine/config.toml").replace("clip = 0.2", "clip = 0.1"),
    );
    let messages = desk.messages("train mine/config.toml --out mine");
    assert!(messages.contains("(mage.clip is 0.2, not 0.1)"), "{messages}");
}

#[test]
fn defaults_follow_the_settings_that_are_given() {
    let desk = Desk::new();
    let load = |source: &str, changes: &str| {
        let mut options = RecipeOptions::default();
        options.overrides = changes.split_whitespace().map(String::from).collect();
        load_recipe(source, &options).unwrap()
    };
    for preset in ["tools", "tools-tutor", "sokoban", "household", "shop", "treasure"] {
        let protocols = ["", "game=kuhn"].map(|it| load(preset, it).rules.protocol.to_string());
        assert_eq!(protocols, ["retry", "fresh"], "{preset}");
    }
    let minibatches = |changes| load("kuhn", changes).mage.minibatches;
    assert_eq!(["mage.groups=1", "mage.groups=3"].map(minibatches), [1, 2]);
    let kv_heads = |changes| load("kuhn", changes).model.kv_heads;
    assert_eq!(["model.heads=2", "model.heads=8"].map(kv_heads), [2, 4]);

    desk.run("train recipe.toml --out one --set mage.groups=1");
    let line = "train recipe.toml --out new --set mage.groups=1 --set mage.minibatches=2";
    desk.refuses(line, "mage.groups cannot be less than mage.minibatches");
    desk.refuses("train recipe.toml --out new --set mage.groups=0", "mage.groups is 0");
}

#[test]
fn a_context_that_is_too_small_at_the_first_step_leaves_no_folder() {
    let desk = Desk::new();
    let line = "train recipe.toml --out new --set rules.hands=20 --stop-after 1";
    let message = failure(&desk, &format!("{line} --set model.context=64"));
    assert!(message.contains("--set model.context=0") && !desk.path("new").exists(), "{message}");
    desk.run(&format!("{line} --set model.context=0"));
}

#[test]
fn a_context_that_proves_too_small_later_is_widened_and_the_run_goes_on() {
    let desk = Desk::new();
    // The teacher buys in a few moves, and an agent that has learned nothing types on and on.
    desk.write(
        "shop.toml",
        "game = 'shop'\nrules.episodes = 2\n\
         model = { layers = 1, width = 8, heads = 1, hidden = 8, context = 208 }\n\
         warm_start = { teacher = 'demonstrator', steps = 2, meta_episodes = 1 }\n\
         mage = { updates = 1, groups = 2, group_size = 2, validations = 0 }",
    );
    let line = "train shop.toml --out new";
    let message = failure(&desk, line);
    let is_helpful = message.contains("model.context=0") && message.contains("saved at step 2");
    assert!(is_helpful, "{message}");
    let before = desk.text("new/metrics.jsonl");

    let messages = desk.messages(&format!("{line} --set model.context=0"));
    let widened = context(&desk, "new");
    assert!(widened > 208 && messages.contains(&format!("widened to {widened}")), "{messages}");
    assert!(desk.text("new/metrics.jsonl").starts_with(&before));
    assert_eq!(desk.lines("new/metrics.jsonl").len(), 3);

    desk.refuses(line, "a context cannot shrink");
    desk.run(&format!("{line} --set model.context=4096"));
    assert_eq!(context(&desk, "new"), 4096);
}

#[test]
fn a_pocket_model_that_does_not_fit_in_memory_is_refused() {
    let desk = Desk::new();
    let huge = "kuhn --set model.layers=32 --set model.width=1024 --set model.hidden=4096";
    let estimate: Value =
        serde_json::from_str(&desk.run(&format!("train {huge} --estimate"))).unwrap();
    // A layer has four matrices for attention, three for its MLP, two norms and two of its heads.
    let layer = 4 * 1024 * 1024 + 3 * 1024 * 4096 + 2 * 1024 + 2 * 256;
    let parameters: u64 = 32 * layer + 1024 * 1024 + 1024;
    assert_eq!(estimate["parameters"], parameters);
    // There are at least the weights, a gradient and two moments, in float32.
    assert!(estimate["total"].as_u64().unwrap() > 16 * parameters);
    for command in ["train", "distill"] {
        desk.refuses(&format!("{command} {huge} --out new --max-memory 8"), "Lower model.layers");
    }
    assert!(!desk.path("new").exists());
    desk.run("train recipe.toml --out new --max-memory 1");
}

#[test]
fn the_metrics_hold_the_clip_fraction_and_each_validation_s_report() {
    let desk = Desk::new();
    let line = "train format-2/recipe.toml --set mage.clip=0.001 --set mage.learning_rate=0.5";
    desk.run(&format!("{line} --out one --set mage.minibatches=1"));
    assert_eq!(column(&desk, "one/metrics.jsonl", "clip_fraction")[3..], [0.0; 3]);
    desk.run(&format!("{line} --out two"));
    for line in &desk.lines("two/metrics.jsonl")[3..] {
        // Only the second of the two minibatches meets changed weights.
        assert!((0.1..0.9).contains(&line["clip_fraction"].as_f64().unwrap()), "{line}");
        let report = &line["validation_report"];
        assert_eq!(report["trials"], 8);
        assert_eq!(line["validation"], -report["episodes"][1]["regret"]["mean"].as_f64().unwrap());
    }
    // Each chart has the first and the last episode of three updates.
    for chart in ["two/curve.svg", "two/validation.svg"] {
        assert_eq!(desk.text(chart).matches("<circle").count(), 2 * 3);
    }
}

#[test]
fn resuming_keeps_the_records_of_earlier_steps_and_drops_those_of_later_ones() {
    let desk = Desk::new();
    let line =
        "train recipe.toml --set mage.updates=26 --set mage.groups=1 --set mage.group_size=2";
    desk.run(&format!("{line} --out new --stop-after 5"));
    let (checkpoint, events) =
        (desk.read("new/checkpoint.safetensors"), desk.read(&format!("new/{EVENTS}")));
    desk.run(&format!("{line} --out new"));
    assert_eq!(column(&desk, "new/rollouts.jsonl", "trial"), [4, 29]);
    assert_eq!(column(&desk, "new/rollouts.jsonl", "seat"), ["first", "second"]);
    let whole = ["new/rollouts.jsonl", "new/curve.svg"].map(|file| desk.text(file));
    let all_events = desk.read(&format!("new/{EVENTS}"));
    let episode = desk.lines("new/rollouts.jsonl")[0]["episodes"][0]["text"].clone();
    let quoted = format!("\n    {}\n", episode.as_str().unwrap().lines().next().unwrap());
    assert!(String::from_utf8_lossy(&events).contains(&quoted));

    // This is what a kill leaves: the records are ahead of the checkpoint.
    desk.write("new/checkpoint.safetensors", checkpoint);
    desk.run(&format!("{line} --out new"));
    assert_eq!(["new/rollouts.jsonl", "new/curve.svg"].map(|file| desk.text(file)), whole);
    // The old events keep their bytes, and so their wall times.
    let now = desk.read(&format!("new/{EVENTS}"));
    assert!(now.starts_with(&events) && now.len() == all_events.len());

    // An event that was cut short is written again.
    desk.write(&format!("new/{EVENTS}"), &now[..events.len() - 1]);
    desk.run(&format!("{line} --out new"));
    assert!(desk.read(&format!("new/{EVENTS}")).len() > events.len());
}

#[test]
fn a_chart_of_the_owner_s_own_is_not_replaced() {
    let desk = Desk::new();
    desk.write("run/curve.svg", "<svg>mine</svg>");
    desk.run("train run/config.toml --out run");
    assert_eq!(desk.text("run/curve.svg"), "<svg>mine</svg>");
}

#[test]
fn a_study_s_row_can_come_after_one_that_trains_an_adapter() {
    let desk = Desk::new();
    desk.write(
        "lora.toml",
        "recipe = 'lora-run/config.toml'\nseeds = [1]\n\
         set = ['mage.updates=1', 'mage.groups=1', 'mage.minibatches=1', 'mage.group_size=2']\n\
         variant = [{ name = 'first' }, { name = 'second', after = 'first' }]\n\
         test = [{ name = 'pool', flags = '--episodes 1 --hands 1 --trials 2' }]",
    );
    desk.run("study lora.toml --out out");
    desk.run("export out/first_1 --float --out first");
    let base = config(&desk, "out/second_1")["base"].as_str().unwrap().to_owned();
    assert!(
        desk.read(&format!("{base}/model.safetensors")) == desk.read("first/model.safetensors")
    );
}

#[test]
fn a_study_does_not_extend_an_unfinished_run_of_other_settings() {
    let desk = Desk::new();
    desk.run("study study.toml --out out --shard 3/99");
    fs::remove_file(desk.path("out/reward-differential_1/outcome.json")).unwrap();
    let longer =
        desk.text("study.toml").replace("set = [\"base", "set = [\"mage.updates=9\", \"base");
    desk.write("study.toml", longer);
    let message = failure(&desk, "study study.toml --out out --shard 3/99");
    assert!(message.contains("holds a run with other settings"), "{message}");
}
