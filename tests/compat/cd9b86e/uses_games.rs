//! `mage-games`: the exact values of the games, and the state that a page draws them from.

use std::any::Any;

use mage_core::{
    Bounds, Game, MetaEpisode, Opponent, OpponentInfo, Rules, Seat, Seats, Seed, Split, Tabular,
    Tutor, Verdict, play_out,
};
use mage_games::{
    Attempt, GAMES, MAX_FILE_BYTES, describe_toml_error,
    household::{self, Household, Place},
    kuhn::{Card, Habits, Hand, Kuhn, Move, Table},
    shop::{self, Page, Product, Shop, Wish},
    sokoban::{self, Cells, Direction, Position, Room, Sokoban},
    tictactoe::{self, Board, Match, TicTacToe},
    tools::{self, Tools, Trial},
    treasure::{self, Chest, Step, Treasure},
};

use crate::common::{assert_near, named, only, text};

fn start(game: &dyn Game, opponent: Opponent) -> MetaEpisode {
    let task = game.population(&[(opponent, 1.0)]).unwrap().draw(Seed(3), Split::Test);
    let rules = Rules { protocol: game.default_protocol(), ..Rules::default() };
    MetaEpisode::new(task, rules, Seat::First, Seed(3))
}

fn unplayed(game: &dyn Game) -> MetaEpisode {
    start(game, named(game.opponents()[0].name))
}

fn tutored(mut meta: MetaEpisode) -> MetaEpisode {
    play_out(&mut meta, &mut Tutor(Seed(4).dice())).unwrap();
    meta
}

fn state<T: Any>(meta: &MetaEpisode) -> &T {
    (meta.environment() as &dyn Any).downcast_ref().expect("the episode is of the game's own type")
}

#[test]
fn every_game_of_the_release_is_found_and_its_tutor_writes_true_notes() {
    for name in ["kuhn", "tictactoe", "sokoban", "household", "shop", "treasure", "tools"] {
        let game: &'static dyn Game = mage_games::game(name).unwrap();
        assert!(GAMES.iter().any(|listed| listed.title() == game.title()));
        let OpponentInfo { name: default, about } = game.opponents()[0];
        let texts = [about, game.unit(), game.unseen_opponent(), game.fixed_opponent()];
        assert!(!texts.contains(&"") && !game.phrase_pattern().is_empty());
        let meta = tutored(start(game, named(default)));
        let mut notes = meta.records().iter().flat_map(|record| &record.reflection);
        assert!(notes.all(|note| note.verdict == Verdict::True), "{name}");
    }
    assert!(mage_games::game("chess?").is_err());
}

#[test]
fn kuhn_poker_has_its_exact_values() {
    let pool = Kuhn.population(&only("pool")).unwrap();
    let Bounds { floor, ceiling } = pool.bounds(Seats::Both, 6).unwrap();
    let specialists = Habits::pool().map(|(_, habits)| habits.specialist_against(&habits) / 5.0);
    let values =
        [floor, ceiling, specialists.iter().sum(), Kuhn.exploitability(&Kuhn::equilibrium())];
    assert_near(&values, &[1.0 / 8.0, 13.0 / 40.0, 13.0 / 40.0, 0.0], 1e-12);

    // Against a player who never bets and always calls, check J and bet K. Q makes no difference.
    let station = Habits { bet: [0.0; 3], call: [1.0; 3] };
    assert_eq!(station.best_response()[..3], [Some(false), None, Some(true)]);
    let file = Opponent::File { name: "station.toml".into(), text: station.to_file() };
    let meta = tutored(start(&Kuhn, file));
    let table: &Table = state(&meta);
    assert_eq!(table.best_response(), station.best_response());
    assert_eq!(Habits::shown(table.hands()).bet[0], 0.0);

    let hands: Vec<(Hand, Seat)> = table.hands().collect();
    assert_eq!(hands.len(), 6);
    for (hand, agent) in hands {
        let rank = |seat| match hand.card(seat) {
            Card::J => 0,
            Card::Q => 1,
            Card::K => 2,
        };
        let sign = if rank(agent) > rank(agent.other()) { 1 } else { -1 };
        assert_eq!((hand.folded(), hand.payoff(agent)), (None, Some(sign * hand.stake(agent))));
        for (_, made) in hand.moves() {
            let pays = match made {
                Move::Check | Move::Fold => false,
                Move::Bet | Move::Call => true,
            };
            assert!(made.puts_in_a_chip() == pays && !made.verb().is_empty());
        }
    }
}

#[test]
fn nobody_beats_minimax_at_tic_tac_toe() {
    let meta = tutored(start(&TicTacToe, named("minimax")));
    assert_eq!(meta.task().ceiling(Seat::First), Some(0.0));
    let game: &Match = state(&meta);
    let board: Board = game.board();
    assert_eq!(board.free().count() + game.moves().len(), 9);
    assert_eq!(board.owner(game.moves()[0]), Some(Seat::First));
    let mut line = tictactoe::Cell::ALL.into_iter().filter(|&cell| board.is_in_winning_line(cell));
    assert!(line.all(|cell| board.owner(cell) == Some(Seat::Second)));
}

