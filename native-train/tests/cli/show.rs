//! `mage show`.

use serde_json::json;

use crate::Desk;

/// The start of the sample `transcripts.jsonl`, which has no replay.
const FIRST_EPISODE: &str = "\
Trial 0, first seat
Opponent or task: random

Episode 1: reward +2.000, regret 0.000
  I hold Q and go first. I bet. (They called with J: +2)
Moves:
  I bet. 13% (or I check. 87%)
Note (its facts are true):
  They called with J. I think they bet only good cards and call with anything. I will not bluff with J, bet Q, call with Q, and bet K.

Episode 2: ";

#[test]
fn the_samples_read_the_same_however_they_were_saved() {
    let desk = Desk::new();
    let shown = desk.run("show transcripts.jsonl --moves");
    assert!(shown.starts_with(FIRST_EPISODE), "{shown}");
    assert!(
        shown.contains("(a fact in it is false)") && shown.contains("reward −1.000"),
        "{shown}"
    );
    assert!(desk.run("show replay.jsonl").starts_with("Trial 0, first seat: kuhn, fresh, "));

    let indented = format!("\u{feff}\n{:#}\n\n", desk.lines("transcripts.jsonl")[0]);
    let text = indented.replace('\n', "\r\n");
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf16] {
        desk.write("saved.jsonl", bytes);
        assert_eq!(desk.run("show saved.jsonl --moves"), shown);
    }
}

#[test]
fn a_trial_is_picked_by_its_number() {
    let desk = Desk::new();
    desk.run(
        "eval --game kuhn --scripted generic --intervene blank --trials 3 --transcripts a.jsonl",
    );
    let trials = |flags: &str| {
        let shown = desk.run(&format!("show a.jsonl {flags}"));
        shown.lines().filter_map(|line| line.strip_prefix("Trial ")?.get(..1)).collect::<String>()
    };
    assert_eq!(["", "--trial 2", "--all"].map(trials), ["0", "2", "012"]);
    assert!(desk.messages("show a.jsonl").contains("pick one with --trial"));
    let shown = desk.run("show a.jsonl --trial 2");
    let saved = &desk.lines("a.jsonl")[2]["episodes"][2]["text"];
    assert!(saved.as_str().unwrap().lines().all(|line| shown.contains(line.trim())), "{shown}");
    assert_eq!(shown.matches("The note was removed from the agent's memory.").count(), 2);
    desk.refuses("show a.jsonl --trial 3", "its trials are numbered from 0 to 2");
}

#[test]
fn no_text_of_a_transcript_can_command_the_terminal() {
    let (desk, text) = (Desk::new(), "a\u{1b}]0;title\u{7}\rb\u{9b}2J\u{202e}c");
    let mut transcript = desk.lines("replay.jsonl").remove(0);
    let places = ["/opponent", "/replay/game", "/episodes/0/text", "/episodes/0/reflection/text"];
    for place in places.into_iter().chain(["/episodes/0/moves/0/legal/0"]) {
        *transcript.pointer_mut(place).unwrap() = text.into();
    }
    transcript["replay"]["edits"] = json!({ "0": text });
    transcript["episodes"][1]["moves"][0]["action"] = 9.into();
    desk.write("odd.jsonl", transcript.to_string());
    let shown = desk.run("show odd.jsonl --moves");
    assert_eq!(shown.matches(r"a\u{1b}]0;title\u{7}\rb\u{9b}2J\u{202e}c").count(), 6, "{shown}");

    // An error quotes the value that it could not read.
    for place in ["/seat", "/episodes/0/reflection/verdict"] {
        let mut broken = transcript.clone();
        *broken.pointer_mut(place).unwrap() = text.into();
        desk.write("odd.jsonl", broken.to_string());
        desk.refuses("show odd.jsonl", r"a\u{1b}]0;title");
    }
}

#[test]
fn other_files_are_refused() {
    let desk = Desk::new();
    let sample = desk.text("transcripts.jsonl");
    desk.write("empty.jsonl", "\n");
    desk.write("cut.jsonl", format!("{sample}{}", &sample[..40]));
    desk.write("later.jsonl", sample.replace("\"format\":1", "\"format\":9"));
    for (words, cause) in [
        ("empty.jsonl", "empty.jsonl holds no transcript"),
        ("absent.jsonl", "cannot read absent.jsonl"),
        ("cut.jsonl --trial 1", "at line 2 column 40"),
        ("later.jsonl", "its format is 9"),
        ("run/metrics.jsonl", "`mage eval --transcripts` writes these files"),
    ] {
        desk.refuses(&format!("show {words}"), cause);
    }
}
