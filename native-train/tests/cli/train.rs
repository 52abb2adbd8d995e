use std::{
    fs::{self, File},
    process::Stdio,
    time::Duration,
};

use crate::{Desk, copy, extends, repository};

const WEIGHTS: &str = "float/mage/model.safetensors";
/// The games of release cd9b86e.
const RELEASED: [&str; 7] =
    ["kuhn", "tictactoe", "sokoban", "household", "shop", "treasure", "tools"];

#[test]
fn a_run_that_was_cut_off_ends_as_one_that_was_not() {
    let desk = Desk::new();
    desk.run("train recipe.toml --out whole");
    desk.run("train recipe.toml --out parts --stop-after 2");
    // As after a kill: the metrics are ahead of the checkpoint, and end in the middle of a line.
    desk.write(
        "parts/metrics.jsonl",
        desk.text("parts/metrics.jsonl") + "{\"step\":3}\n{\"step\":4,\"sta",
    );
    desk.run("train parts/config.toml --out parts");

    assert!(desk.read(&format!("parts/{WEIGHTS}")) == desk.read(&format!("whole/{WEIGHTS}")));
    assert!(
        desk.read("whole/float/base/model.safetensors") != desk.read(&format!("whole/{WEIGHTS}"))
    );
    let losses = |run| {
        desk.lines(&format!("{run}/metrics.jsonl"))
            .iter()
            .map(|line| line["loss"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!((losses("parts").len(), losses("parts")), (6, losses("whole")));
}

#[test]
fn a_run_that_is_killed_again_and_again_ends_as_one_that_was_not() {
    let desk = Desk::new();
    let line = "train recipe.toml --checkpoint-every 0 --set warm_start.steps=20 --set mage.updates=20 --set aids.replay=2 --out";
    desk.run(&format!("{line} whole"));

    // Each process is killed a little after it has logged some more steps: in a step, or while it saves.
    let logged = || {
        fs::read_to_string(desk.path("killed/metrics.jsonl")).map_or(0, |text| text.lines().count())
    };
    let mut kills = 0;
    for steps in (0..=40).step_by(4) {
        let mut child =
            desk.command(&format!("{line} killed")).stderr(Stdio::null()).spawn().unwrap();
        while logged() < steps && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(Duration::from_micros(150 * steps as u64));
        child.kill().unwrap();
        kills += usize::from(child.wait().unwrap().code().is_none());
    }
    desk.run(&format!("{line} killed"));
    assert!(kills >= 3, "{kills}");
    assert!(desk.read(&format!("killed/{WEIGHTS}")) == desk.read(&format!("whole/{WEIGHTS}")));
    assert_eq!(logged(), 40);
    let files = |run| fs::read_dir(desk.path(run)).unwrap().count();
    assert_eq!(files("killed"), files("whole"));
    let events = |run| desk.read(&format!("{run}/events.out.tfevents.mage")).len();
    assert_eq!(events("killed"), events("whole"));
}

#[test]
fn a_model_plays_with_the_memory_of_its_method() {
    let desk = Desk::new();
    desk.run("train recipe.toml --out grpo --set method=grpo");
    let eval = |flags| desk.eval(&format!("--game kuhn --model grpo --hands 2 --trials 2 {flags}"));
    let summary = |flags| {
        ["method", "memory"].map(|key| eval(flags)[key].as_str().unwrap().to_owned()).join(" ")
    };
    assert_eq!(
        ["", "--method a-mem", "--memory history"].map(summary),
        ["grpo none", "a-mem archive", "grpo history"]
    );
    assert_eq!(eval("")["reflections"]["count"], 0);
}

#[test]
fn the_sample_run_of_format_1_resumes_and_its_models_play() {
    let desk = Desk::new();
    assert_eq!(desk.eval("--game kuhn --model run --trials 2 --hands 2")["trials"], 2);
    let before = desk.lines("run/metrics.jsonl");
    desk.run("train run/config.toml --out run");
    let after = desk.lines("run/metrics.jsonl");
    assert_eq!((before.len(), after.len(), &after[..4]), (4, 6, &before[..]));
    assert!(extends(&after[5], &before[3]));
}

#[test]
fn a_recipe_reads_the_same_however_it_was_saved() {
    let desk = Desk::new();
    desk.write(
        "saved.toml",
        format!("\u{feff}{}", desk.text("recipe.toml").to_uppercase().replace('\n', "\r\n\r\n")),
    );
    desk.run("train recipe.toml --out clean --stop-after 0");
    desk.run("train saved.toml --out saved --stop-after 0");
    assert_eq!(desk.text("saved/config.toml"), desk.text("clean/config.toml"));
}

#[test]
fn every_preset_starts() {
    let desk = Desk::new();
    // A run that began in format 1 resumes under the name of its preset, which then means this one.
    for name in RELEASED.into_iter().chain(["quick"]) {
        assert!(mage_games::tutor_preset(name).is_some(), "there is no preset {name}-tutor");
    }
    let names = mage_games::GAMES.iter().map(|game| game.name()).chain(["quick"]);
    let presets = names.flat_map(|name| [mage_games::preset(name), mage_games::tutor_preset(name)]);
    for preset in presets.flatten().map(|preset| preset.name).chain(["kuhn-polish"]) {
        desk.run(&format!("train {preset} --out {preset} --stop-after 1"));
        assert_eq!(desk.lines(&format!("{preset}/metrics.jsonl"))[0]["stage"], "warm_start");
    }
}

#[test]
fn mage_can_start_from_a_model_and_meet_an_opponent_file() {
    let desk = Desk::new();
    desk.run("train recipe.toml --out next --set base=run/float/mage --set opponents.opponents/kuhn.toml=5");
    assert!(desk.lines("next/metrics.jsonl").iter().all(|line| line["stage"] == "mage"));
    assert!(desk.read("next/float/base/model.safetensors") == desk.read(&format!("run/{WEIGHTS}")));
}

#[test]
fn other_work_is_never_overwritten() {
    let desk = Desk::new();
    let checkpoint = desk.read("run/checkpoint.safetensors");
    desk.refuses("train recipe.toml --out run --seed 8", "holds a run with other settings");
    desk.refuses("export run/float/mage --out run/int8/base", "exists");

    let lock = File::open(desk.path("run/metrics.jsonl")).unwrap();
    lock.lock().unwrap();
    desk.refuses("train run/config.toml --out run", "another `mage train`");
    lock.unlock().unwrap();

    desk.write("run/checkpoint.safetensors", &checkpoint[..999]);
    desk.refuses("train run/config.toml --out run", "checkpoint.safetensors: it is damaged");
    fs::remove_file(desk.path("run/config.toml")).unwrap();
    desk.refuses("train recipe.toml --out run", "no config.toml");
    assert_eq!(desk.read("run/checkpoint.safetensors"), &checkpoint[..999]);
    assert_eq!(desk.lines("run/metrics.jsonl").len(), 4);
}

#[test]
fn the_shipped_int8_weights_are_the_export_of_the_float_ones_and_small_enough() {
    // A new game need not keep float weights in `models/`, but these games must.
    let is_shipped =
        |game: &&str| RELEASED.contains(game) || repository().join("models").join(game).exists();
    for game in mage_games::GAMES.iter().map(|game| game.name()).filter(is_shipped) {
        let (desk, shipped) =
            (Desk::new(), repository().join("public/models").join(game).join("mage"));
        copy(&repository().join("models").join(game).join("mage"), &desk.path("float"));
        desk.run("export float --out int8");
        assert!(
            desk.read("int8/model.safetensors")
                == fs::read(shipped.join("model.safetensors")).unwrap()
        );
        let bytes: u64 = fs::read_dir(shipped)
            .unwrap()
            .map(|file| file.unwrap().metadata().unwrap().len())
            .sum();
        assert!(bytes <= if game == "kuhn" { 700_000 } else { 3_000_000 });
    }
}

#[test]
fn a_run_that_stopped_in_its_warm_start_is_not_called_mage() {
    let desk = Desk::new();
    desk.run("train recipe.toml --out early --stop-after 2");
    assert_eq!(desk.eval("--game kuhn --model early --hands 2 --trials 2")["method"], "reflexion");
}

#[test]
fn a_run_does_not_resume_against_a_file_that_has_changed() {
    let desk = Desk::new();
    let line = "train recipe.toml --out new --set opponents.opponents/kuhn.toml=5";
    desk.run(&format!("{line} --stop-after 4"));
    desk.write("opponents/kuhn.toml", crate::STATION);
    let output = desk.command(line).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains("kuhn.toml has changed since the run began")
    );
    assert_eq!(desk.lines("new/metrics.jsonl").len(), 4);
}
