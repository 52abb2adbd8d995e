//! `mage-core`: credit, the meta-episode, metrics and transcripts.

use std::sync::Arc;

use mage_core::{
    Answer, Archive, Bounds, Dialogue, Dice, EpisodeRecord, Game, InputError, MemoryEntry,
    MemoryMode, MetaEpisode, Method, MoveRecord, Opponent, OutOfTurn, Policy, PolicyTable, Prompt,
    Protocol, Question, Reflection, Replay, Reply, Rules, Seat, Seats, Seed, Split, Transcript,
    Turn, Tutor, Uniform, UnknownChoice, Verdict, Want,
    bonus::Bonus,
    choice,
    credit::{Credit, Reward},
    decode_text,
    metrics::{EpisodeScore, Estimate, Intervention, Moments, ReflectionScore, Report, Tally},
    play_out, retrace,
};

use crate::{
    coin::{self, Coin},
    common::{assert_near, named, text},
    password::Password,
};

const RULES: Rules =
    Rules { episodes: 3, hands: 6, protocol: Protocol::Fresh, memory: MemoryMode::Reflection };

/// Episodes of two moves each, with a reflection after all but the last.
fn episodes(rewards: [f64; 3]) -> Vec<EpisodeRecord> {
    let made = |episode: usize, index: usize| MoveRecord {
        observation: format!("{episode}.{index}"),
        situation: index.to_string(),
        round: 0,
        legal: vec!["a".into(), "b".into()],
        action: 0,
        probabilities: vec![0.5, 0.5],
    };
    let record = |episode: usize| EpisodeRecord {
        text: String::new(),
        moves: vec![made(episode, 0), made(episode, 1)],
        round_rewards: vec![rewards[episode]],
        regret: None,
        reflection: (episode < 2)
            .then(|| Reflection { text: "…".into(), verdict: Verdict::True }),
    };
    (0..3).map(record).collect()
}

fn start(game: &dyn Game, seed: u64) -> MetaEpisode {
    let task = game.default_population().draw(Seed(seed), Split::Test);
    MetaEpisode::new(task, RULES, Seat::First, Seed(seed))
}

