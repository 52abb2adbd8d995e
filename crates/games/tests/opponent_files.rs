use mage_core::{Bounds, Opponent, Seats};

const KUHN: &str = include_str!("../../../samples/opponents/kuhn.toml");
const LEDUC: &str = include_str!("../../../samples/opponents/leduc.toml");
const TICTACTOE: &str = include_str!("../../../samples/opponents/tictactoe.toml");

fn read(game: &str, text: &str) -> Result<Option<Bounds>, String> {
    let opponent = Opponent::File { name: "mine.toml".into(), text: text.into() };
    let population = mage_games::game(game).unwrap().population(&[(opponent, 1.0)]);
    population
        .map(|population| population.bounds(Seats::Both, 6))
        .map_err(|error| error.to_string())
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for (game, text) in [("kuhn", KUHN), ("tictactoe", TICTACTOE), ("leduc", LEDUC)] {
        let clean = read(game, text).unwrap();
        assert!(clean.is_some());
        for saved in [
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\n\n \t\n"),
            text.to_uppercase(),
            text.replace(' ', "\u{a0}"),
            text.replace(".0", ""),
            text.trim_end().to_owned(),
        ] {
            assert_eq!(read(game, &saved), Ok(clean), "{saved}");
        }
    }
}

#[test]
fn a_file_can_spell_out_a_named_opponent() {
    let text = "game = 'kuhn'\nbet = { J = 0, Q = 1, K = 1 }\ncall = { J = 0, Q = 0, K = 1 }";
    // The best response to `balanced` wins a third in one seat, and a sixth in the other.
    assert!((read("kuhn", text).unwrap().unwrap().ceiling - 0.25).abs() < 1e-12);
}

#[test]
fn a_wrong_file_is_refused_with_the_place_and_the_cause() {
    for (game, text, words) in [
        ("kuhn", KUHN.replace("0.2", "20"), "line 2, column 13: 20 is not a chance from 0 to 1"),
        ("kuhn", KUHN.replace("0.2", "nan"), "NaN is not a chance"),
        (
            "kuhn",
            KUHN.replace("call =", "cal ="),
            "line 3, column 1: unknown field `cal`, expected one of",
        ),
        ("kuhn", KUHN.replace(" Q = 0.5,", ""), "missing field `q`"),
        ("kuhn", TICTACTOE.into(), "it says game = \"tictactoe\", but the game is \"kuhn\""),
        ("kuhn", String::new(), "missing field `game`"),
        ("kuhn", "#".repeat(70_000), "at most 65536 bytes"),
        ("kuhn", format!("game = {}", "[".repeat(20_000)), "line 1"),
        ("leduc", LEDUC.replace(" low = 0.2,", ""), "missing field `low`"),
        ("leduc", LEDUC.replace("high = 0.5", "high = 5"), "5 is not a chance from 0 to 1"),
        ("tictactoe", TICTACTOE.replace("[5,", "[1,"), "each of the cells 1 to 9 once"),
        ("tictactoe", TICTACTOE.replace("[5,", "[0, 5,"), "each of the cells 1 to 9 once"),
    ] {
        let message = read(game, &text).unwrap_err();
        assert!(
            message.starts_with("mine.toml") && message.contains(words) && !message.contains('\n'),
            "{message}"
        );
    }
}
