//! The scripted tutor. It can do each chore once it has the object. But it does not know where
//! objects are usually kept, and it opens only half of the closed places that it walks to.

use mage_core::Rng;

use super::{
    commands::Command,
    state::{Household, Place},
};
use crate::solo::Facts;

/// The share of the tutor's commands that are random.
const RANDOM_SHARE: f64 = 0.05;

/// Decides from a place and its index whether the tutor should walk there.
type PlaceFilter<'a> = &'a dyn Fn(usize, &Place) -> bool;

pub(super) fn command(world: &Household, noted: &Facts, rng: &mut Rng) -> Command {
    if rng.chance(RANDOM_SHARE) {
        // Most commands are walks, so walks and the other commands each get half of the draws.
        let (mut commands, walks) = (world.commands(), rng.chance(0.5));
        commands.retain(|command| matches!(command, Command::GoTo(_)) == walks);
        return rng.pick(&commands);
    }
    if let Some(command) = world.chore_step() {
        return command;
    }
    // The tutor may use a place's contents only if this episode has shown them.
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
    let filters: [PlaceFilter; 3] = [&is_promising, &is_new, &|_, _| true];
    let choice = filters.into_iter().map(|filter| world.walks(filter)).find(|it| !it.is_empty());
    rng.pick(&choice.expect("a room has places"))
}
