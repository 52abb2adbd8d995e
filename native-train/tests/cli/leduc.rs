//! The shipped Leduc poker agent, and the equilibrium play that it is measured against.

use serde_json::Value;

use crate::Desk;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn equilibrium_play_wins_its_exact_value_against_the_pool() {
    let desk = Desk::new();
    for (game, exact) in [("kuhn", 4.0 / 45.0), ("leduc", 0.166680)] {
        let report = desk.eval(&format!(
            "--game {game} --scripted equilibrium --episodes 1 --hands 20 --trials 1500"
        ));
        let (ceiling, regret) = (number(&report["ceiling"]), &report["episodes"][0]["regret"]);
        let error = ceiling - number(&regret["mean"]) - exact;
        assert!(error.abs() < 3.0 * number(&regret["stderr"]), "{report}");
    }
}

#[test]
fn equilibrium_play_is_refused_in_a_game_that_knows_none() {
    let desk = Desk::new();
    for line in [
        "eval --game tictactoe --scripted equilibrium",
        "compare --game sokoban --arms random,equilibrium",
    ] {
        desk.refuses(line, "knows no equilibrium; choose another script, or one of: kuhn");
    }
}

#[test]
fn the_shipped_agent_beats_equilibrium_play_and_its_blanked_self_by_three_standard_errors() {
    let line = "compare --game leduc --arms agent,equilibrium,blank --trials 2000 --json";
    let comparison: Value = serde_json::from_str(&Desk::new().run(line)).unwrap();
    for arm in 1..=2 {
        let difference = &comparison["overall"]["scores"][arm]["difference"];
        assert!(number(&difference["mean"]) < -3.0 * number(&difference["stderr"]), "{difference}");
    }
}
