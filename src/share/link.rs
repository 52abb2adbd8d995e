//! A meta-episode as a link: `#kuhn/lab?opponent=aggressive&seed=7&note1=…`. The data follows the
//! `#`, so no server sees it. The agent's own moves and notes are left out, since they follow from
//! the seed.

use mage_core::{Game, Opponent, Replay, Rules, Seat, Seed, Split};

use super::limits::{check, number};

pub const LONGEST: usize = 16 * 1024;
/// The formats differ only in who plays: the tutor-taught agent in format 1, and the present agent
/// in format 2.
const TUTORED_FORMAT: &str = "1";
const FORMAT: &str = "2";
const PERSON: &str = "you";
/// The key of the format. It comes last, so that a link that was cut short can be detected.
const END: &str = "v";
const KEYS: [&str; 9] =
    ["opponent", "file", "seed", "seat", "split", "episodes", "hands", "moves", END];

pub fn file_name(game: &dyn Game) -> &'static str {
    if game.is_solo() { "levels.xsb" } else { "opponent.toml" }
}

/// One episode's moves, a digit for each. An index above 9 stands between underscores: `30_12_4`.
fn write_moves(moves: &[usize]) -> String {
    let write =
        |&action: &usize| if action < 10 { action.to_string() } else { format!("_{action}_") };
    moves.iter().map(write).collect()
}

fn read_moves(text: &str) -> Result<Vec<usize>, String> {
    let mut moves = Vec::new();
    for (index, part) in text.split('_').enumerate() {
        if index % 2 == 1 {
            moves.push(number(part)?);
            continue;
        }
        for digit in part.chars() {
            moves.push(number(&digit.to_string())?);
        }
    }
    Ok(moves)
}

pub fn link(replay: &Replay, is_tutored: bool) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    let Replay { rules, split, seat, luck, .. } = *replay;
    match &replay.opponent {
        Some(Opponent::Named(name)) => query.append_pair("opponent", name),
        Some(Opponent::File { text, .. }) => query.append_pair("file", text),
        None => query.append_pair("opponent", PERSON),
    };
    let moves =
        replay.opponent_moves.iter().map(|moves| write_moves(moves)).collect::<Vec<_>>().join(".");
    let (usual, moves) = (Rules::default(), moves.trim_end_matches('.'));
    for (key, value, is_usual) in [
        ("seed", luck.0.to_string(), false),
        ("seat", seat.to_string(), seat == Seat::First),
        ("split", split.to_string(), split == Split::Test),
        ("episodes", rules.episodes.to_string(), rules.episodes == usual.episodes),
        ("hands", rules.hands.to_string(), rules.hands == usual.hands),
        ("moves", moves.to_owned(), moves.is_empty()),
    ] {
        if !is_usual {
            query.append_pair(key, &value);
        }
    }
    for (episode, note) in &replay.edits {
        query.append_pair(&format!("note{}", episode + 1), note.as_deref().unwrap_or_default());
    }
    let format = if is_tutored { TUTORED_FORMAT } else { FORMAT };
    format!("#{}/lab?{}", replay.game, query.append_pair(END, format).finish())
}

/// Parses the part of a link after the `?`. Also returns whether the tutor-taught agent is to play.
pub fn read(game: &dyn Game, query: &str) -> Result<(Replay, bool), String> {
    if query.len() > LONGEST {
        return Err(format!("it is over the limit of {LONGEST} characters"));
    }
    let pairs = || form_urlencoded::parse(query.strip_prefix('?').unwrap_or(query).as_bytes());
    // If a key is repeated, its first value counts.
    let get = |wanted: &str| pairs().find(|(key, _)| key == wanted).map(|(_, value)| value);
    let is_tutored = match get(END).as_deref().map(str::trim) {
        Some(TUTORED_FORMAT) => true,
        Some(FORMAT) => false,
        Some(other) if !other.is_empty() => {
            return Err(format!(
                "its format is {other:?}, and this page reads formats {TUTORED_FORMAT} and {FORMAT}"
            ));
        }
        _ => return Err(format!("it has been cut short: a link ends with &{END}= and a number")),
    };
    let opponent = Some(Opponent::Named(game.opponents()[0].name.into()));
    let rules = Rules { protocol: game.default_protocol(), ..Rules::default() };
    let mut replay = Replay::new(game, opponent, rules, Seat::First, Seed(0));
    for (key, _) in pairs() {
        let (value, key) = (get(&key).unwrap_or_default().into_owned(), key.to_ascii_lowercase());
        set(&mut replay, game, &key, value).map_err(|cause| format!("{key}: {cause}"))?;
    }
    check(&replay).map(|()| (replay, is_tutored))
}

fn set(replay: &mut Replay, game: &dyn Game, key: &str, value: String) -> Result<(), String> {
    match key {
        "opponent" if value.eq_ignore_ascii_case(PERSON) && !game.is_solo() => {
            replay.opponent = None
        }
        "opponent" => replay.opponent = Some(Opponent::Named(value.trim().to_ascii_lowercase())),
        "file" => {
            replay.opponent = Some(Opponent::File { name: file_name(game).into(), text: value })
        }
        "seed" => replay.luck = Seed(number(&value)?),
        "seat" => replay.seat = value.parse().map_err(|error| format!("{error}"))?,
        "split" => replay.split = value.parse().map_err(|error| format!("{error}"))?,
        "episodes" => replay.rules.episodes = number(&value)?,
        "hands" => replay.rules.hands = number(&value)?,
        "moves" => {
            replay.opponent_moves = value.split('.').map(read_moves).collect::<Result<_, _>>()?
        }
        END => {}
        _ => {
            let note = key
                .strip_prefix("note")
                .and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
            let note = note
                .ok_or_else(|| format!("a link has only {}, and note1, note2…", KEYS.join(", ")))?;
            replay.edits.insert(note, Some(value).filter(|text| !text.trim().is_empty()));
        }
    }
    Ok(())
}
