//! Cuts a game's text into the parts that a note is made of.

use crate::Environment;

/// The most quotes that a note has room for.
pub(super) const MAX_QUOTES: usize = 16;
/// The most bytes that a note's quotes may take in all.
pub(super) const MAX_QUOTED_BYTES: usize = 800;
/// When an episode does not fit in a note, a fact that is longer than this is quoted one clause at
/// a time.
const MAX_FACT_BYTES: usize = 200;
/// A situation whose name is longer than this gets no rule.
const MAX_SITUATION_BYTES: usize = 80;

/// The characters that end a clause when a space follows them.
const CLAUSE_ENDS: [char; 5] = ['.', ',', ';', '!', '?'];

/// Splits a text before each line, and before the space that follows a stop or a comma. A line break
/// that ends the text stays with the last clause. The clauses together are the text.
pub fn clauses(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let begins_clause = |&(at, character): &(usize, char)| match character {
            '\n' => at + 1 < rest.len(),
            ' ' => rest[..at].ends_with(CLAUSE_ENDS),
            _ => false,
        };
        let end = rest.char_indices().skip(1).find(begins_clause).map_or(rest.len(), |(at, _)| at);
        let clause;
        (clause, rest) = rest.split_at(end);
        (!clause.is_empty()).then_some(clause)
    })
}

pub(super) fn fit_in_a_note(facts: &[String]) -> bool {
    facts.len() <= MAX_QUOTES && facts.iter().map(String::len).sum::<usize>() <= MAX_QUOTED_BYTES
}

/// What a note on this episode may quote: its facts, with the long ones cut up if they do not all fit.
pub(super) fn quotable(environment: &dyn Environment) -> Vec<String> {
    let mut facts = environment.facts();
    facts.retain(|fact| !fact.trim().is_empty());
    if facts.is_empty() {
        return vec!["\nNothing.".to_owned()];
    }
    if fit_in_a_note(&facts) {
        return facts;
    }
    let shortened = |clause: &str| {
        let clause = clause.trim();
        let kept = &clause[..clause.floor_char_boundary(MAX_FACT_BYTES)];
        (!kept.is_empty()).then(|| format!("\n{kept}"))
    };
    let cut_up = |fact: String| match fact.len() > MAX_FACT_BYTES {
        true => clauses(&fact).filter_map(shortened).collect(),
        false => vec![fact],
    };
    facts.into_iter().flat_map(cut_up).collect()
}

/// The name that a rule gives to the situation after these pieces of text. It is their last clause,
/// worded to follow "When".
pub(super) fn situation(pieces: &[String]) -> Option<String> {
    // The last line may have begun in any earlier piece, but a clause that is too long is of no use.
    let mut bytes = 0;
    let is_near = |piece: &&String| {
        let is_near = bytes <= MAX_SITUATION_BYTES;
        bytes += piece.len();
        is_near
    };
    let tail = pieces[pieces.len() - pieces.iter().rev().take_while(is_near).count()..].concat();
    let clause = clauses(tail.trim_end()).last().filter(|it| it.len() <= MAX_SITUATION_BYTES)?;
    let mut clause = clause.trim().trim_end_matches(CLAUSE_ENDS).trim_end_matches(':').to_owned();
    // A word such as "They" loses its capital. "I", "J" and "XO" keep theirs.
    if clause.as_bytes().get(1).is_some_and(u8::is_ascii_lowercase) {
        clause[..1].make_ascii_lowercase();
    }
    (!clause.is_empty()).then_some(clause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clauses_end_at_stops_and_lines() {
        let found: Vec<_> = clauses("\nSign: 1.5, red. Go!\né\n").collect();
        assert_eq!(found, ["\nSign: 1.5,", " red.", " Go!", "\né\n"]);
    }

    #[test]
    fn a_situation_is_the_last_clause_however_it_was_given() {
        let named =
            |pieces: &[&str]| situation(&Vec::from_iter(pieces.iter().map(|&it| it.into())));
        assert_eq!(named(&["\nI go first.", " They take 5."]).unwrap(), "they take 5");
        assert_eq!(named(&[" saw on ore,", " it becomes", " sand."]).unwrap(), "it becomes sand");
        assert_eq!(named(&["\nI hold J and they bet.\n"]).unwrap(), "I hold J and they bet");
        assert_eq!(named(&["Élan?"]).unwrap(), "Élan");
        assert_eq!((named(&[]), named(&["\n", ""]), named(&["word "; 30])), (None, None, None));
    }
}
