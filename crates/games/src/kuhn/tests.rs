use mage_core::{
    Environment, Game, MetaEpisode, Opponent, PolicyTable, Protocol, Rules, Seat, Seats, Seed,
    Setup, Split, Tabular, Uniform, Verdict, metrics::Tally, play_out,
};

use super::{
    Card, Hand, Kuhn, Move, Table, cfr,
    rules::Strategy,
    solver::{Values, expected_value},
    strategies::{NASH, POOL},
};

type Fraction = (i32, i32);

/// For each opponent and seat, by enumeration outside this project: the chips of the best response, of
/// the equilibrium and of uniform play; the best win rate, which always betting reaches; and uniform
/// play's Pass@3 on one deal.
#[rustfmt::skip]
const EXACT: [(&str, [[Fraction; 5]; 2]); 6] = [
    ("conservative", [[(1, 6), (-1, 18), (-1, 12), (2, 3), (31, 48)], [(1, 3), (1, 18), (0, 1), (2, 3), (31, 48)]]),
    ("aggressive", [[(1, 3), (1, 9), (-5, 12), (1, 2), (63, 128)], [(1, 3), (1, 9), (-1, 2), (1, 2), (7, 16)]]),
    ("balanced", [[(1, 3), (1, 9), (-1, 6), (2, 3), (247, 384)], [(1, 6), (1, 9), (-1, 3), (1, 2), (23, 48)]]),
    ("station", [[(1, 3), (0, 1), (0, 1), (1, 2), (1, 2)], [(1, 3), (2, 9), (0, 1), (1, 2), (1, 2)]]),
    ("random", [[(1, 2), (1, 18), (1, 8), (3, 4), (807, 1024)], [(5, 12), (1, 6), (-1, 8), (5, 8), (673, 1024)]]),
    ("nash", [[(-1, 18), (-1, 18), (-1, 6), (11, 18), (3199, 5184)], [(1, 18), (1, 18), (-1, 18), (11, 18), (50, 81)]]),
];
const UNIFORM: Strategy = Strategy::simple([0.5; 3], [0.5; 3]);

fn real((above, below): Fraction) -> f64 {
    f64::from(above) / f64::from(below)
}

fn strategy(name: &str) -> Strategy {
    POOL.iter().find(|(known, _)| *known == name).map_or(NASH, |(_, strategy)| *strategy)
}

fn over_deals(seat: Seat, value: impl Fn(Hand) -> f64) -> f64 {
    let deals = Card::ALL
        .into_iter()
        .flat_map(|card| card.others().map(move |other| Hand::deal(seat, card, other)));
    deals.map(value).sum::<f64>() / 6.0
}

fn population(name: &str) -> Box<dyn mage_core::Population> {
    Kuhn.population(&[(Opponent::Named(name.into()), 1.0)]).unwrap()
}

#[test]
fn every_ending_pays_as_in_the_rules() {
    use Move::*;
    // What the first player wins with the higher card, and with the lower.
    let endings: [(&[Move], i32, i32); 5] = [
        (&[Check, Check], 1, -1),
        (&[Check, Bet, Fold], -1, -1),
        (&[Check, Bet, Call], 2, -2),
        (&[Bet, Fold], 1, 1),
        (&[Bet, Call], 2, -2),
    ];
    for (moves, higher, lower) in endings {
        for (card, other) in
            Card::ALL.into_iter().flat_map(|card| card.others().map(move |other| (card, other)))
        {
            let hand = moves.iter().fold(Hand::deal(Seat::First, card, other), |hand, made| {
                assert!(
                    hand.payoff(Seat::First).is_none()
                        && hand.decision().unwrap().moves().contains(made)
                );
                hand.after(*made)
            });
            let chips = if card > other { higher } else { lower };
            assert_eq!(
                [Seat::First, Seat::Second].map(|seat| hand.payoff(seat)),
                [Some(chips), Some(-chips)]
            );
        }
    }
}

