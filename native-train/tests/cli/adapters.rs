//! The Python adapters, with the real OpenSpiel and TextWorld: `cargo xtask test bridge`.

mod leduc;

use std::{
    any::Any,
    collections::HashSet,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, ChildStdout, Command, Stdio},
};

use mage_core::{Environment, Game, Seat, Seed, Setup, Split, Turn};
use mage_games::{kuhn, tictactoe};
use serde_json::{Value, json};

use crate::{Desk, repository};

fn python() -> PathBuf {
    std::env::var_os("MAGE_TEST_PYTHON").expect("`cargo xtask test bridge` sets it").into()
}

fn adapter(name: &str) -> PathBuf {
    repository().join(format!("bridge/{name}_adapter.py"))
}

/// Writes `game.toml`, and gives the flag for `mage eval`.
fn bridged(desk: &Desk, name: &str, arguments: &str) -> String {
    let (python, adapter) = (python(), adapter(name));
    let game = format!("bridge:{python:?} {adapter:?} {arguments}");
    desk.write("game.toml", format!("game = '{game}'"));
    format!("--game '{game}'")
}

/// One of OpenSpiel's games, in which the test makes every move, chance's too.
struct OpenSpiel(Child, BufReader<ChildStdout>);

impl OpenSpiel {
    fn new(game: &str) -> Self {
        let mut command = Command::new(python());
        command.arg(adapter("openspiel")).args([game, "--opponent", "caller"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut game = Self(child, replies);
        game.ask(json!({ "op": "hello" }));
        game
    }

    fn ask(&mut self, request: Value) -> Value {
        let mut line = String::new();
        self.0.stdin.as_mut().unwrap().write_all(format!("{request}\n").as_bytes()).unwrap();
        self.1.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn after(&mut self, seat: Seat, actions: &[String]) -> Value {
        let reset = json!({
            "op": "reset", "id": 0, "task": 0, "split": "test", "seat": seat as usize, "chance": 0, "opponent": 0,
        });
        let start = self.ask(reset);
        actions
            .iter()
            .fold(start, |_, action| self.ask(json!({ "op": "step", "id": 0, "action": action })))
    }
}

impl Drop for OpenSpiel {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

fn ours(game: &dyn Game, seat: Seat, seed: Seed, moves: &[usize]) -> Box<dyn Environment> {
    let setup = Setup { episode: 0, seat, rounds: 1, chance: seed, opponent: seed };
    let mut environment = game.default_population().draw(seed, Split::Test).start(setup);
    moves.iter().for_each(|&action| environment.play(action));
    environment
}

/// Walks our game's tree, and has OpenSpiel make the same moves. `spell` gives a position's key, the
/// actions that led to it and the legal ones, in OpenSpiel's words. Gives the positions seen.
fn walk(
    (game, theirs): (&dyn Game, &mut OpenSpiel),
    (seat, seed): (Seat, Seed),
    spell: impl Fn(&dyn Any) -> (String, Vec<String>, Vec<String>),
) -> HashSet<String> {
    let (mut seen, mut paths) = (HashSet::new(), vec![Vec::new()]);
    while let Some(path) = paths.pop() {
        let environment = ours(game, seat, seed, &path);
        let (key, history, legal) = spell(&*environment);
        if seen.insert(key) {
            let (state, count) = (theirs.after(seat, &history), environment.legal().len());
            assert_eq!(state["done"], environment.turn() == Turn::Over, "{history:?}");
            assert_eq!(state["legal"], json!(legal[..count]), "{history:?}");
            assert_eq!(
                state["reward"],
                environment.round_rewards().iter().sum::<f64>(),
                "{history:?}"
            );
            paths.extend((0..count).map(|action| [&path[..], &[action]].concat()));
        }
    }
    seen
}

#[test]
#[ignore = "needs OpenSpiel"]
fn kuhn_poker_is_openspiel_s_move_for_move() {
    let spell = |table: &dyn Any| {
        let (hand, _) = table.downcast_ref::<kuhn::Table>().unwrap().hands().next().unwrap();
        let deal = Seat::ALL.iter().map(|&seat| format!("Deal:{}", hand.card(seat) as usize));
        let word = |chip: bool| if chip { "Bet" } else { "Pass" }.to_owned();
        let history: Vec<_> =
            deal.chain(hand.moves().map(|(_, made)| word(made.puts_in_a_chip()))).collect();
        (history.concat(), history, vec![word(false), word(true)])
    };
    let mut theirs = OpenSpiel::new("kuhn_poker");
    for &seat in Seat::ALL {
        let positions = |seed| walk((&kuhn::Kuhn, &mut theirs), (seat, Seed(seed)), spell);
        assert_eq!((0..40).flat_map(positions).collect::<HashSet<_>>().len(), 6 * 9);
    }
}

#[test]
#[ignore = "needs OpenSpiel"]
fn tictactoe_is_openspiel_s_move_for_move() {
    let spell = |game: &dyn Any| {
        let game = game.downcast_ref::<tictactoe::Match>().unwrap();
        let word = |turn: usize, cell: tictactoe::Cell| {
            let index = cell.to_string().parse::<usize>().unwrap() - 1;
            format!("{}({},{})", ["x", "o"][turn % 2], index / 3, index % 3)
        };
        let history =
            game.moves().iter().enumerate().map(|(turn, &cell)| word(turn, cell)).collect();
        let legal = game.board().free().map(|cell| word(game.moves().len(), cell)).collect();
        (format!("{:?}", game.board()), history, legal)
    };
    let mut theirs = OpenSpiel::new("tic_tac_toe");
    for &seat in Seat::ALL {
        assert_eq!(walk((&tictactoe::TicTacToe, &mut theirs), (seat, Seed(0)), spell).len(), 5478);
    }
}

#[test]
#[ignore = "needs OpenSpiel"]
fn training_improves_an_agent_at_an_openspiel_game() {
    let desk = Desk::new();
    let game = bridged(&desk, "openspiel", "kuhn_poker");
    desk.run("train game.toml --out new --set warm_start.steps=150 --set mage.updates=40 --set model.layers=2");
    let score = |flags| {
        desk.eval(&format!("{game} --model new --trials 2000 {flags}"))["episodes"][2]["mean"]
            .as_f64()
            .unwrap()
    };
    // Against uniform play, uniform play wins 0 and the best response 11/24. A standard error is 0.03.
    let (before, after) = (score("--method reflexion"), score(""));
    assert!(after > before + 0.2, "{before}, {after}");
    desk.refuses(
        &format!("eval {}", bridged(&desk, "openspiel", "snap")),
        "OpenSpiel has no game 'snap'",
    );
}

#[test]
#[ignore = "needs TextWorld"]
fn textworld_s_games_can_be_won() {
    let desk = Desk::new();
    let mut make = Command::new(python().with_file_name("tw-make"));
    make.args("custom --world-size 1 --nb-objects 2 --quest-length 1 --seed 1 --silent".split(' '));
    assert!(make.arg("--output").arg(desk.path("games/one.z8")).status().unwrap().success());
    let game = bridged(&desk, "textworld", "games --steps 2");

    let report = desk.eval(&format!("{game} --scripted random --split train --trials 30"));
    assert_eq!(report["protocol"], "retry");
    assert!((0.1..1.0).contains(&report["pass_at_k"].as_f64().unwrap()), "{report}");
    desk.refuses(&format!("eval {game} --scripted random"), "no game of the test split");
}

/// A short version of `studies/puzzles.toml`. The floor is a quarter, and the ceiling 1.
#[test]
#[ignore = "needs Python"]
fn a_game_that_nobody_wrote_a_tutor_for_is_learned_through_its_notes() {
    let desk = Desk::new();
    let game =
        format!("bridge:{:?} {:?} feeding", python(), repository().join("bridge/puzzles.py"));
    desk.write("game.toml", format!("game = '{game}'"));
    desk.run("train game.toml --out new --set warm_start.steps=400 --set mage.updates=250 --set mage.late_commitment=0.4");
    let share = |flags: &str| {
        let report = desk.eval(&format!("--game '{game}' --model new --trials 300 {flags}"));
        (report["episodes"][2]["mean"].as_f64().unwrap() - 0.25) / 0.75
    };
    let [kept, swapped, untrained] = ["", "--intervene swap", "--method reflexion"].map(share);
    assert!(kept >= 0.85 && swapped < 0.15 && untrained < 0.15, "{kept}, {swapped}, {untrained}");
}
