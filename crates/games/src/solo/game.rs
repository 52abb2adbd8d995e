//! Makes a game of a world: its families of tasks, their splits and the curriculum.

use std::{marker::PhantomData, sync::Arc};

use mage_core::{
    Bounds, Environment, Game, InputError, Opponent, OpponentInfo, Population, Rng, Seats, Seed,
    Setup, Split, Task,
};

use super::{attempt, world::World};
use crate::pool::Pool;

const FAMILIES: &[OpponentInfo] = &[
    OpponentInfo { name: "any", about: "Tasks that training never met" },
    OpponentInfo { name: "easy", about: "The easiest of four tasks" },
    OpponentInfo { name: "hard", about: "The hardest of four tasks" },
];
/// An easy or a hard task is chosen among this many.
const CANDIDATES: usize = 4;
/// The smallest splits hold a tenth of the tasks, so this many misses mean that one is empty.
const MAX_DRAWS: usize = 10_000;

/// A tenth of all tasks is for testing, and a tenth for validation.
pub(crate) fn split_of(key: u64) -> Split {
    match key % 10 {
        0 => Split::Test,
        1 => Split::Validation,
        _ => Split::Train,
    }
}

/// Generates tasks until one belongs to `split`.
pub(super) fn draw_task<W: World>(rng: &mut Rng, split: Split) -> W {
    let mut tasks = (0..MAX_DRAWS).map(|_| W::generate(rng, split == Split::Ood));
    let found = tasks.find(|task| split == Split::Ood || split_of(task.split_key()) == split);
    found.unwrap_or_else(|| {
        panic!("{} has no task in the {split} split; give it more distinct tasks", W::NAME)
    })
}

/// The [`Game`] that is made of the world `W`. Its "opponents" are the task families `any`, `easy`
/// and `hard`.
pub struct Solo<W>(PhantomData<W>);

impl<W> Solo<W> {
    /// The game, for use as in `const GAME: &dyn Game = &Solo::<MyWorld>::NEW;`.
    pub const NEW: Self = Self(PhantomData);
}

impl<W: World> Game for Solo<W> {
    fn name(&self) -> &'static str {
        W::NAME
    }

    fn title(&self) -> &'static str {
        W::TITLE
    }

    fn unit(&self) -> &'static str {
        "score"
    }

    fn rules(&self) -> String {
        format!(
            "{} If you fail, the same task starts again, and you keep only your notes.",
            W::RULES
        )
    }

    fn is_solo(&self) -> bool {
        true
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        FAMILIES
    }

    fn unseen_opponent(&self) -> &'static str {
        FAMILIES[0].name
    }

    fn fixed_opponent(&self) -> &'static str {
        FAMILIES[0].name
    }

    fn phrases(&self) -> Vec<String> {
        let of_notes = W::TUTOR.into_iter().flat_map(|tutor| tutor.wording.phrases());
        W::phrases().into_iter().chain(of_notes.map(str::to_owned)).collect()
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        let named = |name: &str| match name {
            "any" => Some(vec![Family::Any]),
            "easy" => Some(vec![Family::Easy]),
            "hard" => Some(vec![Family::Hard]),
            _ => None,
        };
        let from_file = |name: &str, text: &str| W::from_file(name, text).map(Family::Listed);
        Ok(Box::new(Pool::new(self, members, named, from_file)?))
    }
}

/// A family of tasks. `Listed` holds the tasks of a user's file.
enum Family<W> {
    Any,
    Easy,
    Hard,
    Listed(Vec<W>),
}

impl<W: World> Family<W> {
    fn draw(&self, rng: &mut Rng, split: Split) -> W {
        let world = match self {
            Self::Any => Some(draw_task(rng, split)),
            Self::Easy => (0..CANDIDATES).map(|_| draw_task(rng, split)).min_by_key(W::difficulty),
            Self::Hard => (0..CANDIDATES).map(|_| draw_task(rng, split)).max_by_key(W::difficulty),
            Self::Listed(worlds) => Some(worlds[rng.below(worlds.len())].clone()),
        };
        world.expect("there are candidates")
    }
}

impl<W: World> Population for Pool<Family<W>> {
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task> {
        let mut rng = seed.rng();
        Arc::new(WorldTask(Pool::draw(self, &mut rng).draw(&mut rng, split)))
    }

    fn draw_easy(&self, seed: Seed) -> Arc<dyn Task> {
        let mut rng = seed.rng();
        let draw = |_| Pool::draw(self, &mut rng).draw(&mut rng, Split::Train);
        let easiest = (0..CANDIDATES).map(draw).min_by_key(W::difficulty);
        Arc::new(WorldTask(easiest.expect("there are candidates")))
    }

    fn bounds(&self, _: Seats, _: usize) -> Option<Bounds> {
        None
    }
}

struct WorldTask<W>(W);

impl<W: World> Task for WorldTask<W> {
    fn describe(&self) -> String {
        self.0.describe()
    }

    fn family(&self) -> String {
        format!("difficulty {}", self.0.difficulty())
    }

    fn start(&self, _: Setup) -> Box<dyn Environment> {
        Box::new(attempt::start(self.0.clone()))
    }

    fn best_pass(&self, episodes: usize) -> Option<f64> {
        self.0.best_pass(episodes)
    }
}
