use std::collections::HashSet;

use mage_core::{Environment, Seed, Verdict::*};

use super::{
    state::Thing,
    things::{Furniture::*, Treatment},
    *,
};
use crate::solo::tests::{after, hides, judges, some};

/// An apple in the second cabinet, and a mug on the table.
fn kitchen(chore: Chore) -> Household {
    let kinds = [(Cabinet, 1), (Cabinet, 2), (Table, 1), (Fridge, 1), (Microwave, 1), (Sink, 1)];
    let (mut places, room) = (kinds.map(|(kind, n)| Place::new(kind, n)).to_vec(), &ROOMS[0]);
    for (place, object) in [(1, 0), (2, 3)] {
        places[place].things.push(Thing { object: &room.objects[object], treated: None });
    }
    Household::new(room, places, &room.objects[0], chore)
}

const FETCH: [&str; 3] = ["go to cabinet 2", "open cabinet 2", "take apple from cabinet 2"];
const HOT: Chore = Chore::Put { to: Table, count: 1, treated: Some(Treatment::Heat) };

#[test]
fn a_chore_is_done_only_with_its_treatment() {
    let deliver = ["go to table 1", "move apple to table 1"];
    let is_won =
        |middle: &[&str]| after(&kitchen(HOT), &[&FETCH[..], middle, &deliver].concat()).is_won();
    let heat = ["go to microwave 1", "heat apple with microwave 1"];
    assert!(is_won(&heat));
    assert!(!is_won(&[]));
    assert!(!is_won(&[&heat[..], &["go to fridge 1", "cool apple with fridge 1"]].concat()));
}

#[test]
fn a_delivery_that_does_not_finish_the_chore_has_a_reason() {
    let shortfall = |chore, commands: &[&[&str]]| {
        after(&kitchen(chore), &commands.concat()).world().shortfall()
    };
    let deliver = ["go to table 1", "move apple to table 1"];
    let plain = |count| Chore::Put { to: Table, count, treated: None };
    for (chore, commands, reason) in [
        (HOT, &deliver, "First heat it at the microwave."),
        (HOT, &["go to sink 1", "move apple to sink 1"], "It belongs on any table."),
        (plain(2), &deliver, "One more apple is needed."),
        (Chore::Examine, &deliver, "Hold the apple while you use the lamp."),
    ] {
        assert_eq!(shortfall(chore, &[&FETCH, commands]).as_deref(), Some(reason));
    }
    let mug = ["go to table 1", "take mug from table 1", "move mug to table 1"];
    assert_eq!(shortfall(HOT, &[&mug]).as_deref(), Some("The task is about the apple."));
    assert_eq!(shortfall(plain(1), &[&FETCH, &deliver]), None);
}

#[test]
fn a_refused_action_says_why() {
    for (commands, why) in [
        (&["go to table 1", "take mug from table 1"][..], " my hands are full."),
        (&["go to fridge 1", "move apple to fridge 1"], " it is closed."),
        (&["go to sink 1", "heat apple with sink 1"], " that needs a microwave."),
        (&["open cabinet 2"], " it is open already."),
        (&["go to cabinet 2"], " I am there already."),
    ] {
        let attempt = after(&kitchen(HOT), &[&FETCH[..], commands].concat());
        assert_eq!(attempt.text().last().unwrap(), why);
        assert_eq!(attempt.world().held(), Some("apple"));
    }
}

#[test]
fn the_checker_knows_what_was_looked_into() {
    let walk = ["go to table 1", "go to cabinet 1", FETCH[0], FETCH[1]];
    let attempt = after(&kitchen(HOT), &[&walk[..], &["look"; 11]].concat());
    let note = |middle| format!("I ran out of actions. {middle} I will use what I know.");
    judges(
        &attempt,
        &[
            (&note("It was not at table 1, but at cabinet 2, where I saw it."), True),
            (&note("It was at cabinet 2, where I saw it."), True),
            (&note("It was not at cabinet 1, but at cabinet 2, where I saw it."), False),
            (&note("It was not at table 1, and I never saw it."), False),
            (&note("I searched nowhere."), False),
            (&note("It was at moon 1, where I saw it."), Malformed),
            ("I did it. It was at cabinet 2, where I saw it. I will start over.", False),
        ],
    );
}

#[test]
fn the_opening_does_not_tell_where_things_lie() {
    hides(|world: &Household| {
        let mut emptied = world.clone();
        emptied.places.iter_mut().for_each(|place| place.things.clear());
        emptied
    });
}

#[test]
fn rooms_are_too_large_to_search_but_one_who_knows_them_does_the_chore_in_time() {
    let mut chores = HashSet::new();
    for world in some::<Household>(300, false).chain(some(100, true)) {
        let doors = world.places.iter().filter(|place| place.is_closed).count();
        assert!((10..=30).contains(&world.places.len()) && world.places.len() + doors > ACTIONS);
        chores.insert(world.task_phrases()[0].clone());

        let holds = |place: &&Place| place.things.iter().any(|thing| thing.object == world.wanted);
        let told = Facts {
            tried: vec![],
            found: world.places.iter().filter(holds).map(Place::item).collect(),
        };
        let succeeds = |seed| {
            let (mut world, mut rng) = (world.clone(), Seed(seed).rng());
            while world.outcome().is_none() {
                world.step(tutor::command(&world, &told, &mut rng), &mut Vec::new());
            }
            world.is_done
        };
        assert!((0..20).any(succeeds), "{}", world.describe());
    }
    assert_eq!(chores.len(), 6);
}

#[test]
fn ood_rooms_and_hiding_places_are_never_met_in_training() {
    let layout = |world: &Household| world.places.iter().map(Place::item).collect::<String>();
    let pairs = |world: &Household| {
        let things = |place: &Place| {
            place.things.iter().map(|t| (t.object.name, place.kind())).collect::<Vec<_>>()
        };
        world.places.iter().flat_map(things).collect::<Vec<_>>()
    };
    let usual: Vec<Household> = some(5000, false).collect();
    let layouts: HashSet<_> = usual.iter().map(layout).collect();
    let met: HashSet<_> = usual.iter().flat_map(pairs).collect();
    for world in some::<Household>(300, true) {
        assert!(!layouts.contains(&layout(&world)));
        assert!(
            pairs(&world).iter().all(|pair| pair.0 != world.wanted.name || !met.contains(pair))
        );
    }
}
