//! The built-in Leduc poker against OpenSpiel's, which `tests/openspiel/leduc.py` reads out.

use std::{
    any::Any,
    collections::{BTreeMap, BTreeSet},
    process::{Command, Stdio},
};

use mage_core::{Environment, Opponent, Population, Seat, Seats, Seed, Setup, Split, Task, Turn};
use mage_games::leduc::{GAME, Table};
use serde_json::{Value, json};

use super::python;
use crate::repository;

/// For each information set, the probability of each legal move.
type Strategy = BTreeMap<String, Vec<f64>>;

fn population(name: &str) -> Box<dyn Population> {
    GAME.population(&[(Opponent::Named(name.into()), 1.0)]).unwrap()
}

/// The ranks that have been dealt, and the moves that have been made.
fn spell(table: &Table) -> (Vec<String>, Vec<String>) {
    let (hand, _) = table.hands().next().unwrap();
    let cards = Seat::ALL.iter().map(|&seat| hand.card(seat)).chain(hand.board());
    let moves = hand.moves().map(|(_, _, made)| made.verb().to_owned());
    (cards.map(|card| card.to_string()).collect(), moves.collect())
}

/// Visits every position of one hand, with each of the 24 deals of ranks.
fn each_position(task: &dyn Task, seat: Seat, mut visit: impl FnMut(&Table)) {
    let after = |seed, path: &[usize]| {
        let mut table =
            task.start(Setup { episode: 0, seat, rounds: 1, chance: seed, opponent: seed });
        path.iter().for_each(|&action| table.play(action));
        (table as Box<dyn Any>).downcast::<Table>().unwrap()
    };
    // Two checks turn up the board.
    let deals: BTreeMap<_, _> =
        (0..400).map(Seed).map(|it| (spell(&after(it, &[0, 0])).0, it)).collect();
    assert_eq!(deals.len(), 24);
    for seed in deals.into_values() {
        let mut paths = vec![Vec::new()];
        while let Some(path) = paths.pop() {
            let table = after(seed, &path);
            visit(&table);
            paths.extend((0..table.legal().len()).map(|action| [&path[..], &[action]].concat()));
        }
    }
}

/// The seat that moves, given the agent's.
fn mover(table: &Table, agent: Seat) -> Option<Seat> {
    match table.turn() {
        Turn::Agent => Some(agent),
        Turn::Opponent => Some(agent.other()),
        Turn::Over => None,
    }
}

fn strategy(task: &dyn Task, probabilities: impl Fn(&Table) -> Vec<f64>) -> Strategy {
    let mut strategy = Strategy::new();
    each_position(task, Seat::First, |table| {
        if let Some(seat) = mover(table, Seat::First) {
            let (mut cards, moves) = spell(table);
            cards.remove(seat.other() as usize);
            strategy.insert([cards, moves].concat().join(" "), probabilities(table));
        }
    });
    assert_eq!(strategy.len(), 288);
    strategy
}

fn ask_openspiel(question: &Value) -> Value {
    let mut command = Command::new(python());
    command.arg(repository().join("tests/openspiel/leduc.py"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    serde_json::to_writer(child.stdin.take().unwrap(), question).unwrap();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs OpenSpiel"]
fn every_position_is_openspiel_s() {
    let answer = ask_openspiel(&json!({ "ask": "positions" }));
    let theirs: Vec<(String, Value)> = serde_json::from_value(answer).unwrap();
    assert_eq!(theirs.len(), 3780 + 5520);
    for &seat in Seat::ALL {
        let mut ours = BTreeMap::new();
        each_position(&*population("cfr").draw(Seed(0), Split::Test), seat, |table| {
            let verb = |said: &String| said.replace(" I ", "").replace('.', "");
            let legal: Vec<_> = table.legal().iter().map(verb).collect();
            let won = |by: &Seat| table.round_rewards()[0] * if *by == seat { 1.0 } else { -1.0 };
            let position = match mover(table, seat) {
                Some(mover) => json!({ "seat": mover as usize, "legal": legal }),
                None => json!({ "returns": Vec::from_iter(Seat::ALL.iter().map(won)) }),
            };
            let (cards, moves) = spell(table);
            ours.insert([cards, moves].concat().join(" "), position);
        });
        for (name, position) in &theirs {
            assert_eq!(ours.get(name), Some(position), "{name}");
        }
        assert_eq!(BTreeSet::from_iter(theirs.iter().map(|(name, _)| name)).len(), ours.len());
    }
}

#[test]
#[ignore = "needs OpenSpiel"]
fn every_best_response_floor_and_ceiling_is_openspiel_s() {
    let assert_close = |ours: f64, theirs: &Value, name: &str| {
        assert!((ours - theirs.as_f64().unwrap()).abs() < 1e-9, "{name}: {ours}, {theirs}");
    };
    // Each group comes with what equilibrium play wins against it, as the game's own tests find.
    for (group, count, expected) in
        [("pool", 12, 0.166680), ("held-out", 6, 0.294648), ("cfr", 1, 0.0)]
    {
        let (all, seats) = (population(group), [Seats::First, Seats::Second]);
        let draws = (0..200).map(|seed| all.draw(Seed(seed), Split::Test));
        let members: BTreeMap<_, _> = draws.map(|task| (task.describe(), task)).collect();
        assert_eq!(members.len(), count);
        let strategies =
            members.values().map(|task| strategy(&**task, Table::opponent_probabilities));
        let equilibrium =
            strategy(&*all.draw(Seed(0), Split::Test), |it| it.equilibrium().unwrap());
        let answer = ask_openspiel(
            &json!({ "ask": "values", "pool": Vec::from_iter(strategies), "equilibrium": equilibrium }),
        );
        for (seat, seats) in seats.into_iter().enumerate() {
            assert_close(all.bounds(seats, 1).unwrap().floor, &answer["floor"][seat], group);
            for (index, name) in members.keys().enumerate() {
                let ceiling = population(name).bounds(seats, 1).unwrap().ceiling;
                assert_close(ceiling, &answer["best_responses"][index][seat], name);
            }
        }
        let value = answer["equilibrium_value"].as_f64().unwrap();
        assert!((value - expected).abs() < 1e-6, "{group}: {value}");
    }
}
