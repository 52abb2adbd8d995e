//! A meta-episode of any game comes back from its transcript.

mod example;
mod example_world;

use mage_core::{
    Game, MetaEpisode, NextStep, Opponent, Policy, Replay, Rules, Seats, Seed, Transcript, Tutor,
    play_out,
};
use mage_games::GAMES;

/// The built-in games and the two examples.
fn games() -> impl Iterator<Item = &'static dyn Game> {
    GAMES.iter().copied().chain([example::GAME, example_world::GAME])
}

fn played(game: &dyn Game, index: usize) -> (MetaEpisode, Transcript) {
    let opponent = Opponent::Named(game.opponents()[0].name.into());
    // This seed is too large for a JSON number to hold exactly.
    let luck = Seed(u64::MAX - index as u64);
    let replay = Replay::new(game, Some(opponent), Rules::default(), Seats::Both.nth(index), luck);
    let mut meta = replay.start(game).unwrap();
    play_out(&mut meta, &mut Tutor(luck.rng())).unwrap();
    let json = serde_json::to_string(&Transcript::of(index, &meta, Some(replay))).unwrap();
    (meta, serde_json::from_str(&json).unwrap())
}

#[test]
fn every_game_is_reconstructed_step_by_step() {
    for (game, index) in games().flat_map(|game| (0..6).map(move |index| (game, index))) {
        let ((meta, transcript), mut steps) = (played(game, index), 0);
        let again = transcript.reconstruct(game, |_, _| steps += 1).unwrap();
        assert_eq!((again.records(), steps), (meta.records(), meta.steps()), "{}", game.name());
    }
}

#[test]
fn a_transcript_that_was_tampered_with_is_refused() {
    let changes: [fn(&mut Transcript); 5] = [
        |it| it.episodes[1].moves[0].action = 99,
        |it| it.episodes[1].moves[0].probabilities = vec![7.0, 7.0],
        |it| it.episodes[0].reflection = None,
        |it| it.episodes.push(it.episodes[0].clone()),
        |it| it.episodes[2].text.push('!'),
    ];
    for (game, change) in games().flat_map(|game| changes.map(|change| (game, change))) {
        let (_, mut transcript) = played(game, 0);
        change(&mut transcript);
        assert!(transcript.reconstruct(game, |_, _| {}).is_err(), "{}", game.name());
    }
}

#[test]
fn a_transcript_is_refused_with_a_seed_that_leads_elsewhere() {
    for game in games() {
        let (_, mut transcript) = played(game, 0);
        // In a very small game another seed can give the same episodes by chance, so several are
        // tried. The released games are large enough that the first must be refused.
        let released = ["kuhn", "tictactoe", "sokoban", "household", "shop", "treasure", "tools"];
        let seeds = if released.contains(&game.name()) { 1 } else { 20 };
        let is_refused = |seed| {
            transcript.replay.as_mut().unwrap().luck = Seed(seed);
            transcript.reconstruct(game, |_, _| {}).is_err()
        };
        assert!((1..=seeds).any(is_refused), "{}", game.name());
    }
}

#[test]
fn a_note_that_is_rewritten_changes_the_memory_and_neither_the_record_nor_the_luck() {
    let (game, (meta, transcript)) = (GAMES[0], played(GAMES[0], 0));
    for (note, read) in [(Some("Bet.".to_owned()), "\nNote: Bet."), (None, "")] {
        let again = transcript.rewritten(0, note.clone()).reconstruct(game, |_, _| {}).unwrap();
        assert_eq!(again.prompt().memory.concat().concat(), read);
        assert_eq!(again.records()[0], meta.records()[0]);
        assert!(meta.environments()[1].text().starts_with(again.environment().text()));
        let saved = Transcript::of(0, &again, transcript.replay.clone());
        assert_eq!(saved.replay.unwrap().edits, [(0, note)].into());
    }
}

#[test]
fn a_game_against_a_person_comes_back_from_any_moment() {
    for game in &GAMES[..2] {
        let replay = Replay::new(*game, None, Rules::default(), Seats::Both.nth(1), Seed(3));
        let (mut meta, mut tutor) = (replay.start(*game).unwrap(), Tutor(Seed(4).rng()));
        loop {
            let transcript = Transcript::of(0, &meta, Some(replay.clone()));
            let again = transcript.reconstruct(*game, |_, _| {}).unwrap();
            assert_eq!((again.records(), again.prompt()), (meta.records(), meta.prompt()));
            let answer = match meta.next_step() {
                NextStep::Nothing => break,
                NextStep::OpponentMove(legal) => {
                    meta.play_opponent(tutor.0.below(legal.len())).unwrap();
                    continue;
                }
                NextStep::Move(legal) => mage_core::Answer::Move {
                    action: tutor.choose(&meta, &legal),
                    probabilities: Vec::new(),
                },
                NextStep::Reflection => mage_core::Answer::Reflection(tutor.reflect(&meta)),
            };
            meta.answer(answer).unwrap();
        }
    }
}
