//! ALFWorld's six chores, and the sentences that ask for them.

/// What can be done to an object with an appliance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Treatment {
    Clean,
    Heat,
    Cool,
}

impl Treatment {
    pub const ALL: [Self; 3] = [Self::Clean, Self::Heat, Self::Cool];

    pub fn verb(self) -> &'static str {
        ["clean", "heat", "cool"][self as usize]
    }

    pub fn adjective(self) -> &'static str {
        ["clean", "hot", "cool"][self as usize]
    }

    /// The kind of receptacle that does it.
    pub fn appliance(self) -> &'static str {
        ["sinkbasin", "microwave", "fridge"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Chore {
    Put,
    PutTwo,
    PutTreated(Treatment),
    Look,
}

impl Chore {
    pub const ALL: [Self; 6] = [
        Self::Put,
        Self::PutTwo,
        Self::PutTreated(Treatment::Clean),
        Self::PutTreated(Treatment::Heat),
        Self::PutTreated(Treatment::Cool),
        Self::Look,
    ];

    /// ALFWorld's two ways to ask for the chore: the words before the object, and those before the
    /// target.
    pub fn templates(self) -> [[&'static str; 2]; 2] {
        const THEN_PUT: &str = "and put it in";
        match self {
            Self::Put => [["put a", "in"], ["put some", "on"]],
            Self::PutTwo => [["put two", "in"], ["find two", "and put them in"]],
            Self::PutTreated(Treatment::Clean) => [["put a clean", "in"], ["clean some", THEN_PUT]],
            Self::PutTreated(Treatment::Heat) => [["put a hot", "in"], ["heat some", THEN_PUT]],
            Self::PutTreated(Treatment::Cool) => [["put a cool", "in"], ["cool some", THEN_PUT]],
            Self::Look => [["look at", "under the"], ["examine the", "with the"]],
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Goal {
    pub chore: Chore,
    /// The kind of object that the chore is done with.
    pub object: String,
    /// The kind of receptacle that the object goes in, or the kind of lamp.
    pub target: String,
}

impl Goal {
    /// The task's sentence, in the first or the second of its [templates](Chore::templates).
    pub fn sentence(&self, template: usize) -> String {
        let [before, between] = self.chore.templates()[template];
        format!("{before} {} {between} {}.", self.object, self.target)
    }

    /// Reads a task's sentence, if it follows a template.
    pub fn from_sentence(sentence: &str) -> Option<Self> {
        let (rest, target) = sentence.strip_suffix('.')?.rsplit_once(' ')?;
        let read = |chore: Chore, [before, between]: [&str; 2]| {
            let object = rest.strip_prefix(before)?.strip_suffix(between)?.trim();
            (!object.contains(' ')).then(|| Self {
                chore,
                object: object.into(),
                target: target.into(),
            })
        };
        let by_chore = |chore: Chore| chore.templates().into_iter().find_map(|it| read(chore, it));
        Chore::ALL.into_iter().find_map(by_chore)
    }
}
