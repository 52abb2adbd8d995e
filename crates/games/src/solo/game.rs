//! A world as a game: its families of tasks, their splits and the curriculum.

use std::{marker::PhantomData, sync::Arc};

use mage_core::{
    Bounds, Environment, Game, InputError, Opponent, OpponentInfo, Population, Rng, Seats, Seed,
    Setup, Split, Task,
};

use super::{World, attempt};
use crate::pool::Pool;

const FAMILIES: &[OpponentInfo] = &[
    OpponentInfo { name: "any", about: "Tasks that training never met" },
    OpponentInfo { name: "easy", about: "The easiest of four tasks" },
    OpponentInfo { name: "hard", about: "The hardest of four tasks" },
];
const CANDIDATES: usize = 4;

/// The same on every platform, and in every release.
pub(crate) fn fingerprint(content: &str) -> u64 {
    Seed(0).named(content).0
}

/// A tenth of all contents is for testing, and a tenth for validation.
fn split_of(content: u64) -> Split {
    match content % 10 {
        0 => Split::Test,
        1 => Split::Validation,
        _ => Split::Train,
    }
}

pub(super) fn any<W: World>(rng: &mut Rng, split: Split) -> W {
    loop {
        let world = W::generate(rng, split == Split::Ood);
        if split == Split::Ood || split_of(world.content()) == split {
            return world;
        }
    }
}

pub(crate) struct Solo<W>(PhantomData<W>);

impl<W> Solo<W> {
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
        W::phrases().into_iter().chain(W::WORDING.phrases().map(str::to_owned)).collect()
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

enum Family<W> {
    Any,
    Easy,
    Hard,
    Listed(Vec<W>),
}

impl<W: World> Family<W> {
    fn draw(&self, rng: &mut Rng, split: Split) -> W {
        let world = match self {
            Self::Any => Some(any(rng, split)),
            Self::Easy => (0..CANDIDATES).map(|_| any(rng, split)).min_by_key(W::difficulty),
            Self::Hard => (0..CANDIDATES).map(|_| any(rng, split)).max_by_key(W::difficulty),
            Self::Listed(worlds) => Some(worlds[rng.below(worlds.len())].clone()),
        };
        world.expect("there are candidates")
    }
}

impl<W: World> Population for Pool<Family<W>> {
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task> {
        let mut rng = seed.rng();
        Arc::new(Drawn(Pool::draw(self, &mut rng).draw(&mut rng, split)))
    }

    fn draw_easy(&self, seed: Seed) -> Arc<dyn Task> {
        let mut rng = seed.rng();
        let draw = |_| Pool::draw(self, &mut rng).draw(&mut rng, Split::Train);
        let easiest = (0..CANDIDATES).map(draw).min_by_key(W::difficulty);
        Arc::new(Drawn(easiest.expect("there are candidates")))
    }

    fn bounds(&self, _: Seats, _: usize) -> Option<Bounds> {
        None
    }
}

struct Drawn<W>(W);

impl<W: World> Task for Drawn<W> {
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
