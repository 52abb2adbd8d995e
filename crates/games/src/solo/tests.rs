//! What must hold for every world, and helpers for each one's own tests.

use std::collections::HashSet;

use mage_core::{Environment, Seed, Verdict};

use super::{Attempt, World, attempt::start};
use crate::{household::Household, shop::Shop, sokoban::Sokoban, tools::Tools, treasure::Treasure};

/// The episode after these commands, which are given without their prompt and their comma.
pub(crate) fn after<W: World>(world: &W, commands: &[&str]) -> Attempt<W> {
    let mut attempt = start(world.clone());
    for command in commands {
        if attempt.is_typing() {
            attempt.type_in(command);
            continue;
        }
        let legal = attempt.legal();
        let index = legal.iter().position(|text| text[3..].trim_end_matches(',') == *command);
        attempt.play(index.unwrap_or_else(|| panic!("{command:?} is not in {legal:?}")));
    }
    attempt
}

/// The tasks of the first `count` seeds.
pub(crate) fn some<W: World>(count: u64, ood: bool) -> impl Iterator<Item = W> {
    (0..count).map(move |seed| W::generate(&mut Seed(seed).rng(), ood))
}

fn splits_share_no_content<W: World>() {
    use mage_core::Split::*;
    let contents = [Train, Validation, Test, Ood].map(|split| {
        let draw = |seed| super::game::draw_task::<W>(&mut Seed(seed).rng(), split).split_key();
        (0..300).map(draw).collect::<HashSet<_>>()
    });
    assert!(contents.iter().all(|split| split.len() > 100), "{}: few tasks", W::NAME);
    let all: HashSet<_> = contents.iter().flatten().collect();
    assert_eq!(all.len(), contents.iter().map(HashSet::len).sum::<usize>(), "{}", W::NAME);
}

#[test]
fn no_task_is_in_two_splits() {
    splits_share_no_content::<Sokoban>();
    splits_share_no_content::<Household>();
    splits_share_no_content::<Shop>();
    splits_share_no_content::<Treasure>();
    splits_share_no_content::<Tools>();
}

/// Tasks that differ only in what is hidden must open with the same text and the same moves.
fn opens_alike<W: World>(one: &W, other: &W) {
    let [one, other] = [one, other].map(|world| after(world, &[]));
    assert_eq!((one.text(), one.legal()), (other.text(), other.legal()));
}

/// Asserts that the opening does not reveal what `reshuffle` changes.
pub(crate) fn hides<W: World>(reshuffle: impl Fn(&W) -> W) {
    for world in some::<W>(50, false) {
        let other = reshuffle(&world);
        assert_ne!(world.describe(), other.describe());
        opens_alike(&world, &other);
    }
}

/// Asserts that the fact checker gives each note its verdict.
pub(crate) fn judges<W: World>(attempt: &Attempt<W>, notes: &[(&str, Verdict)]) {
    for (note, verdict) in notes {
        assert_eq!(attempt.check(note), *verdict, "{note}");
    }
}