#[test]
fn opponent_files_of_the_release_are_read_and_a_bad_one_is_located() {
    for name in ["kuhn", "tictactoe"] {
        let text = text(&format!("samples/opponents/{name}.toml"));
        assert!(text.len() < MAX_FILE_BYTES);
        let file = Opponent::File { name: name.into(), text };
        assert_eq!(tutored(start(mage_games::game(name).unwrap(), file)).records().len(), 3);
    }
    let bad = "a = 1\nb = ?";
    let error = toml::from_str::<toml::Table>(bad).unwrap_err();
    assert!(describe_toml_error("bad.toml", bad, &error).0.starts_with("bad.toml, line 2"));
}

#[test]
fn a_sokoban_level_has_two_boxes_and_two_goals() {
    let meta = unplayed(sokoban::GAME);
    let level = state::<Attempt<Sokoban>>(&meta).world();
    let &Room { width, height, floor, goals, .. } = level.room();
    let Position { player, boxes } = level.positions()[0];
    assert_eq!((boxes.iter().count(), goals.iter().count(), width), (2, 2, height));
    assert!(floor.has(player) && boxes.iter().collect::<Cells>() == boxes);
    assert_eq!(sokoban::Cell::new(player.column(), player.row()).name(), player.name());
    assert_eq!((level.to_xsb().matches(['$', '*']).count(), sokoban::MOVES), (2, 21));
    for direction in Direction::ALL {
        let name = match direction {
            Direction::Up => "up",
            Direction::Down => "down",
            Direction::Left => "left",
            Direction::Right => "right",
        };
        assert_eq!(direction.name(), name);
    }
}

#[test]
fn a_household_starts_unsearched() {
    let meta = unplayed(household::GAME);
    let house = state::<Attempt<Household>>(&meta).world();
    assert_eq!((house.at(), house.held(), house.searched().len()), (None, None, 0));
    assert_eq!(house.actions_left(), household::ACTIONS);
    assert!(house.task().contains(house.wanted()) && !house.room().is_empty());
    let places: Vec<_> = house.places().iter().map(|it| (it.kind(), it.number())).collect();
    assert!((1..places.len()).all(|at| !places[..at].contains(&places[at])));
    assert!(!house.places().iter().all(Place::is_closed));
}

#[test]
fn a_shop_shows_what_was_searched_for() {
    let meta = unplayed(shop::GAME);
    let store = state::<Attempt<Shop>>(&meta).world();
    assert_eq!((store.query(), store.turns_left(), store.has_opened(0)), ("", shop::TURNS, false));
    assert_eq!((store.ranks_on(0).len(), store.features_read(0).count()), (0, 0));
    let wish @ Wish { title: _, feature, colour, limit: _ } = store.wish();
    assert!(wish.sentence().contains(colour) && shop::DETAILS.iter().any(|it| it.1 == feature));

    let meta = tutored(meta);
    let store = state::<Attempt<Shop>>(&meta).world();
    match store.page() {
        Page::Home | Page::Typing | Page::Results(_) => assert_eq!(store.turns_left(), 0),
        Page::Item { rank, colour } | Page::Bought { rank, colour } => {
            let Product { title: _, brand: _, price: _, colours, features: _ } =
                store.results()[rank];
            assert!(colour.is_none_or(|colour| colours.contains(&colour)));
        }
    }
}

#[test]
fn the_treasure_hunt_keeps_to_its_budget() {
    let meta = tutored(unplayed(treasure::GAME));
    let hunt = state::<Attempt<Treasure>>(&meta).world();
    assert!((1..=treasure::STEPS).contains(&hunt.steps().len()));
    for step in hunt.steps() {
        match *step {
            Step::Open(chest) => assert!(hunt.chests().contains(&chest)),
            Step::Visit(room) => assert!(room < treasure::ROOMS.len()),
        }
    }
    let is_unread = |room| hunt.clue_read_in(room).is_none();
    assert!((0..9).all(|room| is_unread(room) || hunt.steps().contains(&Step::Visit(room))));
    let chest: Chest = hunt.chests()[0];
    assert!(chest.name().contains(treasure::LOOKS[1][chest.looks()[1]]));
}

#[test]
fn a_tool_changes_what_is_held_only_if_it_works() {
    let meta = tutored(unplayed(tools::GAME));
    let bench = state::<Attempt<Tools>>(&meta).world();
    let mut held = bench.input();
    for &Trial { tool, material, made } in bench.trials() {
        assert!(tool < tools::TOOLS.len() && material == held);
        held = made.unwrap_or(held);
    }
    assert!(held == bench.held() && (held == bench.goal() || bench.trials().len() == tools::STEPS));
}
