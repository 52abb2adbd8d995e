//! The tutor. It can do each chore once it has the object. But it has no idea
//! where things are kept, and it opens only half of the doors that it walks up to.

use mage_core::Rng;

use super::{Command, Household, Place};
use crate::solo::Facts;

/// The share of its commands that are random.
const SLIPS: f64 = 0.05;

/// Whether a place, with its index, is one to go to.
type Wish<'a> = &'a dyn Fn(usize, &Place) -> bool;

pub(super) fn command(world: &Household, noted: &Facts, rng: &mut Rng) -> Command {
    if rng.chance(SLIPS) {
        // Half the time, one that is not a walk.
        let (mut commands, walks) = (world.commands(), rng.chance(0.5));
        commands.retain(|command| matches!(command, Command::GoTo(_)) == walks);
        return rng.pick(&commands);
    }
    if let Some(command) = world.chore_step() {
        return command;
    }
    // It looks at a place's things only if this episode has shown them.
    let is_promising = |at: usize, place: &Place| match world.is_searched(at) {
        true => world.loose_thing(place).is_some(),
        false => place.is_among(&noted.found),
    };
    if let Some((at, place)) = world.at.map(|at| (at, &world.places[at]))
        && place.is_closed
        && (is_promising(at, place) || !world.is_searched(at) && rng.chance(0.5))
    {
        return Command::Open;
    }
    if let Some(take) = world.take_loose_thing() {
        return take;
    }
    let is_new = |_, place: &Place| !place.is_visited && !place.is_among(&noted.tried);
    let wishes: [Wish; 3] = [&is_promising, &is_new, &|_, _| true];
    let choice = wishes.into_iter().map(|wish| world.walks(wish)).find(|it| !it.is_empty());
    rng.pick(&choice.expect("a room has places"))
}
