//! Generates a task: a room, the objects in it, and the chore.

use mage_core::Rng;

use super::{
    state::{ACTIONS, Chore, Household, Place, Thing},
    things::{Furniture, Object, ROOMS, RoomKind, Treatment},
};
use crate::solo::fingerprint;

/// The share of objects that are put in a random place instead of a likely one.
const MISLAID_SHARE: f64 = 0.15;
/// The most objects that start in one place.
const MAX_OBJECTS: usize = 2;

/// Draws the furniture of a room. One layout in ten belongs to the `ood` split.
fn layout(rng: &mut Rng, room: &RoomKind, ood: bool) -> Vec<Place> {
    loop {
        let mut places = Vec::new();
        for &(kind, fewest, most) in room.furniture {
            let count = fewest + rng.below(most - fewest + 1);
            places.extend((1..=count).map(|number| Place::new(kind, number)));
        }
        let search = places.len() + places.iter().filter(|place| place.kind.closes()).count();
        let names: String = places.iter().map(|place| place.kind.name()).collect();
        if places.len() >= 10 && search > ACTIONS && fingerprint(&names).is_multiple_of(10) == ood {
            return places;
        }
    }
}

/// Puts `object` in a random place that `fits` and has room. Returns whether there was one.
fn put(
    rng: &mut Rng,
    places: &mut [Place],
    object: &'static Object,
    fits: impl Fn(Furniture) -> bool,
) -> bool {
    let has_room = |place: &&mut Place| {
        fits(place.kind)
            && place.things.len() < MAX_OBJECTS
            && place.things.iter().all(|thing| thing.object != object)
    };
    let mut free: Vec<_> = places.iter_mut().filter(has_room).collect();
    let index = rng.below(free.len());
    free.get_mut(index).map(|place| place.things.push(Thing { object, treated: None })).is_some()
}

fn put_as_usual(
    rng: &mut Rng,
    places: &mut [Place],
    object: &'static Object,
    not: Option<Furniture>,
) -> bool {
    let mislaid = rng.chance(MISLAID_SHARE);
    let is_usual =
        |kind| if mislaid { kind != object.unseen } else { object.likely.contains(&kind) };
    put(rng, places, object, |kind| is_usual(kind) && Some(kind) != not)
}

pub(super) fn household(rng: &mut Rng, ood: bool) -> Household {
    // The chore comes first, so that the six kinds are equally common.
    let (kind, treatment) = (rng.below(6), Treatment::ALL);
    loop {
        let room = &ROOMS[rng.below(ROOMS.len())];
        let wanted = &room.objects[rng.below(room.objects.len())];
        let is_possible = match kind {
            0..3 => wanted.treatments.contains(&treatment[kind]),
            3 => room.lamp.is_some(),
            _ => true,
        };
        if !is_possible {
            continue;
        }
        let mut places = layout(rng, room, ood);
        let to = rng.pick(wanted.likely);
        let (chore, copies) = match kind {
            0..3 => (Chore::Put { to, count: 1, treated: Some(treatment[kind]) }, 1),
            3 => (Chore::Examine, 1),
            4 => (Chore::Put { to, count: 1, treated: None }, 1),
            _ => (Chore::Put { to, count: 2, treated: None }, 3),
        };
        let mut hide = |places: &mut [Place]| match ood {
            true => put(rng, places, wanted, |kind| kind == wanted.unseen),
            false => put_as_usual(rng, places, wanted, chore.destination()),
        };
        let has = |kind| places.iter().any(|place| place.kind == kind);
        let is_idle = chore.treatment().is_some_and(|how| how.appliance() == to);
        if is_idle
            || !chore.destination().is_none_or(has)
            || !(0..copies).all(|_| hide(&mut places))
        {
            continue;
        }
        for _ in 0..places.len() / 2 {
            let other = &room.objects[rng.below(room.objects.len())];
            if other != wanted {
                put_as_usual(rng, &mut places, other, None);
            }
        }
        return Household::new(room, places, wanted, chore);
    }
}