#[test]
fn returns_and_advantages_are_those_worked_out_by_hand() {
    let credit = Credit {
        reward: Reward::Differential,
        gamma_step: 0.95,
        gamma_episode: 0.6,
        step_weight: 1.0,
        divide_by_std: false,
        own_episode: false,
    };
    assert_eq!((credit, RULES), (Credit::default(), Rules::default()));
    let (improving, flat) = (episodes([-1.0, 0.0, 1.0]), episodes([0.0; 3]));
    let returns = [-0.099845, -0.1051, 1.4915, 1.4915, 1.57, 0.95, 0.95, 1.0];
    assert_eq!(credit.rewards(&improving), [-1.0, 1.0, 1.0]);
    assert_near(&credit.returns(&improving), &returns, 1e-9);

    // Beside a member whose rewards are all 0, each term is half of the first member's own value.
    let bonus = Bonus { novelty: 0.0, repeat_penalty: 0.0, curiosity: 0.0 };
    let advantages = credit.advantages(&[&improving, &flat], bonus);
    assert_near(&advantages[0], &returns.map(|g| 0.5 + g / 2.0), 1e-9);
    let novelty = Bonus { novelty: 1.0, ..bonus }.of(&improving);
    assert_eq!(novelty, [1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);

    let (record, made) = (&improving[0], &improving[0].moves[1]);
    assert_eq!((record.reward(), record.entropy()), (-1.0, 1.0));
    assert_eq!((made.choice(), made.surprise(), made.entropy()), (("1", 0), 1.0, 1.0));
}

/// Checks each variant's name. The `match` stops compiling if the enum gains a variant.
macro_rules! assert_names {
    ($choice:ident: $($variant:ident = $name:literal),+) => {
        assert_eq!($choice::ALL, [$($choice::$variant),+]);
        for &value in $choice::ALL {
            let name = match value { $($choice::$variant => $name),+ };
            assert_eq!((value.name(), name.parse()), (name, Ok(value)));
        }
    };
}

choice! {
    enum Side as "side" { Left = "left", Right = "right" }
}

#[test]
fn choices_keep_their_variants_and_names() {
    assert_names!(Side: Left = "left", Right = "right");
    assert_names!(Seat: First = "first", Second = "second");
    assert_names!(Seats: First = "first", Second = "second", Both = "both");
    assert_names!(Protocol: Fresh = "fresh", Retry = "retry");
    assert_names!(Split: Train = "train", Validation = "validation", Test = "test", Ood = "ood");
    assert_names!(Intervention: Blank = "blank", Swap = "swap");
    assert_names!(Reward: Differential = "differential", Cumulative = "cumulative",
        Single = "single", Final = "final");
    assert_names!(MemoryMode: Reflection = "reflection", History = "history", Both = "both",
        None = "none", Archive = "archive");
    assert_names!(Method: React = "react", Reflexion = "reflexion", AMem = "a-mem", Grpo = "grpo",
        Gigpo = "gigpo", Lamer = "lamer", Mage = "mage");

    let unknown = UnknownChoice::new("side", "up", ["left", "right"]);
    assert_eq!("up".parse::<Side>(), Err(unknown.clone()));
    let InputError(message) = unknown.into();
    assert!(message.contains("left, right"));
    assert!(Method::Mage.is_trained() && Method::React.memory() == Some(MemoryMode::None));
    assert_eq!((Seats::Both.nth(1), Seats::Both.each()), (Seat::First.other(), Seat::ALL));
    assert!(RULES.validate().is_ok() && Rules { episodes: 0, ..RULES }.validate().is_err());
}

#[test]
fn the_rng_draws_within_its_ranges() {
    let mut dice: Dice = Seed(1).named("deal").nth(2).dice();
    assert_eq!(dice.clone().unit(), Seed(1).named("deal").nth(2).dice().unit());
    assert!(dice.chance(1.0) && !dice.chance(0.0));
    assert_eq!((dice.below(1), dice.pick(&[7]), dice.weighted(&[0.0, 2.0, 0.0])), (0, 7, 1));
    let mut items = [1, 2, 3];
    dice.shuffle(&mut items);
    assert_eq!(items.iter().product::<i32>(), 6);
}

#[test]
fn a_driver_steps_through_a_game_of_the_old_traits() {
    // The coin is always hidden in the left hand, and the agent guesses right, left, left.
    let (mut meta, mut guesses) = (start(&Coin, 0), [1, 0, 0].into_iter());
    let mut notes = [coin::note(1, 0), coin::note(0, 0)].into_iter();
    loop {
        match (meta.want(), meta.environment().turn()) {
            (Want::OpponentMove(_), Turn::Opponent) => meta.play_opponent(0).unwrap(),
            (Want::Move(legal), Turn::Agent) => {
                assert_eq!(meta.question(Seed(0)).unwrap().legal, Some(legal));
                let action = guesses.next().unwrap();
                meta.answer(Answer::Move { action, probabilities: vec![0.5; 2] }).unwrap();
            }
            (Want::Reflection, Turn::Over) => {
                meta.answer(Answer::Reflection(notes.next().unwrap())).unwrap()
            }
            (Want::Nothing, Turn::Over) => break,
            (
                Want::OpponentMove(_) | Want::Move(_) | Want::Reflection | Want::Nothing,
                Turn::Agent | Turn::Opponent | Turn::Over,
            ) => panic!("the meta-episode wants something else than the game does"),
        }
    }
    assert_eq!(meta.play_opponent(0), Err(OutOfTurn));
    assert_eq!(Vec::from_iter(meta.records().iter().map(EpisodeRecord::reward)), [-1.0, 1.0, 1.0]);
    let truth = |note: &Reflection| match note.verdict {
        Verdict::Malformed => None,
        Verdict::False => Some(false),
        Verdict::True => Some(true),
    };
    let notes = meta.records().iter().flat_map(|record| &record.reflection);
    assert_eq!(Vec::from_iter(notes.map(truth)), [Some(false), Some(true)]);
    assert_eq!((meta.steps(), meta.rules(), meta.seat()), (5, RULES, Seat::First));
    assert_eq!((meta.environments().len(), meta.opponent_moves().concat()), (3, vec![0; 3]));
    assert!(meta.task().describe().starts_with("biased"));

    meta.rewrite(0, Some("Left.".into()));
    let entry = MemoryEntry { history: Vec::new(), reflection: Some("Left.".into()) };
    assert_eq!(meta.memory()[0], entry);
    assert_eq!(entry.pieces(), [Prompt::CUE, " Left."]);
    assert!(meta.prompt().pieces().collect::<String>().starts_with("\nNote: Left."));
}

/// Always guesses the left hand, and types a wrong password.
struct Stubborn;

impl Policy for Stubborn {
    fn choose(&mut self, _: &MetaEpisode, _: &[String]) -> usize {
        0
    }

    fn reflect(&mut self, _: &MetaEpisode) -> String {
        "No idea.".into()
    }

    fn type_in(&mut self, _: &MetaEpisode) -> Option<String> {
        Some("hello".into())
    }
}

fn report(game: &dyn Game, policy: &mut impl Policy) -> Report {
    let mut tally = Tally::default();
    for seed in 0..8 {
        let mut meta = start(game, seed);
        play_out(&mut meta, policy).unwrap();
        tally.add_played(&meta);
        tally.add_best_pass(&meta);
    }
    tally.report(None)
}

#[test]
fn the_methods_that_an_old_game_overrides_are_called() {
    let (game, mut tutor) = (Password { fault: None }, Tutor(Seed(0).dice()));
    let all_true = ReflectionScore { count: 16, well_formed: 1.0, truthful: 1.0 };
    assert_eq!(report(&Coin, &mut tutor).reflections, all_true);
    let taught = report(&game, &mut tutor);
    assert_eq!((taught.pass_at_k, taught.ceiling, taught.reflections), (1.0, Some(1.0), all_true));
    assert_eq!(tutor.choose_many(&start(&game, 0), 3), [0, 1, 2]);

    for lost in [report(&game, &mut Stubborn), report(&game, &mut Uniform(Seed(0).dice()))] {
        let last = lost.episodes[2];
        assert_eq!((last.mean, last.win_rate, last.coverage), (0.5, 0.0, 1.0));
        assert_eq!(last.regret, Some(Estimate { mean: 1.0, stderr: 0.0 }));
        assert_eq!(lost.reflections.well_formed, 0.0);
    }

    let (table, policy) = (game.tabular().unwrap(), PolicyTable(vec![vec![0.75, 0.25]]));
    assert_eq!((table.situations().len(), table.exploitability(&policy)), (1, 0.25));
    let easy = game.default_population().draw_easy(Seed(0));
    let doors = [easy, table.imitator(&policy), table.exploiter(&policy)];
    assert_eq!(doors.each_ref().map(|door| door.describe()), ["open", "open", "sesame"]);
    assert_eq!((doors[0].family(), doors[0].ceiling(Seat::First)), ("doors".into(), Some(1.0)));
    assert_eq!((game.is_solo(), game.default_protocol()), (true, Protocol::Fresh));
}

#[test]
fn a_tally_gives_the_report_worked_out_by_hand() {
    let mut tally = Tally::default();
    for reward in [1.0, -1.0] {
        tally.add(&episodes([reward; 3])[..1]);
    }
    tally.add_exploitability(0.25);
    let expected = Report {
        trials: 2,
        episodes: vec![EpisodeScore {
            trials: 2,
            mean: 0.0,
            stderr: 1.0,
            win_rate: 0.5,
            loss_rate: 0.5,
            entropy: 1.0,
            regret: Some(Estimate { mean: 0.75, stderr: 1.0 }),
            coverage: 2.0,
        }],
        pass_at_k: 0.5,
        adaptation_speed: None,
        exploitability: Some(Estimate { mean: 0.25, stderr: 0.0 }),
        floor: Some(0.0),
        ceiling: Some(0.75),
        reflections: ReflectionScore { count: 2, well_formed: 1.0, truthful: 1.0 },
    };
    assert_eq!(tally.report(Some(Bounds { floor: 0.0, ceiling: 0.75 })), expected);
    assert_eq!(expected.scored(0), expected.expected(0));
    assert_eq!(expected.pass(), Estimate { mean: 0.5, stderr: 0.5 });

    let mut moments: Moments = [1.0].into_iter().collect();
    moments.add(3.0);
    moments.merge(&[2.0].into_iter().collect());
    assert_eq!((moments.is_empty(), moments.mean(), moments.deviation()), (false, 2.0, 1.0));
    assert_eq!(moments.estimate(), Some(Estimate { mean: 2.0, stderr: moments.stderr() }));
}

#[test]
fn a_transcript_of_the_release_is_played_again_from_its_seed() {
    let saved: Transcript = serde_json::from_str(&text("samples/replay.jsonl")).unwrap();
    let (game, replay) = (mage_games::game("kuhn").unwrap(), saved.replay.clone().unwrap());
    saved.check_format().unwrap();
    let mut moves_and_notes = [0, 0];
    let count = |_: &MetaEpisode, answer: &Answer| match answer {
        Answer::Move { action: _, probabilities: _ } => moves_and_notes[0] += 1,
        Answer::Reflection(_) => moves_and_notes[1] += 1,
    };
    let meta = saved.retrace(game, count).unwrap();
    assert_eq!(moves_and_notes, [3, 2]);
    assert!(retrace(&mut replay.start(game).unwrap(), &saved.episodes, Some(&replay), |_, _| {}));

    let again = Transcript::of(saved.trial, &meta, Some(replay.clone()));
    assert_eq!((again.rewards, again.seat), (vec![1.0, 1.0, -2.0], Seat::First));
    assert_eq!(again.opponent, "random");
    assert_eq!(saved.rewritten(0, None).replay.unwrap().edits[&0], None);

    let made = Replay::new(game, Some(named("pool")), replay.rules, replay.seat, replay.luck);
    assert_eq!((&*made.game, made.split, made.opponent_moves.len()), ("kuhn", Split::Test, 0));
    let (Opponent::Named(name) | Opponent::File { name, text: _ }) = made.opponent.clone().unwrap();
    assert_eq!(name, "pool");
    assert_eq!(Transcript::unplayed(made).replay, Some(replay));
}

#[test]
fn memories_are_recalled_implanted_and_put_into_words() {
    let mut archive = Archive::default();
    archive.keep("They bet J.");
    archive.keep("They checked K.");
    assert_eq!(archive.recall("They bet Q."), Some("They bet J."));
    let meta = start(&Coin, 0).with_archive(Arc::new(archive));
    assert_eq!(meta.memory()[0].reflection.as_deref(), Some("They checked K."));

    let mut blanked = start(&Coin, 0).with_memory(Vec::new());
    blanked.run_opponent();
    play_out(&mut blanked, &mut Stubborn).unwrap();
    assert_eq!((blanked.records().len(), blanked.memory().len()), (3, 0));

    let prompt = Prompt { memory: Vec::new(), episode: vec!["\nA hall.".into()] };
    let question = Question { prompt, legal: Some(vec![" Go.".into()]), seed: Seed(0) };
    let Dialogue { message, reply, .. } = Dialogue::new(&question, 0, false);
    assert_eq!(message, "This episode:\nA hall.\n\nChoose: Go.");
    assert_eq!(reply, Reply::Move(vec!["Go.".into()]));
    assert_ne!(Reply::Typed, Reply::Reflection);
    assert_eq!([Dialogue::THOUGHT, Dialogue::MOVE], ["Thought:", "Move:"]);
    assert_eq!(decode_text(b"\xff\xfea\0\r\0\n\0"), "a\n");
}

/// This would not compile if the enum's old name were a type alias rather than a re-export.
#[test]
fn a_variant_is_imported_through_its_enum() {
    use mage_core::Want::OpponentMove;

    assert!(matches!(start(&Coin, 0).want(), OpponentMove(hands) if hands.len() == 2));
}
