use mage_core::{Environment, Game, Opponent, Seat, Seats, Seed, Setup, Split, Verdict};

use super::{
    Board, Cell, Match, TicTacToe, opponents,
    solver::{MINIMAX, best_response},
    strategy::Strategy,
};

fn strategy(name: &str) -> Strategy {
    opponents::named(name).unwrap()[0].strategy
}

fn board(moves: &[usize]) -> Board {
    moves.iter().fold(Board::default(), |board, number| board.after(Cell::ALL[number - 1]))
}

/// Calls `end` with the score of X and the chance under uniform play, for every game.
fn each_game(board: Board, chance: f64, end: &mut impl FnMut(i32, f64)) {
    match board.score(Seat::First) {
        Some(score) => end(score, chance),
        None => board.free().for_each(|cell| {
            each_game(board.after(cell), chance / board.free().count() as f64, end)
        }),
    }
}

#[test]
fn the_game_tree_has_its_known_size() {
    assert_eq!(MINIMAX.len(), 5478);
    assert_eq!(MINIMAX.keys().filter(|board| board.score(Seat::First).is_some()).count(), 958);
    assert_eq!(MINIMAX[&Board::default()], 0);
    let (mut games, mut chances) = ([0; 3], [0.0; 3]);
    each_game(Board::default(), 1.0, &mut |score, chance| {
        games[(score + 1) as usize] += 1;
        chances[(score + 1) as usize] += chance;
    });
    assert_eq!(games, [77_904, 46_080, 131_184]);
    assert!(
        (chances[2] - 737.0 / 1260.0).abs() < 1e-9 && (chances[0] - 121.0 / 420.0).abs() < 1e-9
    );
}

#[test]
fn best_responses_to_uniform_play_are_the_exact_ones() {
    let probabilities = |board| strategy("random").probabilities(board).unwrap();
    for (seat, wins, score) in
        [(Seat::First, 191.0 / 192.0, 191.0 / 192.0), (Seat::Second, 887.0 / 945.0, 874.0 / 945.0)]
    {
        assert!(
            (best_response(seat, &probabilities, &|score| f64::from(score > 0)) - wins).abs()
                < 1e-12
        );
        assert!((best_response(seat, &probabilities, &f64::from) - score).abs() < 1e-12);
    }
}

#[test]
fn the_bounds_of_habits_and_of_minimax() {
    let bounds = |name: &str, seats| {
        TicTacToe.population(&[(Opponent::Named(name.into()), 1.0)]).unwrap().bounds(seats, 1)
    };
    for (name, seats, floor, ceiling) in [
        ("habits", Seats::Second, 0.4, 0.75),
        ("habits", Seats::First, 0.93, 1.0),
        ("minimax", Seats::Both, 0.0, 0.0),
    ] {
        let found = bounds(name, seats).unwrap();
        assert!(
            (found.floor - floor).abs() < 0.02 && (found.ceiling - ceiling).abs() < 0.02,
            "{name}: {found:?}"
        );
    }
    // A search over what the player can believe, through all 9! orders, gives exactly this.
    assert!((bounds("habits", Seats::Second).unwrap().floor - 0.4).abs() < 1e-12);
    assert_eq!(bounds("mcts-100", Seats::Both), None);
}

#[test]
fn search_is_as_strong_as_open_spiel_s() {
    // Against OpenSpiel's, minimax wins 44 to 47% of games at 100 simulations, and under 1% at 1,000.
    let wins = |name, games: u32| {
        let mut rng = Seed(0).rng();
        let play = |_| {
            let (mut board, players) = (Board::default(), [Strategy::Minimax, strategy(name)]);
            while board.score(Seat::First).is_none() {
                board = board.after(players[board.to_move() as usize].choose(board, &mut rng));
            }
            board.score(Seat::First).inspect(|&score| assert!(score >= 0)).unwrap()
        };
        f64::from((0..games).map(play).sum::<i32>()) / f64::from(games)
    };
    let [weak, strong] = [wins("mcts-100", 2000), wins("mcts-1000", 500)];
    assert!((0.40..0.51).contains(&weak) && strong < 0.02, "{weak}, {strong}");
}

#[test]
fn an_opponent_file_wins_then_blocks_then_follows_its_order() {
    let text =
        "game = 'tictactoe'\nwin = 0.5\nblock = 0.5\npreference = [9, 8, 7, 6, 5, 4, 3, 2, 1]";
    let strategy = opponents::from_file("a.toml", text).unwrap().strategy;
    // X can win at 3, and O threatens 6.
    assert_eq!(
        strategy.probabilities(board(&[1, 4, 2, 5])).unwrap(),
        [0.0, 0.0, 0.5, 0.0, 0.0, 0.25, 0.0, 0.0, 0.25]
    );
}

#[test]
fn no_secret_order_is_in_two_splits() {
    let habits = TicTacToe.population(&[(Opponent::Named("habits".into()), 1.0)]).unwrap();
    let mut splits = std::collections::HashMap::new();
    for split in [Split::Train, Split::Validation, Split::Test] {
        for seed in 0..5000 {
            assert_eq!(
                *splits.entry(habits.draw(Seed(seed), split).describe()).or_insert(split),
                split
            );
        }
    }
}

#[test]
fn the_text_of_a_game_and_the_facts_in_it() {
    let setup =
        Setup { episode: 0, seat: Seat::Second, rounds: 1, chance: Seed(0), opponent: Seed(0) };
    let mut game = Match::new(Strategy::Minimax, setup);
    for number in [1, 5, 2, 9, 3] {
        game.play(game.board().free().position(|cell| cell == Cell::ALL[number - 1]).unwrap());
    }
    assert_eq!(
        game.text().concat(),
        "\nThey go first. They take 1. I take 5. They take 2. I take 9. They take 3. They win."
    );
    let rest = " They seem to like the corners, and they can punish my line. I will open at 5, follow with 3, and then take 4.";
    for (facts, verdict) in [
        ("They took 1, 2, 3; I began at 5 and lost.", Verdict::True),
        ("They took 1, 3, 2; I began at 5 and lost.", Verdict::False),
        ("They took 1, 2; I began at 5 and lost.", Verdict::False),
        ("They took 1, 2, 3; I began at 9 and lost.", Verdict::False),
        ("They took 1, 2, 3; I began at 5 and won.", Verdict::False),
        ("They took 1, 2, 0; I began at 5 and lost.", Verdict::Malformed),
    ] {
        assert_eq!(game.check(&format!("{facts}{rest}")), verdict, "{facts}");
    }
}
