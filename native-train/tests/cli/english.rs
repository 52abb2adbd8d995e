//! Distillation into a chat model, and `mage notes`.

use serde_json::Value;

use crate::Desk;

const SMALL: &str = "distill kuhn-english --set base=chat --transcripts 8 --temperature 1 --set rules.hands=1 \
    --set rules.episodes=2 --set model.reflection_tokens=16 --set mage.validations=0";

fn notes(desk: &Desk, flags: &str) -> Value {
    serde_json::from_str(&desk.run(&format!("notes --json {flags}"))).unwrap()
}

#[test]
fn a_chat_model_learns_to_read_the_wordings_and_to_write_the_plain_ones() {
    let desk = Desk::new();
    let learning =
        "--set warm_start.steps=120 --set warm_start.learning_rate=0.02 --set model.lora_rank=0";
    desk.run(&format!(
        "{SMALL} --wordings wordings.toml {learning} --set mage.updates=0 --out student"
    ));
    // The two notes call for opposite moves in one situation.
    let report = notes(&desk, "notes.toml --model student");
    assert_eq!(report["followed"], 2, "{report}");
    // Without a note the teacher's log-odds of this bet are −6.9, which the preset's temperature of 8
    // turns into a probability of 0.30.
    assert!((0.2..0.4).contains(&report["notes"][0]["without"].as_f64().unwrap()), "{report}");
    desk.eval("--game kuhn --model student --hands 1 --episodes 2 --trials 2 --temperature 0 --transcripts t.jsonl");
    for line in desk.lines("t.jsonl") {
        let note = line["episodes"][0]["reflection"]["text"].as_str().unwrap();
        assert!(note.starts_with("Seen: ") && note.ends_with('.'), "{note}");
    }
    desk.refuses(
        "eval --game kuhn --model student --thought-tokens 3",
        "no place for --thought-tokens",
    );
}

#[test]
fn a_chat_student_resumes_and_goes_on_with_mage_from_what_it_was_taught() {
    for flags in ["--wordings wordings.toml", "--set model.plain_prompts=false"] {
        let desk = Desk::new();
        let line =
            format!("{SMALL} {flags} --set warm_start.steps=3 --set warm_start.learning_rate=0.1");
        desk.run(&format!("{line} --set mage.updates=1 --out whole"));
        desk.run(&format!("{line} --set mage.updates=0 --out parts --stop-after 2"));
        desk.run(&format!("{line} --set mage.updates=1 --out parts"));
        let adapter = "adapter/adapter_model.safetensors";
        assert!(desk.read(&format!("whole/{adapter}")) == desk.read(&format!("parts/{adapter}")));
        // The reference model is the student as the warm start left it, and not the bare backbone.
        let update = &desk.lines("whole/metrics.jsonl")[3];
        assert!(update["kl_reflections"].as_f64().unwrap() < 1e-6, "{update}");
    }
}

#[test]
fn wordings_that_cannot_be_used_are_refused_before_the_teacher_plays() {
    let desk = Desk::new();
    let (line, sample) = (format!("{SMALL} --out new --wordings"), desk.text("wordings.toml"));
    for (from, to, words) in [
        ("format = 1", "format = 2", "its format is 2"),
        ("\"kuhn\"", "\"leduc\"", "the wordings are for leduc, not kuhn"),
        ("<often>", "<seldom>", "names <seldom>"),
        ("[\"\", \"s\"]", "[\"\"]", "equally long"),
        ("weight = 0.1", "weight = 0", "a weight above 0"),
        ("plain = \"a bluff\"", "", "no meaning has a plain wording"),
    ] {
        desk.write("bad.toml", sample.replace(from, to));
        desk.refuses(&format!("{line} bad.toml"), words);
    }
    for (flags, words) in [
        ("--set warm_start.temperature=0", "it must be from 0.1 to 100"),
        ("--teacher chat", "a teacher that writes generic notes"),
        ("--set warm_start.draws=4", "leave out warm_start.draws"),
        ("--set model.thought_tokens=4", "leave out model.thought_tokens"),
    ] {
        desk.refuses(&format!("{line} wordings.toml {flags}"), words);
    }
    desk.refuses(
        "distill kuhn-student --out new --wordings wordings.toml",
        "for a pretrained student",
    );
    desk.refuses("train kuhn-english --model chat --out new", "with `mage distill`");
    assert!(!desk.path("new").exists());

    desk.run(&format!("{line} wordings.toml --stop-after 0"));
    desk.write("saved.toml", format!("\u{feff}{}", sample.replace('\n', "\r\n")));
    desk.run(&format!("{line} saved.toml --stop-after 0"));
    desk.write("other.toml", sample.replace("zig", "zag"));
    desk.refuses(&format!("{line} other.toml"), "or other wordings");
}

#[test]
fn the_shipped_agent_follows_notes_in_its_own_words() {
    let desk = Desk::new();
    let note = |action: &str, label: &str| {
        format!(
            "[[notes]]\ntext = \"I saw:\\nThey called with K.\\nMy plan:\\nWhen I hold K and go first: I \
             {action}.\\nOtherwise I will decide as I go.\"\nsituation = 'i hold k and go first'\n\
             move = 'I {label}.'\n"
        )
    };
    let file = |notes: &[String]| format!("format = 1\ngame = 'kuhn'\n{}", notes.concat());
    desk.write("n.toml", file(&[note("bet", "bet"), note("check", "check"), note("bet", "check")]));
    let report = notes(&desk, "n.toml");
    assert_eq!([&report["raised"], &report["followed"]], [2, 2], "{report}");
    let without = |at: usize| report["notes"][at]["without"].as_f64().unwrap();
    assert!((without(0) + without(1) - 1.0).abs() < 1e-6);
    let last_line = "followed: 2 of 3 give it a probability above one half (67% ± 27%)";
    assert!(desk.run("notes n.toml").contains(last_line));

    for (text, words) in [
        (
            file(&[note("bet", "fold")]),
            r#"note 1: unknown move "I fold."; choose one of: "I check.""#,
        ),
        (file(&[note("bet", "bet").replace("hold k", "hold a")]), "unknown situation"),
        (file(&[note(&"bet ".repeat(999), "bet")]), "note 1 does not fit"),
        (file(&["notes = []".into()]), "it has no [[notes]]"),
        (file(&[note("bet", "bet")]).replace("kuhn", "tools"), "such as kuhn"),
    ] {
        desk.write("n.toml", text);
        desk.refuses("notes n.toml", words);
    }
}
