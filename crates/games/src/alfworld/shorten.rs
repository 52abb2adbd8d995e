//! The fixed shortening of ALFWorld's text, which `docs/benchmarks-alfworld.md` describes. It knows
//! nothing of where objects are kept, or of how a chore is done.

use std::collections::BTreeSet;

use super::{
    chore::Chore,
    observed::{Command, Observed, Sight, kind},
    problem::Problem,
};
use crate::PROMPT;

pub(super) const OUTCOMES: [&str; 2] = ["\nI did it.", "\nI ran out of turns."];
const CLOSED: &str = " closed.";
const NOTHING: &str = " nothing of note.";

/// The opening is the task alone. The receptacles that it listed are in the `go to` commands.
pub(super) fn opening(observed: &Observed) -> String {
    format!("\nTask: {}", observed.task)
}

/// The object in hand becomes "it", and the receptacle that the agent went to last is left out.
/// An object to be taken loses its number, as it does in a reply.
pub(super) fn command(observed: &Observed, Command { verb, subject, other }: Command) -> String {
    let (is_held, is_here) = (subject == observed.held, other == observed.here);
    let words: &[&str] = match (verb, other) {
        _ if subject.is_empty() => &[],
        ("go to", _) => &[" ", subject],
        (_, "") if subject == observed.here => &[],
        (_, "") if is_held => &[" it"],
        (_, "") | ("slice", _) => &[" ", subject],
        ("take", _) if is_here => &[" ", kind(subject)],
        ("take", _) => &[" ", kind(subject), " from ", other],
        ("put", _) if is_here => &[" it here"],
        ("put", _) => &[" it in ", other],
        _ if is_here => &[" it"],
        _ => &[" it with ", other],
    };
    let mut text = String::with_capacity(32);
    text.extend([PROMPT, " ", verb].iter().chain(words).chain(&[","]).copied());
    text
}

/// Of a receptacle's contents, only the objects that the task names are kept, without their numbers.
pub(super) fn reply(sight: &Sight) -> String {
    match sight {
        Sight::Closed => CLOSED.into(),
        Sight::Contents(named) if named.is_empty() => NOTHING.into(),
        Sight::Contents(named) => {
            format!(" I see {}.", Vec::from_iter(named.iter().map(|it| kind(it))).join(" and "))
        }
    }
}

/// Every phrase of the shortened text, in the rooms of these games.
pub(super) fn phrases(games: &[impl AsRef<Problem>]) -> Vec<String> {
    const COMMANDS: &str = "look,|inventory,|open,|close,|examine,|examine it,|put it here,|\
        clean it,|heat it,|cool it,|open|close|examine|use|take|slice|put it in|clean it with|\
        heat it with|cool it with";
    let mut phrases: BTreeSet<String> =
        COMMANDS.split('|').map(|words| format!("{PROMPT} {words}")).collect();
    phrases.extend(
        [CLOSED, NOTHING, " I see", " and", " from", ".", ","]
            .into_iter()
            .chain(OUTCOMES)
            .map(Into::into),
    );
    for [before, between] in Chore::ALL.into_iter().flat_map(Chore::templates) {
        phrases.extend([format!("\nTask: {before}"), format!(" {between}")]);
    }
    for room in games.iter().map(|game| &game.as_ref().room) {
        let (receptacles, objects) = (room.receptacles.iter(), room.objects.iter());
        phrases.extend(receptacles.clone().map(|it| format!("{PROMPT} go to {},", it.name)));
        for name in receptacles.map(|it| &it.name).chain(objects.map(|it| &it.name)) {
            let (kind, number) = name.split_once(' ').unwrap_or((name, ""));
            phrases.extend([format!(" {kind}"), format!(" {number},")]);
        }
    }
    phrases.into_iter().collect()
}
