//! The generic note, on games whose every move is given: what is true, and what a plan asks for.

use std::sync::Arc;

use mage_core::{
    Answer, Environment, MetaEpisode, NextStep, Opponent, Policy, Rng, Rules, Seat, Seed, Setup,
    Split, Task, Turn, Tutor, Verdict, metrics::PlanTally, note::NoteGrammar, play_out,
};

const LOST: &str =
    "I go first. I take 5. They take 1. I take 9. They take 2. I take 8. They take 3. They win.";

fn take(meta: &mut MetaEpisode, cell: usize) {
    let NextStep::Move(legal) = meta.next_step() else { panic!("it is not the agent's turn") };
    let action = legal.iter().position(|it| *it == format!(" I take {cell}.")).unwrap();
    meta.answer(Answer::Move { action, probabilities: vec![] }).unwrap();
    meta.run_opponent();
}

/// The agent has just lost a game of tic-tac-toe to one who takes the first free cell.
fn after_a_loss() -> MetaEpisode {
    let text = "game = 'tictactoe'\nwin = 0\nblock = 0\npreference = [1, 2, 3, 4, 5, 6, 7, 8, 9]";
    let opponent = Opponent::File { name: "first free".into(), text: text.into() };
    let population = mage_games::game("tictactoe").unwrap().population(&[(opponent, 1.0)]).unwrap();
    let task = population.draw(Seed(0), Split::Test);
    let mut meta = MetaEpisode::new(task, Rules::default(), Seat::First, Seed(0));
    [5, 9, 8].into_iter().for_each(|cell| take(&mut meta, cell));
    meta
}

fn with_note(text: String) -> MetaEpisode {
    let mut meta = after_a_loss();
    meta.answer(Answer::Reflection(text)).unwrap();
    meta
}

fn with_plan(plan: &str) -> MetaEpisode {
    with_note(format!("I saw:\n{LOST}\nMy plan:\n{plan}"))
}

/// The cells that agree with the plan, or an empty text if it says nothing.
fn planned_cells(meta: &MetaEpisode) -> String {
    let legal = meta.environment().legal();
    let permitted = meta.planned(&legal).map(|planned| planned.permitted).unwrap_or_default();
    let cells = legal.iter().zip(permitted).filter(|(_, agrees)| *agrees);
    cells.map(|(text, _)| text.trim_matches(|sign: char| !sign.is_ascii_digit())).collect()
}

#[test]
fn a_note_is_true_only_if_every_quote_is() {
    let plan = "\nMy plan:\nI will decide as I go.";
    for (text, verdict) in [
        (format!("I saw:\n{LOST}{plan}"), Verdict::True),
        (format!("I saw:\n{}{plan}", LOST.replace("They win", "I win")), Verdict::False),
        (format!("I saw:\n{LOST}\nThey cheat.{plan}"), Verdict::False),
        (format!("I saw:{plan}"), Verdict::Malformed),
        (format!("I saw:\n{LOST}\nMy plan:\nI will win."), Verdict::Malformed),
    ] {
        let meta = with_note(text.clone());
        assert_eq!(meta.records()[0].reflection.as_ref().unwrap().verdict, verdict, "{text}");
    }
}

#[test]
fn a_plan_names_the_moves_that_agree_with_it() {
    for (plan, cells) in [
        ("I will decide as I go.", ""),
        ("I will try something new.", "123467"),
        ("I will do the same again.", "5"),
        ("When I go first: I take 7.\nOtherwise I will do the same again.", "7"),
        ("When they take 1: I take 7.\nOtherwise I will do the same again.", "5"),
    ] {
        assert_eq!(planned_cells(&with_plan(plan)), cells, "{plan}");
    }

    // A rule whose move is not legal gives way to the next, and a game that has left the old one
    // cannot be repeated.
    let mut meta = with_plan(
        "When they take 1: I take 5.\nWhen they take 1: I take 2.\nOtherwise I will do the same again.",
    );
    take(&mut meta, 5);
    assert_eq!(planned_cells(&meta), "2");
    take(&mut meta, 3);
    assert_eq!(planned_cells(&meta), "");
    take(&mut meta, 7);

    // Of three moves the plan spoke of two, and one of those kept to it.
    let mut plans = PlanTally::default();
    plans.add(&meta);
    assert_eq!((plans.coverage(), plans.kept()), (2.0 / 3.0, 0.5));
}

