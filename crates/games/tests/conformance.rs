//! What must hold for every game, against every named opponent, in both seats.

mod example;
mod example_world;

use mage_core::{
    Answer, Archive, Game, GenericTeacher, MemoryEntry, MemoryMode, MetaEpisode, NextStep,
    Opponent, OutOfTurn, Policy, Protocol, Reflection, Rules, Seat, Seed, Split, Task, Turn, Tutor,
    Uniform, Verdict, metrics::PlanTally, note, play_out,
};
use mage_games::GAMES;

/// The built-in games and the two examples.
fn games() -> impl Iterator<Item = &'static dyn Game> {
    GAMES.iter().copied().chain([example::GAME, example_world::GAME])
}

/// Calls `check` for each case, with a way to start it that gives the same deals each time.
fn each_case(rules: Rules, mut check: impl FnMut(&dyn Fn() -> MetaEpisode, Seed)) {
    for game in games() {
        for info in game.opponents() {
            let population = game.population(&[(Opponent::Named(info.name.into()), 1.0)]).unwrap();
            for (seed, &seat) in (0..12).map(Seed).zip(Seat::ALL.iter().cycle()) {
                println!("{} against {}, {seat}, {seed:?}", game.name(), info.name);
                let start =
                    || MetaEpisode::new(population.draw(seed, Split::Test), rules, seat, seed);
                check(&start, seed.named("agent"));
            }
        }
    }
}

fn played(mut meta: MetaEpisode, mut policy: impl Policy) -> MetaEpisode {
    play_out(&mut meta, &mut policy).unwrap();
    meta
}

#[test]
fn moves_are_distinct_and_the_text_only_grows() {
    each_case(Rules { episodes: 1, ..Rules::default() }, |start, seed| {
        let (mut meta, mut rng) = (start(), seed.rng());
        while meta.environment().turn() != Turn::Over {
            let (legal, before) = (meta.environment().legal(), meta.environment().text().to_vec());
            let lines = meta.environment().opponent_text();
            assert!(
                legal
                    .iter()
                    .all(|one| legal.iter().filter(|other| other.starts_with(one)).count() == 1)
            );
            let action = rng.below(legal.len());
            if meta.environment().turn() == Turn::Agent {
                meta.answer(Answer::Move { action, probabilities: vec![] }).unwrap();
                assert_eq!(meta.environment().text()[before.len()], legal[action]);
            } else {
                meta.play_opponent(action).unwrap();
            }
            assert!(meta.environment().text().starts_with(&before));
            assert!(meta.environment().opponent_text().starts_with(&lines));
        }
        assert_eq!((meta.next_step(), meta.environment().legal()), (NextStep::Nothing, vec![]));
    });
}

#[test]
fn a_seed_decides_everything() {
    each_case(Rules::default(), |start, seed| {
        let [one, another] = [(); 2].map(|()| played(start(), GenericTeacher::new(seed.rng())));
        assert_eq!(one.records(), another.records());
    });
}

#[test]
fn the_generic_teacher_quotes_truly_and_keeps_its_plans() {
    // Leduc poker has so many situations that a plan's few rules cover fewer of its moves.
    let [mut plans, mut leduc_plans] = [(); 2].map(|()| PlanTally::default());
    for teacher in [GenericTeacher::new, GenericTeacher::with_demonstrator] {
        each_case(Rules::default(), |start, seed| {
            let meta = played(start(), teacher(seed.rng()));
            for (record, environment) in meta.records()[..2].iter().zip(meta.environments()) {
                let Reflection { text, verdict } = record.reflection.as_ref().unwrap();
                assert_eq!(*verdict, Verdict::True, "{text}");
                let check = |text: &str| note::check(&**environment, text);
                assert_eq!(check(&text.replacen('\n', "\nPigs flew.\n", 1)), Verdict::False);
                assert_eq!(check(&text[..text.len() - 1]), Verdict::Malformed);
            }
            // A plan in a simultaneous game names no move, so it has none to cover.
            let environment = meta.environment();
            if (environment as &dyn std::any::Any).is::<mage_games::leduc::Table>() {
                leduc_plans.add(&meta);
            } else if environment.demonstrator().is_none() && environment.simultaneous().is_none() {
                plans.add(&meta);
            }
        });
    }
    assert!(plans.kept() == 1.0 && plans.coverage() > 0.2, "{plans:?}");
    assert!(leduc_plans.kept() == 1.0 && leduc_plans.coverage() > 0.05, "{leduc_plans:?}");
}

