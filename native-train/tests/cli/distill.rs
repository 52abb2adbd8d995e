//! `mage distill`.

use crate::{
    Desk, endpoint,
    server::{Server, response},
};

const SMALL: &str = "distill kuhn-student --set rules.hands=1 --set rules.episodes=2";

#[test]
fn a_student_learns_its_teachers_moves_and_its_words() {
    let (desk, server) = (Desk::new(), Server::start(|request, _| endpoint::bold(request)));
    let teacher = format!("--endpoint {} --teacher bold --transcripts 60", server.url);
    desk.run(&format!("{SMALL} {teacher} --out student --set warm_start.steps=150"));
    desk.eval("--game kuhn --model student --hands 1 --episodes 2 --trials 20 --temperature 0 --transcripts t.jsonl");
    for line in desk.lines("t.jsonl") {
        assert_eq!(line["episodes"][0]["reflection"]["text"], "Boldness pays, I find.");
        assert!(!line.to_string().contains(r#""action":0"#), "{line}");
    }
}

#[test]
fn a_run_resumes_without_asking_the_teacher_again() {
    let desk = Desk::new();
    let line = |out: &str| format!("{SMALL} --transcripts 40 --out {out} --set warm_start.steps=6");
    desk.run(&line("whole"));
    desk.run(&(line("parts") + " --stop-after 2"));
    let transcripts = desk.text("whole/teacher.jsonl");
    desk.write("parts/teacher.jsonl", &transcripts[..transcripts.len() - 99]);
    desk.run(&line("parts"));
    for file in ["teacher.jsonl", "float/mage/model.safetensors"] {
        assert!(
            desk.read(&format!("whole/{file}")) == desk.read(&format!("parts/{file}")),
            "{file}"
        );
    }
    desk.refuses(&(line("parts") + " --teacher run"), "holds a run with another teacher");
    desk.refuses("train parts/config.toml --out parts", "holds a run of `mage distill`");
    desk.write("parts/teacher.jsonl", transcripts.replacen("I hold", "I held", 9));
    desk.refuses(
        &line("parts"),
        "teacher.jsonl: transcript 1: trial 0 is not one that these settings lead to",
    );
}

#[test]
fn the_sample_of_a_distillation_opens() {
    let (desk, server) = (Desk::new(), Server::start(|_, _| response(404, "", "")));
    let teacher =
        format!("--endpoint {} --teacher 'the shipped model' --temperature 0.5", server.url);
    desk.run(&format!("distill distilled/config.toml --out distilled --transcripts 2 {teacher}"));
    assert_eq!((desk.lines("distilled/metrics.jsonl").len(), server.requests().len()), (2, 0));
}
