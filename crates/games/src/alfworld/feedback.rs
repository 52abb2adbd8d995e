//! ALFWorld's text: how each action is typed, and the reply to it.

use super::{
    chore::Treatment,
    problem::{Room, State},
    state::Action,
};

pub(super) const TASK_HEADING: &str = "Your task is to: ";

/// A room in one of its states.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub room: &'a Room,
    pub state: &'a State,
}

/// Lists names as ALFWorld does, each after `article`.
fn list<'a>(article: &str, names: impl Iterator<Item = &'a str>) -> String {
    let items: Vec<String> = names.map(|name| [article, name].concat()).collect();
    match &items[..] {
        [] => "nothing".into(),
        [only] => only.clone(),
        [others @ .., last] => format!("{}, and {last}", others.join(", ")),
    }
}

impl<'a> Scene<'a> {
    fn object(self, index: usize) -> &'a str {
        &self.room.objects[index].name
    }

    fn receptacle(self, index: usize) -> &'a str {
        &self.room.receptacles[index].name
    }

    pub fn opening(self, task: &str) -> String {
        let view = self.look(&list("a ", self.room.receptacles.iter().map(|it| &*it.name)));
        format!("-= Welcome to TextWorld, ALFRED! =-\n\n{view}\n\n{TASK_HEADING}{task}")
    }

    pub fn command(self, action: Action) -> String {
        let (o, r) = (|it| self.object(it), |it| self.receptacle(it));
        match action {
            Action::Look => "look".into(),
            Action::Inventory => "inventory".into(),
            Action::Help => "help".into(),
            Action::GoTo(it) => ["go to ", r(it)].concat(),
            Action::Open(it) => ["open ", r(it)].concat(),
            Action::Close(it) => ["close ", r(it)].concat(),
            Action::ExamineReceptacle(it) => ["examine ", r(it)].concat(),
            Action::ExamineObject(it) => ["examine ", o(it)].concat(),
            Action::Use(it) => ["use ", o(it)].concat(),
            Action::Take { object, receptacle } => {
                format!("take {} from {}", o(object), r(receptacle))
            }
            Action::Put { object, receptacle } => {
                let (verb, preposition) = self.put_words();
                format!("{verb} {} {preposition} {}", o(object), r(receptacle))
            }
            Action::Treat { how, object, receptacle } => {
                format!("{} {} with {}", how.verb(), o(object), r(receptacle))
            }
            Action::Slice { object, knife } => format!("slice {} with {}", o(object), o(knife)),
        }
    }

    fn put_words(self) -> (&'static str, &'static str) {
        if self.room.wording.says_put { ("put", "in/on") } else { ("move", "to") }
    }

    /// The reply to an action that has led to this scene.
    pub fn reply(self, action: Action) -> String {
        let (o, r) = (|it| self.object(it), |it| self.receptacle(it));
        match action {
            Action::Look => self.look("nothing"),
            Action::Inventory => match self.state.held {
                Some(it) => format!("You are carrying: a {}.", o(it)),
                None => "You are not carrying anything.".into(),
            },
            Action::Help => self.room.wording.help.clone().unwrap_or_default(),
            Action::GoTo(it) => {
                let location = &self.room.locations[self.state.location];
                let place = if self.room.wording.names_locations { location } else { r(it) };
                format!("You arrive at {place}. {}", self.examine_receptacle(it))
            }
            Action::Open(it) => format!("You open the {}. {}", r(it), self.examine_receptacle(it)),
            Action::Close(it) => format!("You close the {}.", r(it)),
            Action::ExamineReceptacle(it) => self.examine_receptacle(it),
            Action::ExamineObject(it) => self.examine_object(it),
            // ALFWorld says this also when the lamp was on already.
            Action::Use(it) => format!("You turn on the {}.", o(it)),
            Action::Take { object, receptacle } => {
                format!("You pick up the {} from the {}.", o(object), r(receptacle))
            }
            Action::Put { object, receptacle } => {
                let (verb, preposition) = self.put_words();
                format!("You {verb} the {} {preposition} the {}.", o(object), r(receptacle))
            }
            Action::Treat { how, object, receptacle } => {
                format!("You {} the {} using the {}.", how.verb(), o(object), r(receptacle))
            }
            Action::Slice { object, knife } => {
                format!("You sliced the {} with the {}.", o(object), o(knife))
            }
        }
    }

    /// From the middle of the room one sees `all`. Only the opening lists the receptacles there.
    fn look(self, all: &str) -> String {
        let faced: Vec<usize> = self.state.faced(self.room).collect();
        if faced.is_empty() {
            return format!(
                "You are in the middle of a room. Looking quickly around you, you see {all}."
            );
        }
        // ALFWorld lists an object once for each receptacle here that it has been taken out of.
        let objects = self.state.objects.iter().enumerate();
        let nearby = objects.filter(|(_, it)| it.locations.contains(&self.state.location));
        let loose = nearby.flat_map(|(index, object)| {
            object
                .taken_from
                .iter()
                .filter(|it| faced.contains(it))
                .map(move |_| self.object(index))
        });
        let (loose, faced) =
            (list("a ", loose), list("", faced.iter().map(|&it| self.receptacle(it))));
        format!("You are facing the {faced}. Next to it, you see {loose}.")
    }

    fn examine_receptacle(self, index: usize) -> String {
        let name = self.receptacle(index);
        if self.state.is_closed(self.room, index) {
            return format!("The {name} is closed.");
        }
        let contents = list("a ", self.state.contents(index).map(|it| self.object(it)));
        match self.room.receptacles[index].is_openable {
            true => format!("The {name} is open. In it, you see {contents}."),
            false => format!("On the {name}, you see {contents}."),
        }
    }

    fn examine_object(self, index: usize) -> String {
        let (name, state) = (self.object(index), &self.state.objects[index]);
        if let Some(contents) = &self.room.objects[index].contents {
            let contents = list("a ", contents.iter().map(|&it| self.object(it)));
            return format!("This is a normal {name}. In it, you see {contents}.");
        }
        let had = |how: &Treatment| state.is_treated[*how as usize];
        let temperature = [Treatment::Heat, Treatment::Cool].into_iter().find(had);
        let condition = match (temperature, had(&Treatment::Clean)) {
            (Some(how), true) => format!("{} and clean ", how.adjective()),
            (Some(Treatment::Cool), false) if !state.is_sliced => "cold ".into(),
            (Some(how), false) => format!("{} ", how.adjective()),
            (None, true) => "clean ".into(),
            (None, false) if state.is_toggled => return format!("This {name} is on."),
            (None, false) if state.is_sliced => String::new(),
            (None, false) => return format!("There's nothing special about {name}."),
        };
        format!("This is a {condition}{}{name}.", if state.is_sliced { "sliced " } else { "" })
    }
}
