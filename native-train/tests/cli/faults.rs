//! What signals, disks and other runs do to a run.

use std::{
    fs,
    os::unix::process::ExitStatusExt,
    process::{Child, Command, Output, Stdio},
    time::Duration,
};

use crate::{Desk, copy, repository};

const WEIGHTS: &str = "float/mage/model.safetensors";
const ENDLESS: &str = "train recipe.toml --set warm_start.steps=1000000 --checkpoint-every 9999";

fn logged(desk: &Desk, run: &str) -> usize {
    let text = fs::read_to_string(desk.path(&format!("{run}/metrics.jsonl")));
    text.map_or(0, |text| text.lines().count())
}

fn start(desk: &Desk, line: &str) -> Child {
    desk.command(line).stderr(Stdio::piped()).spawn().unwrap()
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    for _ in 0..60_000 {
        if condition() {
            return;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    panic!("the condition was not met in time");
}

fn message(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn names(desk: &Desk, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(desk.path(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Runs a command whose files may not grow beyond this many blocks of 512 bytes. A write past that fails
/// as on a full disk.
fn with_room(desk: &Desk, blocks: usize, line: &str) -> Output {
    let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {line}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_mage")]).env("POSIXLY_CORRECT", "1");
    shell.current_dir(desk.path("")).output().unwrap()
}

#[test]
fn ctrl_c_saves_the_step_in_hand() {
    for (name, signal) in [("INT", 2), ("TERM", 15)] {
        let desk = Desk::new();
        let child = start(&desk, &format!("{ENDLESS} --out stopped"));
        wait_until(|| logged(&desk, "stopped") >= 2);
        let kill = format!("kill -{name} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let (output, steps) = (child.wait_with_output().unwrap(), logged(&desk, "stopped"));
        assert_eq!(output.status.signal(), Some(signal));
        assert!(message(&output).contains(&format!("Stopped at step {steps};")), "{output:?}");

        desk.run(&format!("{ENDLESS} --out stopped --stop-after 1"));
        desk.run(&format!("{ENDLESS} --out whole --stop-after {}", steps + 1));
        assert!(desk.read(&format!("stopped/{WEIGHTS}")) == desk.read(&format!("whole/{WEIGHTS}")));
    }
}

#[test]
fn a_disk_that_fills_at_any_point_loses_nothing_that_was_saved() {
    let desk = Desk::new();
    desk.run("train recipe.toml --out whole");
    desk.run("train recipe.toml --out full --stop-after 2");
    let (checkpoint, before) = (desk.read("full/checkpoint.safetensors"), names(&desk, "full"));
    let mut blamed = Vec::new();
    for blocks in [0, 2, 8, checkpoint.len() / 512] {
        let output = with_room(&desk, blocks, "train recipe.toml --out full");
        let message = message(&output);
        assert!(output.status.code() == Some(1) && message.contains("too large"), "{message}");
        assert!(desk.read("full/checkpoint.safetensors") == checkpoint);
        assert_eq!(names(&desk, "full"), before);
        blamed.push(message);
    }
    for file in ["full/metrics.jsonl", "full/checkpoint.safetensors"] {
        assert!(blamed.iter().any(|it| it.contains(&format!("cannot write {file}"))), "{blamed:?}");
    }
    desk.run("train recipe.toml --out full");
    assert!(desk.read(&format!("full/{WEIGHTS}")) == desk.read(&format!("whole/{WEIGHTS}")));
    assert_eq!(logged(&desk, "full"), 6);
}

#[test]
fn a_model_or_a_transcript_that_does_not_fit_leaves_no_part_behind() {
    let desk = Desk::new();
    // There is room for the weights, and not for the tokenizer that is written after them.
    let size = |file| desk.read(&format!("run/int8/mage/{file}")).len() / 512 + 1;
    assert!(size("model.safetensors") < size("tokenizer.json"));
    let output = with_room(&desk, size("model.safetensors"), "export run/float/mage --out new");
    assert!(message(&output).contains("cannot write new/tokenizer.json"), "{output:?}");
    assert_eq!(names(&desk, "new"), [""; 0]);

    let before = desk.text("transcripts.jsonl");
    let output = with_room(&desk, 1, "eval --game kuhn --trials 9 --transcripts transcripts.jsonl");
    assert!(message(&output).contains("cannot write transcripts.jsonl"), "{output:?}");
    assert_eq!(desk.text("transcripts.jsonl"), before);
}

#[test]
fn of_runs_that_begin_together_in_one_folder_one_goes_on_with_its_own_settings() {
    let desk = Desk::new();
    let mut runs: Vec<_> = (1..=4)
        .map(|seed| (seed, start(&desk, &format!("{ENDLESS} --out one --seed {seed}"))))
        .collect();
    wait_until(|| {
        runs.retain_mut(|(_, run)| {
            run.try_wait().unwrap().inspect(|it| assert_eq!(it.code(), Some(2))).is_none()
        });
        runs.len() <= 1
    });
    let (seed, mut run) = runs.pop().unwrap();
    wait_until(|| logged(&desk, "one") > 0);
    desk.refuses(&format!("{ENDLESS} --out one --seed {seed}"), "another `mage train`");
    run.kill().and_then(|()| run.wait()).unwrap();
    assert!(desk.text("one/config.toml").contains(&format!("seed = {seed}\n")));
}

#[test]
fn a_folder_of_other_work_is_left_as_it_was() {
    for name in
        ["config.toml", "metrics.jsonl", "checkpoint.safetensors", "events.out.tfevents.mage"]
    {
        let desk = Desk::new();
        fs::create_dir(desk.path("mine")).unwrap();
        desk.write(&format!("mine/{name}"), "title = \"My blog\"\n");
        desk.refuses("train recipe.toml --out mine", "choose another --out");
        assert_eq!(names(&desk, "mine"), [name]);
        assert_eq!(desk.text(&format!("mine/{name}")), "title = \"My blog\"\n");
    }
    let desk = Desk::new();
    desk.write("results.json", "[1, 2]");
    desk.refuses("study study.toml --report .", "choose another --report");
    assert_eq!(desk.text("results.json"), "[1, 2]");
}

/// Trains on a game of one move, which pays plus or minus `reward`.
fn train_for(desk: &Desk, reward: &str) -> Output {
    let script = format!(
        r#"while read -r line; do case $line in
          *'"hello"'*) echo '{{"protocol": 1, "name": "coin"}}' ;;
          *'"reset"'*) echo '{{"text": "Call.", "legal": ["heads", "tails"], "done": false}}' ;;
          *heads*) echo '{{"text": "", "reward": {reward}, "done": true}}' ;;
          *) echo '{{"text": "", "reward": -{reward}, "done": true}}' ;;
        esac; done"#
    );
    desk.write("coin.sh", script);
    let recipe = desk.text("recipe.toml").replace("pool = 2\nhabits = 1", "own = 1");
    desk.write("coin.toml", recipe.replace("\"kuhn\"", "\"bridge:sh coin.sh\""));
    let line = "train coin.toml --out coin --checkpoint-every 0 --set mage.updates=21";
    desk.command(line).output().unwrap()
}

#[test]
fn a_gradient_that_is_not_finite_stops_the_run_and_the_last_checkpoint_resumes() {
    let desk = Desk::new();
    // The file ends with the eight weights of the final norm, which scale the logits.
    let mut weights = desk.read("run/float/base/model.safetensors");
    weights.truncate(weights.len() - 32);
    weights.extend(1e30f32.to_le_bytes().repeat(8));
    desk.write("run/float/base/model.safetensors", weights);
    fs::remove_file(desk.path("run/float/base/mage.json")).unwrap();

    let line = "train recipe.toml --model run/float/base --out new --checkpoint-every 0";
    desk.run(&format!("{line} --stop-after 0"));
    let checkpoint = desk.read("new/checkpoint.safetensors");
    let output = desk.command(line).output().unwrap();
    assert!(
        !output.status.success() && message(&output).contains("diverged at step 4"),
        "{output:?}"
    );
    assert!(desk.read("new/checkpoint.safetensors") == checkpoint);
    assert!(desk.messages(&format!("{line} --stop-after 0")).contains(": 3 of 6 steps done"));
}

#[test]
fn a_run_that_learns_nothing_is_warned_of_once() {
    let output = train_for(&Desk::new(), "1");
    assert!(output.status.success() && !message(&output).contains("nothing is learned"));
    let output = train_for(&Desk::new(), "0");
    assert_eq!(
        message(&output).matches("at step 23, rewards are equal within every group").count(),
        1,
        "{output:?}"
    );
}

#[test]
fn a_truncated_memory_is_warned_of() {
    let desk = Desk::new();
    let told = |line: &str| {
        let output = desk.command(line).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        message(&output).matches("the oldest of the memory is left out").count()
    };
    let eval = "--game kuhn --trials 2 --hands 1 --opponent station --seat first --episodes";
    assert_eq!([3, 4].map(|episodes| told(&format!("eval {eval} {episodes}"))), [0, 1]);
    // Only the fourth episode has three notes, and against this opponent it has one move.
    assert_eq!(desk.eval(&format!("{eval} 4"))["forgetful_prompts"], 2);
    // Two long episodes and their notes do not fit in this model's context of 192 tokens.
    copy(&repository().join("public/models/kuhn/tutored"), &desk.path("tutored"));
    assert_eq!(told("eval --game kuhn --trials 2 --hands 20 --memory both --model tutored"), 1);
    let train = "train recipe.toml --set rules.memory=history --set rules.hands=8 --set rules.episodes=6 \
                 --set model.context=96 --out long";
    assert_eq!([told(train), told("train recipe.toml --out short")], [1, 0]);
}