#[test]
fn a_forced_plan_replaces_the_plan_and_keeps_the_rest() {
    let mut meta = with_plan("I will try something new.");
    meta.force_plan("I will do the same again.");
    assert_eq!(meta.memory(), with_plan("I will do the same again.").memory());

    let mut meta = with_note("I lost. I saw little. I will start over.".into());
    meta.force_plan("I will go on.");
    assert_eq!(meta.memory()[0].reflection.as_deref(), Some("I lost. I saw little. I will go on."));
}

#[test]
fn the_grammar_offers_a_rule_for_each_situation_and_knows_no_good_move() {
    let mut grammar = NoteGrammar::new(&after_a_loss(), 0);
    let mut follow = |text: &str| {
        let pieces = grammar.continuations();
        grammar.advance(pieces.iter().find(|piece| piece.text == text).unwrap());
        Vec::from_iter(grammar.continuations().into_iter().map(|piece| (piece.text, piece.weight)))
    };
    follow(" I saw:");
    follow(&format!("\n{LOST}"));
    let lines: Vec<String> = follow("\nMy plan:").into_iter().map(|(text, _)| text).collect();
    assert_eq!(lines[..3], ["\nWhen I go first:", "\nWhen they take 1:", "\nWhen they take 2:"]);
    // Only 3 would have saved the game. The grammar favours the move that was made, which lost.
    let expected = [(3, 0.2), (4, 0.2), (6, 0.2), (7, 0.2), (8, 1.2)];
    let expected = expected.map(|(cell, weight)| (format!(" I take {cell}."), weight));
    assert_eq!(follow("\nWhen they take 2:"), expected);
}

/// A game of one move, with its tutor written as version 0.1 asked for it.
struct Released(Vec<String>);

impl Task for Released {
    fn describe(&self) -> String {
        String::new()
    }

    fn start(&self, _: Setup) -> Box<dyn Environment> {
        Box::new(Self(Vec::new()))
    }
}

impl Environment for Released {
    fn turn(&self) -> Turn {
        [Turn::Agent, Turn::Over][self.0.len()]
    }

    fn legal(&self) -> Vec<String> {
        vec!["No.".into(), "Yes.".into()]
    }

    fn play(&mut self, action: usize) {
        self.0.push(self.legal().remove(action));
    }

    fn opponent_move(&self) -> usize {
        0
    }

    fn text(&self) -> &[String] {
        &self.0
    }

    fn opponent_text(&self) -> Vec<String> {
        Vec::new()
    }

    fn observation(&self) -> String {
        String::new()
    }

    fn round_rewards(&self) -> Vec<f64> {
        Vec::new()
    }

    fn check(&self, reflection: &str) -> Verdict {
        if reflection == "Say yes." { Verdict::True } else { Verdict::Malformed }
    }

    fn tutor_move(&self, notes: &[&str], _: &mut Rng) -> usize {
        usize::from(notes.contains(&"Say yes."))
    }

    fn tutor_reflection(&self, _: &[&str], _: &mut Rng) -> String {
        "Say yes.".into()
    }
}

#[test]
fn a_tutor_that_was_written_for_version_0_1_still_teaches() {
    let mut meta =
        MetaEpisode::new(Arc::new(Released(vec![])), Rules::default(), Seat::First, Seed(0));
    let mut tutor = Tutor(Seed(0).rng());
    assert_eq!(tutor.choose(&meta, &[]), 0);
    play_out(&mut meta, &mut tutor).unwrap();
    assert_eq!(meta.records()[2].text, "Yes.");
    assert_eq!(meta.records()[0].reflection.as_ref().unwrap().verdict, Verdict::True);
}
