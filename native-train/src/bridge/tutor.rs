//! The tutor of every bridged game. Its notes give only the first action, the result and a plan.

use mage_core::{Environment, Rng, TutorScript, Verdict};

use super::episode::Episode;

/// A note is `BEGAN[0]`, the first action, `BEGAN[1]`, one of `RESULTS` and one of `PLANS`.
const BEGAN: [&str; 2] = ["I began with ", ". I "];
const RESULTS: [&str; 3] = ["won.", "lost.", "did not win."];
const PLANS: [&str; 2] = [" I will begin the same way.", " I will begin another way."];

impl Episode {
    fn first_action(&self) -> &str {
        self.actions.first().map_or("nothing", String::as_str)
    }

    /// The words of the program's last text, from which the tutor takes the free text of an open action.
    fn words(&self) -> Vec<&str> {
        let words = self.state.text.split(|c: char| !c.is_alphanumeric());
        words.filter(|word| !word.is_empty()).collect()
    }

    /// The episode's result, as an index into `RESULTS`.
    fn result(&self) -> usize {
        if self.is_won() { 0 } else { 2 - usize::from(self.reward() < 0.0) }
    }
}

/// Parses a note into its first action, and the indices of its result and its plan.
fn parse_note(note: &str) -> Option<(&str, usize, usize)> {
    fn ending<'a>(text: &'a str, endings: &[&str]) -> Option<(&'a str, usize)> {
        (0..).zip(endings).find_map(|(index, end)| Some((text.strip_suffix(end)?, index)))
    }
    let (rest, plan) = ending(note.strip_prefix(BEGAN[0])?, &PLANS)?;
    let (rest, result) = ending(rest, &RESULTS)?;
    Some((rest.strip_suffix(BEGAN[1])?, result, plan))
}

impl TutorScript for Episode {
    fn check_note(&self, reflection: &str) -> Verdict {
        match parse_note(reflection) {
            None => Verdict::Malformed,
            Some((action, result, _))
                if (action, result) == (self.first_action(), self.result()) =>
            {
                Verdict::True
            }
            Some(_) => Verdict::False,
        }
    }

    /// The first move follows the last note's plan. Every other move is random.
    fn draw_moves(&self, notes: &[&str], rng: &mut Rng, count: usize) -> Vec<usize> {
        let note =
            notes.last().and_then(|note| parse_note(note)).filter(|_| self.actions.is_empty());
        let suits =
            |action: &String| note.is_none_or(|(old, _, plan)| (action == old) == (plan == 0));
        let weights: Vec<f64> =
            self.state.legal.iter().map(|action| suits(action).into()).collect();
        let draw = |_| match weights.contains(&1.0) {
            true => rng.weighted(&weights),
            false => rng.below(weights.len()),
        };
        (0..count).map(draw).collect()
    }

    fn draw_typed_move(&self, rng: &mut Rng) -> String {
        let words = self.words();
        words[rng.below(words.len())..].iter().take(4).copied().collect::<Vec<_>>().join(" ")
    }

    fn draw_note(&self, _: &[&str], rng: &mut Rng) -> String {
        [BEGAN[0], self.first_action(), BEGAN[1], RESULTS[self.result()], rng.pick(&PLANS)].concat()
    }
}
