//! One ALFWorld game: a room, where everything starts in it, and a goal.

use std::sync::Arc;

use super::chore::{Chore, Goal};

/// One ALFWorld game, as a file or the task generator gives it.
#[derive(Debug, Clone)]
pub struct Problem {
    pub(super) room: Arc<Room>,
    pub(super) start: State,
    pub(super) goal: Goal,
    /// The words after "Your task is to: ".
    pub(super) task: String,
}

/// All that no command changes. Receptacles and objects are in the order in which ALFWorld lists
/// them, and are referred to by their indices.
#[derive(Debug, Clone, Default)]
pub(super) struct Room {
    /// The names of the places where the agent can stand. Several receptacles may share one.
    pub locations: Vec<String>,
    pub receptacles: Vec<Receptacle>,
    pub objects: Vec<Object>,
    pub wording: Wording,
}

/// The ways in which ALFWorld's releases differ.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Wording {
    /// "You arrive at loc 30", and not "You arrive at shelf 1".
    pub names_locations: bool,
    /// "put … in/on", and not "move … to".
    pub says_put: bool,
    /// The reply to `help`, if that is a command.
    pub help: Option<String>,
    /// Whether a sink cleans, as a sink basin does.
    pub sinks_clean: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Receptacle {
    /// Such as "shelf 1".
    pub name: String,
    /// Such as "shelf".
    pub kind: String,
    pub location: usize,
    pub is_openable: bool,
    /// For each object, whether it can be put here.
    pub can_contain: Vec<bool>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Object {
    pub name: String,
    pub kind: String,
    pub is_pickupable: bool,
    pub is_toggleable: bool,
    pub is_sliceable: bool,
    /// For each treatment, whether the object can have it.
    pub is_treatable: [bool; 3],
    /// The objects inside it, if it is a container such as a bowl.
    pub contents: Option<Vec<usize>>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct State {
    pub location: usize,
    pub held: Option<usize>,
    /// For each receptacle, whether it has been opened.
    pub is_open: Vec<bool>,
    pub objects: Vec<ObjectState>,
}

/// In the game files an object may be in several receptacles, or in none, and its location need not
/// be theirs.
#[derive(Debug, Clone, Default)]
pub(super) struct ObjectState {
    pub receptacles: Vec<usize>,
    pub locations: Vec<usize>,
    /// The receptacles that it was taken from, and not put back in.
    pub taken_from: Vec<usize>,
    /// For each treatment, whether the object has had it.
    pub is_treated: [bool; 3],
    pub is_toggled: bool,
    pub is_sliced: bool,
}

impl Problem {
    /// The task, and where each object that it names starts.
    pub(super) fn describe(&self) -> String {
        let (room, mut text) = (&self.room, self.task.clone());
        for (object, state) in room.objects.iter().zip(&self.start.objects) {
            if [&self.goal.object, &self.goal.target].contains(&&object.kind) {
                for &place in &state.receptacles {
                    text += &format!(" {}: {}.", object.name, room.receptacles[place].name);
                }
            }
        }
        text + &format!(" {} receptacles.", room.receptacles.len())
    }

    /// The number of commands needed to search every receptacle and then do the chore.
    pub(super) fn difficulty(&self) -> usize {
        let chore = match self.goal.chore {
            Chore::Put | Chore::Look => 3,
            Chore::PutTreated(_) => 5,
            Chore::PutTwo => 7,
        };
        chore
            + self.room.receptacles.iter().map(|it| 1 + usize::from(it.is_openable)).sum::<usize>()
    }
}