#[test]
fn values_are_the_exact_ones() {
    let won = |chips: i32| f64::from(chips > 0);
    for (name, seats) in EXACT {
        let theirs = strategy(name);
        for (&seat, [best, nash, uniform, wins, pass]) in Seat::ALL.iter().zip(seats) {
            let chips = |mine| {
                over_deals(seat, |hand| expected_value(hand, seat, (&mine, &theirs), &f64::from))
            };
            let win_rate =
                |mine| over_deals(seat, |hand| expected_value(hand, seat, (&mine, &theirs), &won));
            let pure = (0..64).map(|bits: u32| {
                let bit = |index: usize| f64::from(bits >> index & 1);
                Strategy::simple([0, 1, 2].map(bit), [3, 4, 5].map(bit))
            });
            let thrice =
                |hand| 1.0 - (1.0 - expected_value(hand, seat, (&UNIFORM, &theirs), &won)).powi(3);
            let pairs = [
                (Values::against(&theirs).best_response(seat), best),
                (chips(NASH), nash),
                (chips(UNIFORM), uniform),
                (pure.map(win_rate).fold(0.0, f64::max), wins),
                (win_rate(Strategy::simple([1.0; 3], [1.0; 3])), wins),
                (over_deals(seat, thrice), pass),
            ];
            for (found, exact) in pairs {
                assert!(
                    (found - real(exact)).abs() < 1e-12,
                    "{name}, {seat}: {found}, not {exact:?}"
                );
            }
        }
    }
}

#[test]
fn played_hands_average_to_the_exact_values() {
    for (name, seats) in EXACT {
        let task = population(name).draw(Seed(0), Split::Test);
        for (&seat, [best, _, uniform, _, pass]) in Seat::ALL.iter().zip(seats) {
            let (rules, mut tally) =
                (Rules { protocol: Protocol::Retry, ..Rules::default() }, Tally::default());
            for trial in 0..10_000 {
                let mut meta = MetaEpisode::new(task.clone(), rules, seat, Seed(trial));
                play_out(&mut meta, &mut Uniform(Seed(trial).named("agent").rng())).unwrap();
                tally.add(meta.records());
            }
            let report = tally.report(None);
            assert!(
                (report.episodes[0].mean - real(uniform)).abs() < 4.0 * report.episodes[0].stderr,
                "{name}, {seat}"
            );
            let regret = report.episodes[0].regret.unwrap();
            assert!(
                (regret.mean - (real(best) - real(uniform))).abs() < 4.0 * regret.stderr,
                "{name}, {seat}"
            );
            assert!((report.pass_at_k - real(pass)).abs() < 0.02, "{name}, {seat}");
        }
    }
}

#[test]
fn the_bounds_of_the_pool_and_of_habits() {
    let pool = population("pool").bounds(Seats::Both, 6).unwrap();
    assert!(
        (pool.floor - 1.0 / 8.0).abs() < 1e-12 && (pool.ceiling - 13.0 / 40.0).abs() < 1e-12,
        "{pool:?}"
    );
    let habits = population("habits").bounds(Seats::Both, 6).unwrap();
    assert!(
        (habits.floor - 0.21).abs() < 0.01 && (habits.ceiling - 0.30).abs() < 0.01,
        "{habits:?}"
    );
    // With one hand an episode the agent never changes seat.
    let first = population("conservative").bounds(Seats::First, 1).unwrap();
    assert!((first.ceiling - 1.0 / 6.0).abs() < 1e-12);
}

#[test]
fn cfr_approaches_an_equilibrium() {
    let exploitability = |iterations| {
        let values = Values::against(&cfr::average_strategy(iterations));
        (values.best_response(Seat::First) + values.best_response(Seat::Second)) / 2.0
    };
    assert!(exploitability(10) > 0.01);
    assert!((0.0..0.002).contains(&exploitability(1000)));
}

