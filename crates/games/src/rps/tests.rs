use mage_core::{
    Answer, Environment, GenericTeacher, MemoryMode, MetaEpisode, Opponent, Policy, Protocol,
    Rules, Seat, Seed, Setup, Split, Uniform, note::Note, play_out,
};

use super::{
    GAME, Player, Round, Table,
    Throw::{self, Paper, Rock, Scissors},
    learners::{Context, Counter, Predictor, Response, Side},
    patterns::Cycle,
    people::Quirk,
    player::{Changer, Wary},
    rules::lead,
    tally,
};

const MATCH: Rules =
    Rules { episodes: 50, hands: 20, protocol: Protocol::Fresh, memory: MemoryMode::Reflection };

fn start(opponent: Opponent, rules: Rules, seed: u64) -> MetaEpisode {
    let task = GAME.population(&[(opponent, 1.0)]).unwrap().draw(Seed(seed), Split::Test);
    MetaEpisode::new(task, rules, Seat::First, Seed(seed))
}

fn named(name: &str) -> Opponent {
    Opponent::Named(name.into())
}

fn file(text: &str) -> Opponent {
    Opponent::File { name: "mine.toml".into(), text: format!("game = 'rps'\n{text}") }
}

/// An agent that repeats a sequence of throws, and numbers its notes.
struct Repeating(&'static [Throw], usize);

impl Policy for Repeating {
    fn choose(&mut self, _: &MetaEpisode, _: &[String]) -> usize {
        self.1 += 1;
        self.0[(self.1 - 1) % self.0.len()] as usize
    }

    fn reflect(&mut self, meta: &MetaEpisode) -> String {
        format!("Number {}.", meta.records().len())
    }
}

fn rewards(mut meta: MetaEpisode, throws: &'static [Throw]) -> Vec<f64> {
    play_out(&mut meta, &mut Repeating(throws, 0)).unwrap();
    meta.records().iter().map(|record| (record.reward() * 1e6).round() / 1e6).collect()
}

/// The rounds of `player` against these throws of the agent.
fn against(mut player: impl Player, throws: impl IntoIterator<Item = Throw>) -> Vec<Round> {
    let (mut rounds, mut rng) = (Vec::new(), Seed(0).rng());
    for agent in throws {
        let opponent = player.throw(&rounds, &mut rng);
        rounds.push(Round { agent, opponent });
    }
    rounds
}

fn always(throw: Throw) -> Box<dyn Player> {
    Box::new(Cycle(vec![throw]))
}

fn setup(rounds: usize) -> Setup {
    Setup { episode: 0, seat: Seat::First, rounds, chance: Seed(0), opponent: Seed(0) }
}

#[test]
fn paper_beats_rock_beats_scissors_beats_paper() {
    let payoffs =
        Throw::ALL.map(|agent| Throw::ALL.map(|opponent| Round { agent, opponent }.payoff()));
    assert_eq!(payoffs, [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]);
}

#[test]
fn the_agent_commits_first_and_unseen() {
    let mut table = Table::new(always(Rock), setup(2));
    table.play(Scissors as usize);
    assert_eq!(table.legal(), ["rock", "paper", "scissors"]);
    assert!(table.opponent_text().is_empty() && table.facts().is_empty());
    for throw in [Paper, Rock, Paper] {
        table.play(throw as usize);
    }
    assert_eq!(
        table.text().concat(),
        "\nThe score is close.\nI throw scissors. Their paper loses to my scissors.\
         \nI throw rock. Their paper beats my rock."
    );
    assert_eq!(table.opponent_text()[1], "Throw 2: your paper meets the agent's rock. You win.");
    assert_eq!(table.round_rewards(), [0.5, -0.5]);
}

#[test]
fn the_opponent_and_the_score_last_from_episode_to_episode() {
    let mut table: Box<dyn Environment> =
        Box::new(Table::new(Box::new(Cycle(vec![Rock, Paper, Scissors])), setup(7)));
    let mut openings = Vec::new();
    for round in 0..28 {
        if round % 7 == 0 && round > 0 {
            table = table.next_episode(setup(7)).unwrap();
            openings.push(table.text()[0].trim().to_owned());
        }
        table.play((round + 2) % 3);
        assert_eq!(table.opponent_move(), round % 3);
        table.play(round % 3);
    }
    assert_eq!(
        openings,
        ["The score is close.", "I trail by 10 or more.", "I trail by 20 or more."]
    );
}

#[test]
fn a_prompt_holds_only_the_latest_note() {
    let mut meta = start(named("pool"), MATCH, 0);
    play_out(&mut meta, &mut Repeating(&[Rock], 0)).unwrap();
    assert_eq!(meta.prompt().memory, [["\nNote:", " Number 49."]]);
    assert_eq!(meta.prompt_of_episode(7).memory, [["\nNote:", " Number 7."]]);
    assert!(meta.prompt_of_episode(0).memory.is_empty());
}

#[test]
fn an_expectation_is_asked_without_the_agents_own_throw() {
    let mut meta = start(named("pool"), Rules { hands: 1, ..MATCH }, 0);
    let (prompt, before) = (meta.prompt(), meta.expectation_question(Seed(0)).unwrap());
    assert_eq!(before.prompt, prompt);
    assert_eq!(before.legal.as_ref().unwrap()[1], "\nI expect paper.");
    meta.answer(Answer::Move { action: 0, probabilities: Vec::new() }).unwrap();
    assert_eq!(meta.expectation_question(Seed(0)), Some(before));
    meta.play_opponent(2).unwrap();
    assert_eq!(meta.expectation_question(Seed(0)), None);
    assert_eq!(meta.environment().simultaneous().unwrap().revealed_moves(), [2]);
}

#[test]
fn the_warm_starts_plans_name_no_throw() {
    let mut meta = start(named("pool"), MATCH, 1);
    play_out(&mut meta, &mut GenericTeacher::new(Seed(0).rng())).unwrap();
    for note in meta.records().iter().flat_map(|record| &record.reflection) {
        assert_eq!(Note::parse(&note.text).unwrap().plan, Default::default());
    }
}

#[test]
fn a_fact_is_a_count_that_stands_out_in_the_last_hundred_throws() {
    let first_fact = |rocks: usize, total: usize| {
        let throw = |index: usize| if index < rocks { Rock } else { Paper.up(index % 2) };
        let rounds = (0..total).map(|index| Round { agent: Rock, opponent: throw(index) });
        tally::facts(&Vec::from_iter(rounds)).find(|fact| fact.contains("threw"))
    };
    // In 20 throws, a third ± 2.5 standard deviations is from 1.4 to 11.9.
    let expected = [(1, "seldom"), (12, "often"), (16, "often"), (17, "nearly always")];
    for (rocks, frequency) in expected {
        assert_eq!(first_fact(rocks, 20).unwrap(), format!("\nThey {frequency} threw rock."));
    }
    assert_eq!([first_fact(2, 20), first_fact(11, 20), first_fact(533, 600)], [None, None, None]);

    let rounds = against(Cycle(vec![Rock, Paper, Scissors]), [Paper, Scissors, Rock].repeat(7));
    assert_eq!(
        tally::facts(&rounds).collect::<String>(),
        "\nThey nearly always moved up.\nThey nearly always copied my last throw.\
         \nAfter losing they nearly always moved up.\nI nearly always won."
    );
}

#[test]
fn a_counter_answers_the_totals() {
    let last = |target, response| {
        let counter = Counter(Predictor::new(target, Context::NONE, None, 1.0), response);
        let throws = [[Rock; 6], [Rock, Scissors, Scissors, Scissors, Scissors, Scissors]];
        against(counter, throws.concat().into_iter().chain([Rock]))
    };
    // After 7 rocks and 5 scissors, paper gains 2 and rock gains 5.
    let responses = [Response::Best, Response::BeatCommonest, Response::BeatRarest];
    assert_eq!(responses.map(|it| last(Side::Agent, it)[12].opponent), [Rock, Paper, Scissors]);
    let even = last(Side::Opponent, Response::Rarest);
    let count = |throw| even[..12].iter().filter(|round| round.opponent == throw).count();
    assert_eq!(Throw::ALL.map(count), [4; 3]);
}

#[test]
fn a_strategist_punishes_a_pattern_and_cannot_beat_random_play() {
    let mean = |rewards: Vec<f64>| rewards.iter().sum::<f64>() / rewards.len() as f64;
    let (mut patterned, mut random) = (Vec::new(), Vec::new());
    for seed in 0..20 {
        let start = || start(named("strategist"), Rules { episodes: 10, ..MATCH }, seed);
        patterned.push(mean(rewards(start(), &[Rock, Rock, Paper, Scissors, Paper])));
        let mut meta = start();
        play_out(&mut meta, &mut Uniform(Seed(seed).named("agent").rng())).unwrap();
        random.extend(meta.records().iter().map(|record| record.reward()));
    }
    // The mean of 4,000 random throws has a standard error of 0.013.
    assert!(mean(patterned) < -0.7 && mean(random).abs() < 0.04);
}

#[test]
fn a_player_changes_in_time_or_when_it_is_losing() {
    let changer = || Changer::new(vec![always(Rock), always(Scissors)], 4, 2);
    let throws = |rounds: Vec<Round>| Vec::from_iter(rounds.iter().map(|it| it.opponent as usize));
    assert_eq!(throws(against(changer(), [Paper; 9])), [0, 0, 2, 2, 2, 2, 0, 0, 2]);
    let wary = against(Wary { player: always(Rock), limit: 10 }, [Paper; 200]);
    assert!(lead(&wary[..11]) == 11 && lead(&wary) < 50);
}

#[test]
fn each_quirk_is_as_described() {
    let next = |mut quirk: Quirk, past: &[(Throw, Throw)]| {
        let past = Vec::from_iter(past.iter().map(|&(agent, opponent)| Round { agent, opponent }));
        let mut rng = Seed(0).rng();
        let throws = Vec::from_iter((0..30).map(|_| quirk.throw(&past, &mut rng)));
        Vec::from_iter(Throw::ALL.into_iter().filter(|throw| throws.contains(throw)))
    };
    let (mixed, lost_twice) = ([(Paper, Paper), (Paper, Rock)], [(Paper, Rock), (Paper, Rock)]);
    assert_eq!(next(Quirk::Gambler, &mixed), [Scissors]);
    assert_eq!(next(Quirk::Chaser, &mixed), [Scissors]);
    for quirk in [Quirk::Doubler, Quirk::Stubborn] {
        assert_eq!(next(quirk, &mixed), [Rock]);
        assert_eq!(next(quirk, &lost_twice), [Paper, Scissors]);
    }
    assert_eq!(next(Quirk::Stubborn, &[(Rock, Rock), (Paper, Rock)]), [Rock]);
}

#[test]
fn the_pool_has_every_family_but_people() {
    let pool = GAME.default_population();
    let drawn = Vec::from_iter((0..300).map(|seed| pool.draw(Seed(seed), Split::Train).family()));
    for info in &GAME.opponents()[1..] {
        assert_eq!(drawn.iter().any(|it| it == info.name), info.name != "people", "{}", info.name);
    }
}

#[test]
fn a_file_describes_habits() {
    let rules = Rules { episodes: 2, ..MATCH };
    let rock = file("bias = { Rock = 1, paper = 0, scissors = 0 }");
    assert_eq!(rewards(start(rock, rules, 0), &[Paper]), [1.0, 1.0]);
    let [stay, up] = ["{ stay = 1, up = 0, down = 0 }", "{ stay = 0, up = 1, down = 0 }"];
    let win_stay = file(&format!("after_win = {stay}\nafter_tie = {up}\nafter_loss = {up}"));
    assert_eq!(rewards(start(win_stay, rules, 0), &[Paper])[1], -1.0);

    let error = |text| GAME.population(&[(file(text), 1.0)]).err().unwrap().0;
    let none = error("after_win = { stay = 0, up = 0, down = 0 }");
    assert_eq!(none, "mine.toml: after_win needs a chance above 0");
    assert!(error("after_draw = 1").contains("line 2, column 1: unknown field `after_draw`"));
}