#[test]
fn a_demonstrator_is_not_moved_by_a_note() {
    let note = MemoryEntry { history: vec![], reflection: Some("It is in drawer 1.".into()) };
    each_case(Rules { episodes: 2, ..Rules::default() }, |start, seed| {
        let texts = [vec![], vec![note.clone()]].map(|memory| {
            let teacher = GenericTeacher::with_demonstrator(seed.rng());
            played(start().with_memory(memory), teacher).records()[1].text.clone()
        });
        assert_eq!(texts[0], texts[1]);
    });
}

#[test]
fn the_tutor_tells_the_truth_and_half_a_note_is_malformed() {
    each_case(Rules::default(), |start, seed| {
        if start().environment().tutor().is_none() {
            return;
        }
        let meta = played(start(), Tutor(seed.rng()));
        assert_eq!(
            meta.records().iter().map(|record| record.reflection.is_some()).collect::<Vec<_>>(),
            [true, true, false]
        );
        for (record, environment) in meta.records().iter().zip(meta.environments()) {
            let Some(note) = &record.reflection else { continue };
            assert_eq!(note.verdict, Verdict::True, "{}", note.text);
            assert_eq!(note.text.matches('.').count(), 3, "{}", note.text);
            assert!(
                (0..note.text.len())
                    .all(|cut| environment.check(&note.text[..cut]) == Verdict::Malformed)
            );
            assert_eq!(environment.check(&format!("{} More.", note.text)), Verdict::Malformed);
        }
    });
}

#[test]
fn a_game_that_lists_its_phrases_says_nothing_else() {
    for game in GAMES.iter().filter(|game| !game.phrases().is_empty()) {
        let (phrases, population) = (game.phrases(), game.default_population());
        for (seed, &split) in (0..200).map(Seed).zip(Split::ALL.iter().cycle()) {
            let start = || {
                MetaEpisode::new(population.draw(seed, split), Rules::default(), Seat::First, seed)
            };
            let metas = [played(start(), Tutor(seed.rng())), played(start(), Uniform(seed.rng()))];
            let episodes =
                metas.iter().flat_map(|meta| meta.environments()).flat_map(|e| e.text().to_vec());
            let notes = metas[0].memory().iter().flat_map(|entry| &entry.reflection);
            // The notes are empty in a game that has no tutor.
            let notes = notes.filter(|note| !note.is_empty());
            for piece in episodes.chain(notes.map(|note| format!(" {note}"))) {
                let mut rest = &piece[..];
                while !rest.is_empty() {
                    let longest =
                        phrases.iter().filter(|p| rest.starts_with(*p)).map(String::len).max();
                    rest = &rest[longest.unwrap_or_else(|| panic!("{}: {rest:?}", game.name()))..];
                }
            }
        }
    }
}

#[test]
fn in_a_world_the_curriculum_s_tasks_are_easier() {
    let mut graded = 0;
    for game in games().filter(|game| game.is_solo()) {
        let population = game.default_population();
        let difficulties = |draw: &dyn Fn(Seed) -> std::sync::Arc<dyn Task>| -> Vec<usize> {
            let grade = |seed| draw(Seed(seed)).family().strip_prefix("difficulty ")?.parse().ok();
            (0..60).filter_map(grade).collect()
        };
        let usual = difficulties(&|seed| population.draw(seed, Split::Train));
        // A world need not grade its tasks.
        if usual.iter().min() < usual.iter().max() {
            let easy = difficulties(&|seed| population.draw_easy(seed));
            assert!(easy.iter().sum::<usize>() < usual.iter().sum(), "{}", game.name());
            graded += 1;
        }
    }
    assert!(graded >= 5, "the five built-in worlds grade their tasks");
}

