use std::fs::File;

use crate::Desk;

fn play(flags: &str, typed: &str) -> String {
    let desk = Desk::new();
    desk.write("typed", typed);
    let mut command = desk.command(&format!("play --seed 1 {flags}"));
    let output = command.stdin(File::open(desk.path("typed")).unwrap()).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_person_plays_kuhn_poker_to_the_end() {
    let shown = play("--game kuhn", &"BET\r\ncall\r\n".repeat(30));
    assert_eq!(shown.matches("The agent's note: I saw:\nThey ").count(), 2, "{shown}");
    assert_eq!(shown.matches(": you hold ").count(), 18);
    assert!(
        shown.contains("Episode 3 of 3: this one counts")
            && shown.contains("The agent's chips per hand: ")
    );
}

#[test]
fn an_illegal_move_is_asked_again_and_the_end_of_input_leaves() {
    let shown = play("--game tictactoe", "ten\n\n5\n5\n");
    assert!(
        shown.contains("\"ten\" is not a legal move")
            && shown.contains("\"5\" is not a legal move"),
        "{shown}"
    );
    assert_eq!(shown.matches("The agent takes").count(), 1);
}

#[test]
fn the_agent_says_which_throw_it_expected() {
    let shown = play("--game rps --episodes 2 --hands 20", &"s\n".repeat(40));
    assert_eq!(shown.matches("The agent expected ").count(), 40);
    let last = "expected scissors.\nThrow 20: your scissors meets the agent's rock. You lose.";
    assert!(
        shown.contains(last) && shown.contains("They nearly always threw scissors."),
        "{shown}"
    );
}
