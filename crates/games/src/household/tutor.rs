//! The scripted warm-start player. It can do each chore once it has the object. But it has no idea
//! where things are kept, and it opens only half of the doors that it walks up to.

use mage_core::Dice;

use super::{Command, Household, Place};
use crate::solo::Facts;

/// The share of its commands that are random.
const SLIPS: f64 = 0.05;

/// Whether a place, with its index, is one to go to.
type Wish<'a> = &'a dyn Fn(usize, &Place) -> bool;

pub(super) fn command(world: &Household, noted: &Facts, dice: &mut Dice) -> Command {
    if dice.chance(SLIPS) {
        // Half the time, one that is not a walk.
        let (mut commands, walks) = (world.commands(), dice.chance(0.5));
        commands.retain(|command| matches!(command, Command::GoTo(_)) == walks);
        return dice.pick(&commands);
    }
    let here = world.at.map(|at| &world.places[at]);
    let among = |wanted: Wish| -> Vec<Command> {
        let places = world.places.iter().enumerate();
        places.filter(|&(at, place)| wanted(at, place)).map(|(at, _)| Command::GoTo(at)).collect()
    };
    let do_at = |is_right: &dyn Fn(&Place) -> bool, command| match here {
        Some(place) if is_right(place) && place.is_closed && command == Command::Move => {
            Command::Open
        }
        Some(place) if is_right(place) => command,
        _ => among(&|_, place| is_right(place))[0],
    };

    if let Some(thing) = world.held {
        let treatment = world.chore.treatment().filter(|&how| thing.treated != Some(how));
        return match (treatment, world.chore.destination()) {
            _ if thing.object != world.wanted => do_at(&|_| true, Command::Move),
            (Some(how), _) => do_at(&|p| p.kind == how.appliance(), Command::Treat(how as usize)),
            (None, Some(kind)) => do_at(&|place| place.kind == kind, Command::Move),
            (None, None) => do_at(&|place| world.has_lamp(place), Command::UseLamp),
        };
    }
    let is_searched = |at: usize| world.searched.iter().any(|(other, _)| *other == at);
    let loose = |place: &Place| {
        place.things.iter().position(|t| t.object == world.wanted && !world.counts(place, t))
    };
    // It looks at a place's things only if this episode has shown them.
    let is_promising = |at: usize, place: &Place| match is_searched(at) {
        true => loose(place).is_some(),
        false => place.is_among(&noted.found),
    };
    if let Some((at, place)) = world.at.zip(here) {
        if place.is_closed && (is_promising(at, place) || !is_searched(at) && dice.chance(0.5)) {
            return Command::Open;
        }
        if let Some(take) = loose(place).filter(|_| !place.is_closed).map(Command::Take) {
            return if world.commands().contains(&take) { take } else { Command::Examine };
        }
    }
    let is_new = |_, place: &Place| !place.is_visited && !place.is_among(&noted.tried);
    let wishes: [Wish; 3] = [&is_promising, &is_new, &|_, _| true];
    let choice = wishes.into_iter().map(among).find(|choice| !choice.is_empty());
    dice.pick(&choice.expect("a room has places"))
}
