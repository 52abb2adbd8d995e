//! A kitchen of our own, for where there are no game files. It has ALFWorld's words and rules, but is
//! none of its rooms.

use std::sync::{Arc, LazyLock};

use super::{
    chore::{Chore, Goal},
    generate::Generator,
    problem::{Object, ObjectState, Problem, Receptacle, Room, State},
};

/// Each kind of receptacle, how many there are, and whether they open.
const RECEPTACLES: [(&str, usize, bool); 8] = [
    ("cabinet", 4, true),
    ("countertop", 2, false),
    ("diningtable", 1, false),
    ("drawer", 3, true),
    ("fridge", 1, true),
    ("garbagecan", 1, false),
    ("microwave", 1, true),
    ("sinkbasin", 1, false),
];

const FOOD: &str = "countertop diningtable fridge garbagecan microwave sinkbasin";
const DISHES: &str = "cabinet countertop diningtable fridge microwave sinkbasin";
const CUTLERY: &str = "countertop diningtable drawer sinkbasin";

/// Each kind of object, the receptacles that it fits in, and where each one starts.
const OBJECTS: [(&str, &str, &[&str]); 8] = [
    ("apple", FOOD, &["diningtable 1", "fridge 1"]),
    ("egg", FOOD, &["fridge 1", "sinkbasin 1"]),
    ("fork", CUTLERY, &["drawer 2", "countertop 1"]),
    ("knife", CUTLERY, &["countertop 2"]),
    ("mug", DISHES, &["cabinet 3", "countertop 2"]),
    ("plate", DISHES, &["cabinet 1", "diningtable 1"]),
    ("spoon", CUTLERY, &["drawer 1", "diningtable 1"]),
    ("tomato", FOOD, &["countertop 1", "fridge 1"]),
];

pub(super) static GENERATOR: LazyLock<Generator> = LazyLock::new(|| {
    let (room, start) = kitchen();
    let room = Arc::new(room);
    // The generator keeps a game's chore, so there is a game for each. The kitchen has no lamp.
    let chores = Chore::ALL.into_iter().filter(|&chore| chore != Chore::Look);
    let games = chores.zip(["egg", "apple", "mug", "tomato", "plate"]).map(|(chore, object)| {
        let goal = Goal { chore, object: object.into(), target: "countertop".into() };
        Arc::new(Problem { room: room.clone(), start: start.clone(), task: goal.sentence(0), goal })
    });
    Generator::new(games.collect())
});

fn kitchen() -> (Room, State) {
    let (mut room, mut state) = (Room::default(), State::default());
    for (kind, count, is_openable) in RECEPTACLES {
        for number in (1..=count).rev() {
            // The agent starts at location 0.
            let (name, location) = (format!("{kind} {number}"), room.receptacles.len() + 1);
            let (kind, can_contain) = (kind.into(), Vec::new());
            room.receptacles.push(Receptacle { name, kind, location, is_openable, can_contain });
        }
    }
    room.locations = (0..=room.receptacles.len()).map(|it| format!("loc {}", it + 1)).collect();
    state.is_open = vec![false; room.receptacles.len()];
    for (kind, fitting, places) in OBJECTS {
        for (index, place) in places.iter().enumerate().rev() {
            room.objects.push(Object {
                name: format!("{kind} {}", index + 1),
                kind: kind.into(),
                is_pickupable: true,
                is_toggleable: false,
                is_sliceable: fitting == FOOD,
                is_treatable: [true, fitting != CUTLERY, fitting != CUTLERY],
                contents: (fitting == DISHES).then(Vec::new),
            });
            let mut object = ObjectState::default();
            for (index, receptacle) in room.receptacles.iter_mut().enumerate() {
                receptacle.can_contain.push(fitting.contains(&receptacle.kind));
                if receptacle.name == *place {
                    (object.receptacles, object.locations) =
                        (vec![index], vec![receptacle.location]);
                }
            }
            state.objects.push(object);
        }
    }
    (room, state)
}
