//! Standard streams that nobody reads, and names that are not UTF-8.

use std::process::Stdio;

use serde_json::Value;

use crate::Desk;

/// A pipe whose reader has gone, as when `head` has read enough.
fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[test]
fn a_closed_standard_error_loses_no_result() {
    let desk = Desk::new();
    let run = |line: &str| {
        let output = desk.command(line).stderr(closed_pipe()).output().unwrap();
        assert_eq!(output.status.code(), Some(0), "mage {line}");
        output.stdout
    };
    // Each of these commands has something to say on standard error.
    let control = "eval --json --game kuhn --model run --control --episodes 1 --hands 1 --trials 4";
    assert_eq!(run(control), desk.run(control).as_bytes());
    let comparison = run("compare --json --game kuhn --scripted generic --trials 4");
    assert_eq!(serde_json::from_slice::<Value>(&comparison).unwrap()["overall"]["trials"], 4);
    run("train recipe.toml --out new --checkpoint-every 0");
    run("export new --out exported");
    assert_eq!(desk.lines("new/metrics.jsonl").len(), 6);
    assert!(desk.path("exported/model.safetensors").is_file());
    let refused = desk.command("eval --game chess").stderr(closed_pipe()).status().unwrap();
    assert_eq!(refused.code(), Some(2));
}

#[test]
fn a_closed_standard_output_is_no_failure_and_loses_no_file() {
    let desk = Desk::new();
    for line in [
        "eval --game kuhn --scripted random --trials 2 --transcripts played.jsonl",
        "compare --game kuhn --arms generic,random --trials 2 --plot plot.svg",
        "show played.jsonl --all",
        "list settings",
        "completions bash",
        "--help",
    ] {
        let output = desk.command(line).stdout(closed_pipe()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]), "mage {line}");
    }
    assert!(desk.text("plot.svg").ends_with("</svg>\n"));
}

/// The file systems of macOS refuse such names.
#[cfg(target_os = "linux")]
#[test]
fn a_folder_whose_name_is_not_utf8_works_or_is_named_as_the_cause() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path, process::Command};

    let (desk, name) = (Desk::new(), Path::new(OsStr::from_bytes(b"caf\xe9")));
    let folder = desk.path("").join(name);
    crate::copy(&crate::repository().join("samples"), &folder);
    let outcome = |command: &mut Command| {
        let output = command.output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    for (line, path) in [
        ("eval --game kuhn --trials 2 --hands 1 --episodes 2 --model", "run"),
        ("train recipe.toml --stop-after 1 --out", "new"),
        ("show", "transcripts.jsonl"),
        ("compare --game kuhn --arms generic,random --trials 2 --plot", "plot.svg"),
    ] {
        let (status, message) = outcome(desk.command(line).arg(name.join(path)));
        assert_eq!(status, 0, "mage {line}: {message}");
    }
    // A recipe is text, so it cannot hold the paths of this folder.
    for flags in ["--model run", "--set opponents.opponents/kuhn.toml=1"] {
        let line = format!("train recipe.toml --out other {flags}");
        let (status, message) = outcome(desk.command(&line).current_dir(&folder));
        assert!(
            status == 2 && message.contains("caf\u{fffd} is not UTF-8; rename it"),
            "{message}"
        );
    }
    let mut command = desk.command("eval --game kuhn --opponent");
    let (status, message) = outcome(command.arg(name.join("opponents/kuhn.toml")));
    assert!(
        status == 2 && message.contains("'--opponent <NAME|FILE.toml>': it is not UTF-8"),
        "{message}"
    );
}
