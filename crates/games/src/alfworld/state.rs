//! ALFWorld's rules: which actions are admissible, what each does, and when the goal is met.

use super::{
    chore::{Chore, Goal, Treatment},
    problem::{Room, State},
};

/// An action of ALFWorld's PDDL domain. Each number is an index into the room's objects or
/// receptacles.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Look,
    Inventory,
    Help,
    GoTo(usize),
    Open(usize),
    Close(usize),
    ExamineReceptacle(usize),
    ExamineObject(usize),
    Use(usize),
    Take { object: usize, receptacle: usize },
    Put { object: usize, receptacle: usize },
    Treat { how: Treatment, object: usize, receptacle: usize },
    Slice { object: usize, knife: usize },
}

fn insert(set: &mut Vec<usize>, item: usize) {
    if !set.contains(&item) {
        set.push(item);
    }
}

impl State {
    /// The receptacles at the agent's location.
    pub(super) fn faced(&self, room: &Room) -> impl Iterator<Item = usize> {
        (0..room.receptacles.len()).filter(|&it| room.receptacles[it].location == self.location)
    }

    pub(super) fn contents(&self, receptacle: usize) -> impl Iterator<Item = usize> {
        (0..self.objects.len())
            .filter(move |&it| self.objects[it].receptacles.contains(&receptacle))
    }

    pub(super) fn is_closed(&self, room: &Room, receptacle: usize) -> bool {
        room.receptacles[receptacle].is_openable && !self.is_open[receptacle]
    }

    /// The admissible actions. One may come twice.
    pub(super) fn actions(&self, room: &Room) -> Vec<Action> {
        let mut actions = vec![Action::Look, Action::Inventory];
        actions.extend(room.wording.help.as_ref().map(|_| Action::Help));
        for (index, receptacle) in room.receptacles.iter().enumerate() {
            match receptacle.location == self.location {
                true => self.add_actions_at(room, index, &mut actions),
                false => actions.push(Action::GoTo(index)),
            }
        }
        // The domain would also allow any object in view, but the real simulator does not.
        actions.extend(self.held.map(Action::ExamineObject));
        let is_knife = |it: &usize| ["knife", "butterknife"].contains(&&*room.objects[*it].kind);
        if let Some(knife) = self.held.filter(is_knife) {
            let is_in_reach = |&it: &usize| {
                room.objects[it].is_sliceable && self.objects[it].locations.contains(&self.location)
            };
            let objects = (0..room.objects.len()).filter(is_in_reach);
            actions.extend(objects.map(|object| Action::Slice { object, knife }));
        }
        actions
    }

    fn add_actions_at(&self, room: &Room, receptacle: usize, actions: &mut Vec<Action>) {
        let (here, is_closed) = (&room.receptacles[receptacle], self.is_closed(room, receptacle));
        actions.push(Action::ExamineReceptacle(receptacle));
        if here.is_openable {
            actions.push(if is_closed {
                Action::Open(receptacle)
            } else {
                Action::Close(receptacle)
            });
        }
        for object in self.contents(receptacle) {
            let it = &room.objects[object];
            actions.extend(it.is_toggleable.then_some(Action::Use(object)));
            let can_take = !is_closed && it.is_pickupable && self.held.is_none();
            actions.extend(can_take.then_some(Action::Take { object, receptacle }));
        }
        let Some(object) = self.held else { return };
        if !is_closed && here.can_contain[object] {
            actions.push(Action::Put { object, receptacle });
        }
        for how in Treatment::ALL {
            let is_sink =
                how == Treatment::Clean && room.wording.sinks_clean && here.kind == "sink";
            if room.objects[object].is_treatable[how as usize]
                && (here.kind == how.appliance() || is_sink)
            {
                actions.push(Action::Treat { how, object, receptacle });
            }
        }
    }

    pub(super) fn apply(&mut self, room: &Room, action: Action) {
        match action {
            Action::GoTo(receptacle) => self.location = room.receptacles[receptacle].location,
            Action::Open(receptacle) => self.is_open[receptacle] = true,
            Action::Close(receptacle) => self.is_open[receptacle] = false,
            Action::Use(object) => self.objects[object].is_toggled = true,
            Action::Slice { object, .. } => self.objects[object].is_sliced = true,
            Action::Take { object, receptacle } => {
                let state = &mut self.objects[object];
                state.receptacles.retain(|&it| it != receptacle);
                state.locations.retain(|&it| it != self.location);
                insert(&mut state.taken_from, receptacle);
                self.held = Some(object);
            }
            Action::Put { object, receptacle } => {
                let state = &mut self.objects[object];
                insert(&mut state.receptacles, receptacle);
                insert(&mut state.locations, self.location);
                state.taken_from.retain(|&it| it != receptacle);
                self.held = None;
            }
            Action::Treat { how, object, .. } => {
                let [is_clean, is_hot, is_cool] = &mut self.objects[object].is_treated;
                match how {
                    Treatment::Clean => *is_clean = true,
                    _ => (*is_hot, *is_cool) = (how == Treatment::Heat, how == Treatment::Cool),
                }
            }
            Action::Look
            | Action::Inventory
            | Action::Help
            | Action::ExamineReceptacle(_)
            | Action::ExamineObject(_) => {}
        }
    }

    pub(super) fn meets(&self, room: &Room, goal: &Goal) -> bool {
        let is_wanted = |&object: &usize| {
            let (it, state) = (&room.objects[object], &self.objects[object]);
            it.kind == goal.object
                && match goal.chore {
                    Chore::PutTreated(how) => {
                        it.is_treatable[how as usize] && state.is_treated[how as usize]
                    }
                    _ => true,
                }
        };
        if goal.chore == Chore::Look {
            let is_lit = |lamp: usize| {
                room.objects[lamp].kind == goal.target && self.objects[lamp].is_toggled
            };
            return self.held.as_ref().is_some_and(is_wanted)
                && self.faced(room).any(|receptacle| self.contents(receptacle).any(is_lit));
        }
        let needed = if goal.chore == Chore::PutTwo { 2 } else { 1 };
        let mut targets =
            (0..room.receptacles.len()).filter(|&it| room.receptacles[it].kind == goal.target);
        targets.any(|target| self.contents(target).filter(is_wanted).count() >= needed)
    }
}