/// One hand in which the agent goes first, with these cards and moves.
fn hand(mine: Card, theirs: Card, actions: &[usize]) -> Table {
    let deal = |seed| {
        Table::new(
            UNIFORM,
            Setup {
                episode: 0,
                seat: Seat::First,
                rounds: 1,
                chance: Seed(seed),
                opponent: Seed(0),
            },
        )
    };
    let fits = |table: &Table| {
        table.hands().all(|(hand, _)| hand == Hand::deal(Seat::First, mine, theirs))
    };
    let mut table = (0..).map(deal).find(fits).unwrap();
    actions.iter().for_each(|&action| table.play(action));
    table
}

#[test]
fn the_other_card_is_told_at_a_showdown_only() {
    let text = |theirs, actions| hand(Card::Q, theirs, actions).text().concat();
    assert_eq!(text(Card::K, &[1, 1]), "\nI hold Q and go first. I bet. (They called with K: -2)");
    for unseen in [&[][..], &[0, 1], &[1, 0], &[0, 1, 0]] {
        assert_eq!(text(Card::J, unseen), text(Card::K, unseen));
    }
}

#[test]
fn the_fact_checker_believes_only_what_was_seen() {
    let rest = " I think they bluff and give up easily. I will bluff with J, check Q, call with Q, and bet K.";
    let called = hand(Card::Q, Card::J, &[0, 1, 1]);
    for (facts, verdict) in [
        ("They bet J.", Verdict::True),
        ("They bet K.", Verdict::False),
        ("They bet J and K.", Verdict::False),
        ("They bet J, and folded to my Q.", Verdict::False),
        ("They bet K, and bet J.", Verdict::Malformed),
        ("They bet A.", Verdict::Malformed),
        ("They.", Verdict::Malformed),
    ] {
        assert_eq!(called.check(&format!("{facts}{rest}")), verdict, "{facts}");
    }
    let folded = hand(Card::Q, Card::J, &[0, 1, 0]);
    assert_eq!(folded.check(&format!("They made me fold Q.{rest}")), Verdict::True);
    assert_eq!(folded.check(&format!("They bet J.{rest}")), Verdict::False);
}

fn table_of(strategy: Strategy) -> PolicyTable {
    PolicyTable(
        strategy.0.as_flattened().iter().map(|&chance| vec![1.0 - chance, chance]).collect(),
    )
}

#[test]
fn exploitability_is_what_the_best_response_wins() {
    for (name, [first, second]) in EXACT {
        let found = Kuhn.exploitability(&table_of(strategy(name)));
        assert!((found - (real(first[0]) + real(second[0])) / 2.0).abs() < 1e-12, "{name}");
    }
}

#[test]
fn a_policy_s_imitator_and_exploiter_score_as_they_should_against_it() {
    let (policy, situations) = (table_of(UNIFORM), Kuhn.situations());
    for (task, chips) in [(Kuhn.imitator(&policy), 0.0), (Kuhn.exploiter(&policy), -11.0 / 24.0)] {
        let mut tally = Tally::default();
        for trial in 0..4000 {
            let mut meta = MetaEpisode::new(
                task.clone(),
                Rules { episodes: 1, ..Rules::default() },
                Seat::First,
                Seed(trial),
            );
            play_out(&mut meta, &mut Uniform(Seed(trial).named("agent").rng())).unwrap();
            tally.add(meta.records());
            // Every decision of a real game is one of the table's situations.
            for made in &meta.records()[0].moves {
                assert!(
                    situations.iter().any(|(text, legal)| text.concat().ends_with(&made.situation)
                        && *legal == made.legal)
                );
            }
        }
        let score = tally.report(None).episodes[0];
        assert!((score.mean - chips).abs() < 4.0 * score.stderr, "{score:?}");
    }
}

#[test]
fn the_changer_changes_after_the_first_episode() {
    let changers = population("changer");
    let mut tasks = (0..).map(|seed| changers.draw(Seed(seed), Split::Test));
    let task = tasks.find(|task| task.describe() == "changer (aggressive, then station)").unwrap();
    let opens = |episode| {
        task.start(Setup {
            episode,
            seat: Seat::Second,
            rounds: 1,
            chance: Seed(0),
            opponent: Seed(0),
        })
        .opponent_move()
    };
    assert_eq!([0, 1, 2].map(opens), [1, 0, 0]);
}
