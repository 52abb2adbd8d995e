//! Makes new tasks from training games, by moving their objects and drawing a new goal.

use std::{collections::BTreeMap, sync::Arc};

use mage_core::{Rng, Split};

use super::{
    chore::{Chore, Goal},
    problem::{ObjectState, Problem, Room, State},
};
use crate::solo::{fingerprint, split_of};

/// The chance that an object leaves the place that its game gave it.
const MOVED_SHARE: f64 = 0.6;
/// These are added to each count of a goal's parts, and to each count of an object's places and of
/// the chances that it had there, so that whatever the rules allow can be drawn.
const GOAL_PRIOR: f64 = 1.0;
const PLACE_PRIOR: [f64; 2] = [0.1, 5.0];
/// The smallest split holds a tenth of the tasks, so this many misses mean that it is empty.
const MAX_DRAWS: usize = 1000;

/// Training games, and how often each kind of placement and of goal occurs in them.
pub(super) struct Generator {
    pub games: Vec<Arc<Problem>>,
    /// By kind of object and then of receptacle: how often such an object was in such a receptacle,
    /// and how often the two were in one room.
    places: BTreeMap<String, BTreeMap<String, [f64; 2]>>,
    /// How often a kind was the object or the target of a chore.
    goals: BTreeMap<(Chore, String), f64>,
}

impl Generator {
    /// There must be at least one game.
    pub fn new(games: Vec<Arc<Problem>>) -> Self {
        let mut new =
            Self { games: games.clone(), places: BTreeMap::new(), goals: BTreeMap::new() };
        for Problem { room, start, goal, .. } in games.iter().map(|game| &**game) {
            for kind in [&goal.object, &goal.target] {
                *new.goals.entry((goal.chore, kind.clone())).or_default() += 1.0;
            }
            for (object, state) in room.objects.iter().zip(&start.objects) {
                let counts = new.places.entry(object.kind.clone()).or_default();
                for (index, receptacle) in room.receptacles.iter().enumerate() {
                    let [found, chances] = counts.entry(receptacle.kind.clone()).or_default();
                    *found += f64::from(state.receptacles.contains(&index));
                    *chances += 1.0;
                }
            }
        }
        new
    }

    /// Draws a task whose content puts it in `split`. Should the games allow none, it is one of them.
    pub fn draw(&self, rng: &mut Rng, split: Split) -> Arc<Problem> {
        for _ in 0..MAX_DRAWS {
            let game = &self.games[rng.below(self.games.len())];
            let start = self.move_objects(&game.room, &game.start, rng);
            let Some(goal) = self.draw_goal(&game.room, &start, game.goal.chore, rng) else {
                continue;
            };
            // Both sentences of a goal belong to one split.
            let mut new = Problem { room: game.room.clone(), start, task: goal.sentence(0), goal };
            if split_of(fingerprint(&new.describe())) == split {
                new.task = new.goal.sentence(rng.below(2));
                return Arc::new(new);
            }
        }
        self.games[rng.below(self.games.len())].clone()
    }

    fn move_objects(&self, room: &Room, start: &State, rng: &mut Rng) -> State {
        let mut state = start.clone();
        for (index, object) in room.objects.iter().enumerate() {
            let fits_anywhere = room.receptacles.iter().any(|it| it.can_contain[index]);
            if object.is_pickupable && fits_anywhere && rng.chance(MOVED_SHARE) {
                let counts = &self.places[&object.kind];
                let weights = room.receptacles.iter().map(|it| {
                    let [found, chances] = counts[&it.kind];
                    f64::from(it.can_contain[index]) * (found + PLACE_PRIOR[0])
                        / (chances + PLACE_PRIOR[1])
                });
                let place = rng.weighted(&Vec::from_iter(weights));
                let (receptacles, locations) =
                    (vec![place], vec![room.receptacles[place].location]);
                state.objects[index] =
                    ObjectState { receptacles, locations, ..ObjectState::default() };
            }
        }
        state
    }

    /// Draws a goal that can be met and is not met yet, or gives `None` if the draw is no such goal.
    fn draw_goal(&self, room: &Room, state: &State, chore: Chore, rng: &mut Rng) -> Option<Goal> {
        let mut draw = |kinds: Vec<&String>| {
            let weight =
                |&it: &&String| GOAL_PRIOR + self.goals.get(&(chore, it.clone())).unwrap_or(&0.0);
            let weights = Vec::from_iter(kinds.iter().map(weight));
            (!kinds.is_empty()).then(|| kinds[rng.weighted(&weights)].clone())
        };
        let has = |kind: &str| room.receptacles.iter().any(|it| it.kind == kind);
        let placed =
            || (0..room.objects.len()).filter(|&it| !state.objects[it].receptacles.is_empty());
        let of_kind =
            |kind: &str| Vec::from_iter(placed().filter(|&it| room.objects[it].kind == kind));
        let suitable = placed().map(|it| &room.objects[it]).filter(|it| {
            it.is_pickupable
                && match chore {
                    Chore::PutTreated(how) => it.is_treatable[how as usize] && has(how.appliance()),
                    Chore::PutTwo => of_kind(&it.kind).len() > 1,
                    Chore::Put | Chore::Look => true,
                }
        });
        let object = draw(suitable.map(|it| &it.kind).collect())?;

        let instances = of_kind(&object);
        let mut targets: Vec<&String> = if chore == Chore::Look {
            placed()
                .map(|it| &room.objects[it])
                .filter(|it| it.is_toggleable)
                .map(|it| &it.kind)
                .collect()
        } else {
            // As in ALFWorld, an object starts in its target only if it has yet to be treated.
            let places = || instances.iter().flat_map(|&it| &state.objects[it].receptacles);
            let is_new = |kind: &&String| {
                matches!(chore, Chore::PutTreated(_))
                    || places().all(|&it| room.receptacles[it].kind != **kind)
            };
            let fitting = room.receptacles.iter().filter(|it| it.can_contain[instances[0]]);
            fitting.map(|it| &it.kind).filter(is_new).collect()
        };
        targets.dedup();
        let goal = Goal { chore, object, target: draw(targets)? };
        (!state.meets(room, &goal)).then_some(goal)
    }
}
