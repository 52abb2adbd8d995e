//! The rooms, their furniture and the objects, with where each is likely to be.

use Furniture::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Furniture {
    Cabinet,
    Drawer,
    Fridge,
    Microwave,
    Safe,
    Hamper,
    Shelf,
    Countertop,
    Table,
    Stove,
    Sink,
    Bin,
    Toilet,
    Bathtub,
    Rail,
    Bed,
    Desk,
    Dresser,
    Sofa,
    Armchair,
}

impl Furniture {
    pub fn name(self) -> &'static str {
        [
            "cabinet",
            "drawer",
            "fridge",
            "microwave",
            "safe",
            "hamper",
            "shelf",
            "countertop",
            "table",
            "stove",
            "sink",
            "bin",
            "toilet",
            "bathtub",
            "rail",
            "bed",
            "desk",
            "dresser",
            "sofa",
            "armchair",
        ][self as usize]
    }

    pub fn closes(self) -> bool {
        matches!(self, Cabinet | Drawer | Fridge | Microwave | Safe | Hamper)
    }

    pub fn counted(self, count: usize) -> String {
        match (count, self) {
            (1, _) => format!(" 1 {},", self.name()),
            (_, Shelf) => format!(" {count} shelves,"),
            _ => format!(" {count} {}s,", self.name()),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Treatment {
    Clean,
    Heat,
    Cool,
}

impl Treatment {
    pub const ALL: [Self; 3] = [Self::Clean, Self::Heat, Self::Cool];

    pub fn verb(self) -> &'static str {
        [" clean", " heat", " cool"][self as usize]
    }

    pub fn appliance(self) -> Furniture {
        [Sink, Microwave, Fridge][self as usize]
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Object {
    pub name: &'static str,
    pub likely: &'static [Furniture],
    /// The furniture that holds this object in the `ood` split, and never in another split.
    pub unseen: Furniture,
    pub treatments: &'static [Treatment],
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct RoomKind {
    pub name: &'static str,
    /// Each kind of furniture, with its smallest and its largest count.
    pub furniture: &'static [(Furniture, usize, usize)],
    pub objects: &'static [Object],
    /// The kind of furniture whose first piece has the lamp, if the room has a lamp.
    pub lamp: Option<Furniture>,
}

const fn object(
    name: &'static str,
    likely: &'static [Furniture],
    unseen: Furniture,
    treatments: &'static [Treatment],
) -> Object {
    Object { name, likely, unseen, treatments }
}

const ANY: &[Treatment] = &Treatment::ALL;
const WASH: &[Treatment] = &[Treatment::Clean];

#[rustfmt::skip]
pub(super) static ROOMS: [RoomKind; 4] = [
    RoomKind {
        name: "Kitchen",
        furniture: &[
            (Cabinet, 2, 8), (Drawer, 1, 6), (Countertop, 1, 3), (Shelf, 0, 4), (Table, 0, 1),
            (Stove, 1, 4), (Fridge, 1, 1), (Microwave, 1, 1), (Sink, 1, 1), (Bin, 1, 1),
        ],
        objects: &[
            object("apple", &[Fridge, Countertop, Table, Cabinet, Bin], Shelf, ANY),
            object("potato", &[Fridge, Countertop, Sink, Cabinet, Microwave], Drawer, ANY),
            object("egg", &[Fridge, Countertop, Microwave, Shelf, Stove], Cabinet, ANY),
            object("mug", &[Cabinet, Shelf, Sink, Countertop, Table], Microwave, ANY),
            object("plate", &[Cabinet, Shelf, Table, Sink, Drawer], Stove, ANY),
            object("pan", &[Stove, Cabinet, Drawer, Sink], Countertop, ANY),
            object("knife", &[Drawer, Countertop, Table, Sink, Shelf], Bin, WASH),
            object("spoon", &[Drawer, Countertop, Sink, Cabinet], Table, WASH),
        ],
        lamp: None,
    },
    RoomKind {
        name: "Bathroom",
        furniture: &[
            (Cabinet, 2, 7), (Drawer, 1, 6), (Countertop, 1, 2), (Shelf, 0, 4), (Rail, 1, 3),
            (Sink, 1, 2), (Toilet, 1, 1), (Bathtub, 0, 1), (Hamper, 0, 1), (Bin, 1, 1),
        ],
        objects: &[
            object("soap", &[Sink, Bathtub, Countertop, Cabinet, Shelf], Drawer, WASH),
            object("cloth", &[Rail, Hamper, Cabinet, Drawer, Bathtub], Countertop, WASH),
            object("towel", &[Rail, Hamper, Shelf, Cabinet], Bathtub, WASH),
            object("comb", &[Drawer, Countertop, Cabinet, Sink], Shelf, WASH),
            object("candle", &[Shelf, Bathtub, Toilet, Drawer, Countertop], Cabinet, &[]),
            object("tissue", &[Toilet, Cabinet, Drawer, Bin, Shelf], Hamper, &[]),
        ],
        lamp: None,
    },
    RoomKind {
        name: "Bedroom",
        furniture: &[
            (Drawer, 2, 8), (Shelf, 1, 8), (Cabinet, 1, 5), (Bed, 1, 1), (Desk, 1, 1),
            (Dresser, 0, 2), (Table, 0, 2), (Safe, 0, 1), (Hamper, 0, 1), (Bin, 1, 1),
        ],
        objects: &[
            object("book", &[Shelf, Bed, Desk, Drawer, Table], Cabinet, &[]),
            object("pen", &[Drawer, Desk, Shelf, Bin], Dresser, &[]),
            object("phone", &[Bed, Desk, Drawer, Dresser, Table], Shelf, &[]),
            object("clock", &[Shelf, Table, Dresser, Desk, Cabinet], Drawer, &[]),
            object("ring", &[Safe, Drawer, Dresser, Cabinet], Bed, &[]),
            object("scarf", &[Hamper, Drawer, Cabinet, Bed], Desk, &[]),
        ],
        lamp: Some(Desk),
    },
    RoomKind {
        name: "Living room",
        furniture: &[
            (Drawer, 1, 6), (Shelf, 1, 8), (Cabinet, 1, 6), (Sofa, 1, 2), (Armchair, 0, 2),
            (Table, 1, 3), (Dresser, 0, 1), (Safe, 0, 1), (Bin, 1, 1),
        ],
        objects: &[
            object("remote", &[Sofa, Armchair, Table, Drawer, Cabinet], Shelf, &[]),
            object("vase", &[Shelf, Table, Cabinet, Dresser], Safe, &[]),
            object("key", &[Drawer, Safe, Sofa, Table, Shelf], Cabinet, &[]),
            object("magazine", &[Table, Sofa, Shelf, Bin, Cabinet], Drawer, &[]),
            object("watch", &[Drawer, Safe, Dresser, Shelf], Sofa, &[]),
            object("statue", &[Shelf, Cabinet, Dresser, Safe], Table, &[]),
        ],
        lamp: Some(Table),
    },
];