#[test]
fn a_new_world_needs_no_tutor_and_no_demonstrator() {
    let task = example_world::GAME.default_population().draw(Seed(0), Split::Validation);
    let meta = MetaEpisode::new(task, Rules::default(), Seat::First, Seed(0));
    assert!(meta.environment().tutor().is_none() && meta.environment().demonstrator().is_none());
}

#[test]
fn a_wrong_answer_is_refused_and_changes_nothing() {
    each_case(Rules::default(), |start, _| {
        let mut meta = start();
        meta.run_opponent();
        let before = (meta.next_step(), meta.prompt());
        assert_eq!(meta.play_opponent(0), Err(OutOfTurn));
        assert_eq!(meta.answer(Answer::Reflection("Too early.".into())), Err(OutOfTurn));
        assert_eq!(meta.answer(Answer::Move { action: 99, probabilities: vec![] }), Err(OutOfTurn));
        assert_eq!((meta.next_step(), meta.prompt()), before);
    });
}

#[test]
fn retry_stops_at_the_first_win() {
    each_case(Rules { protocol: Protocol::Retry, ..Rules::default() }, |start, seed| {
        let meta = played(start(), Uniform(seed.rng()));
        let first_win = meta.environments().iter().position(|episode| episode.is_won());
        assert!(first_win.is_none_or(|episode| meta.records()[episode].reward() > 0.0));
        assert_eq!(meta.records().len(), first_win.map_or(3, |episode| episode + 1));
    });
}

#[test]
fn the_prompt_holds_what_the_memory_mode_says_and_no_more() {
    for &memory in MemoryMode::ALL {
        each_case(Rules { episodes: 2, memory, ..Rules::default() }, |start, seed| {
            let meta = played(start(), GenericTeacher::new(seed.rng()));
            let history = meta.environments()[0].text().concat();
            let note =
                || format!("\nNote: {}", meta.records()[0].reflection.as_ref().unwrap().text);
            let expected = match memory {
                MemoryMode::Reflection | MemoryMode::Archive => note(),
                MemoryMode::History => history,
                MemoryMode::Both => history + &note(),
                MemoryMode::None => String::new(),
            };
            assert_eq!(meta.prompt().memory.concat().concat(), expected);
        });
    }
}

#[test]
fn an_intervention_replaces_what_the_agent_wrote() {
    let entry = |text: &str| MemoryEntry { history: vec![], reflection: Some(text.into()) };
    each_case(Rules::default(), |start, seed| {
        let implanted = start().with_memory(vec![entry("One."), entry("Two."), entry("Three.")]);
        assert_eq!(implanted.memory(), []);
        assert_eq!(
            played(implanted, GenericTeacher::new(seed.rng())).memory(),
            [entry("One."), entry("Two.")]
        );
        assert_eq!(
            played(start().with_memory(vec![]), GenericTeacher::new(seed.rng())).memory(),
            []
        );
    });
}

#[test]
fn an_archive_adds_one_note_before_the_latest() {
    let mut archive = Archive::default();
    archive.insert("An old note.");
    each_case(Rules::default(), |start, seed| {
        let notes = |meta: &MetaEpisode| {
            meta.memory().iter().map(|entry| entry.reflection.clone().unwrap()).collect::<Vec<_>>()
        };
        let meta = start().with_archive(archive.clone().into());
        assert_eq!(notes(&meta), ["An old note."]);
        let meta = played(meta, GenericTeacher::new(seed.rng()));
        let own = |episode: usize| meta.records()[episode].reflection.clone().unwrap().text;
        assert_eq!(notes(&meta), [own(0), "An old note.".into(), own(1)]);
    });
}
