//! ALFWorld as a [`Game`]: where each split's tasks come from.

use std::sync::{Arc, OnceLock};

use mage_core::{
    Bounds, Environment, Game, InputError, Opponent, OpponentInfo, Population, Seats, Seed, Setup,
    Split, Task,
};

use super::{
    episode::Episode, game_file::read_game, generate::Generator, problem::Problem, sample, shorten,
    simulator::Simulator,
};
use crate::pool::Pool;

const BENCHMARK: OpponentInfo = OpponentInfo {
    name: "benchmark",
    about: "ALFWorld's own games in test and ood, and new tasks in its training rooms otherwise",
};
const SAMPLE: OpponentInfo = OpponentInfo {
    name: "sample",
    about: "Tasks in a sample kitchen of our own, which is not part of the benchmark",
};
/// An easy task is chosen among this many.
const CANDIDATES: usize = 4;

/// Reads the games in the named folders of ALFWorld's data, such as `valid_seen`, in the order of
/// their paths. It must fail if there is none.
pub type ReadFolder = Box<dyn Fn(&[&str]) -> Result<Vec<Problem>, InputError> + Send + Sync>;
type ReadFile = fn(&str, &str) -> Result<Option<Problem>, InputError>;

/// ALFWorld's games. Each folder is read when it is first needed.
struct Dataset {
    read: ReadFolder,
    training: OnceLock<Option<Generator>>,
    seen: OnceLock<Option<Vec<Arc<Problem>>>>,
    unseen: OnceLock<Option<Vec<Arc<Problem>>>>,
    fault: OnceLock<String>,
}

impl Dataset {
    fn read(&self, folders: &[&str]) -> Option<Vec<Arc<Problem>>> {
        let games = (self.read)(folders).map_err(|error| self.fault.set(error.0)).ok()?;
        Some(games.into_iter().map(Arc::new).collect())
    }

    /// The generator of training tasks, which is given no test game.
    fn generator(&self) -> Option<&Generator> {
        let read = || self.read(&["train", "valid_train"]).map(Generator::new);
        self.training.get_or_init(read).as_ref()
    }

    /// Gives `None` if the split cannot be read.
    fn draw(&self, seed: Seed, split: Split) -> Option<Arc<Problem>> {
        let (games, folder) = match split {
            Split::Test => (&self.seen, "valid_seen"),
            Split::Ood => (&self.unseen, "valid_unseen"),
            _ => return Some(self.generator()?.draw(&mut seed.rng(), split)),
        };
        let games = games.get_or_init(|| self.read(&[folder])).as_ref()?;
        // The bridge picks a game in this way, so a trial is the same in the real simulator.
        let number = (seed.named(split.name()).0 >> 33) as usize;
        Some(games[number % games.len()].clone())
    }
}

/// The game `alfworld`.
pub struct Alfworld {
    dataset: Option<Arc<Dataset>>,
    /// The parser is reached only through this, which keeps it out of the page's download.
    read_file: Option<ReadFile>,
}

impl Alfworld {
    pub(super) const SAMPLE: Self = Self { dataset: None, read_file: None };

    /// The game that reads a user's game file and, given `read`, plays the benchmark. If a folder
    /// cannot be read, the error is the game's [fault](Game::fault).
    pub fn new(read: Option<ReadFolder>) -> Self {
        let (training, seen, unseen, fault) = Default::default();
        let dataset = read.map(|read| Arc::new(Dataset { read, training, seen, unseen, fault }));
        Self { dataset, read_file: Some(read_game) }
    }
}

impl Game for Alfworld {
    fn name(&self) -> &'static str {
        "alfworld"
    }

    fn title(&self) -> &'static str {
        if self.dataset.is_some() { "ALFWorld" } else { "ALFWorld (sample room)" }
    }

    fn unit(&self) -> &'static str {
        "score"
    }

    fn rules(&self) -> String {
        "You do a chore in a room, within 10 turns. Go to places to see which of the task's things \
         are there, and open those that are closed. You carry one thing at a time. Clean with a sink \
         basin, heat with a microwave and cool with a fridge. To look at a thing in the light, hold \
         it and use a lamp. If you fail, the same task starts again, and you keep only your notes."
            .into()
    }

    fn is_solo(&self) -> bool {
        true
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        if self.dataset.is_some() { &[BENCHMARK, SAMPLE] } else { &[SAMPLE] }
    }

    fn unseen_opponent(&self) -> &'static str {
        self.opponents()[0].name
    }

    fn fixed_opponent(&self) -> &'static str {
        self.opponents()[0].name
    }

    fn phrases(&self) -> Vec<String> {
        let generators =
            self.dataset.iter().flat_map(|it| it.generator()).chain([&*sample::GENERATOR]);
        shorten::phrases(&Vec::from_iter(generators.flat_map(|it| it.games.clone())))
    }

    fn fault(&self) -> Option<String> {
        self.dataset.as_ref()?.fault.get().cloned()
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        let benchmark = Opponent::Named(BENCHMARK.name.into());
        if self.dataset.is_none() && members.iter().any(|(it, _)| *it == benchmark) {
            let cause = "the benchmark needs ALFWorld's games; set ALFWORLD_DATA to their folder";
            return Err(InputError(cause.into()));
        }
        let named = |name: &str| match name {
            _ if name == SAMPLE.name => Some(vec![Family::Sample]),
            _ if name == BENCHMARK.name => Some(vec![Family::Benchmark(self.dataset.clone()?)]),
            _ => None,
        };
        let from_file = |name: &str, text: &str| {
            let refuse = |cause| InputError(format!("{name}: {cause}"));
            let read =
                self.read_file.ok_or_else(|| refuse("only the mage command reads game files"))?;
            let game = read(name, text)?.ok_or_else(|| refuse("it is not marked as solvable"))?;
            Ok(Family::File(Arc::new(game)))
        };
        Ok(Box::new(Pool::new(self, members, named, from_file)?))
    }
}

enum Family {
    Sample,
    Benchmark(Arc<Dataset>),
    File(Arc<Problem>),
}

impl Pool<Family> {
    fn problem(&self, seed: Seed, split: Split) -> Arc<Problem> {
        let of_sample = || {
            let split = if split == Split::Ood { Split::Test } else { split };
            sample::GENERATOR.draw(&mut seed.rng(), split)
        };
        match Pool::draw(self, &mut seed.named("family").rng()) {
            Family::Sample => of_sample(),
            // After a fault the results are discarded, so any task will do.
            Family::Benchmark(dataset) => dataset.draw(seed, split).unwrap_or_else(of_sample),
            Family::File(game) => game.clone(),
        }
    }
}

impl Population for Pool<Family> {
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task> {
        Arc::new(ChoreTask(self.problem(seed, split)))
    }

    fn draw_easy(&self, seed: Seed) -> Arc<dyn Task> {
        let candidates = (0..CANDIDATES).map(|index| self.problem(seed.nth(index), Split::Train));
        Arc::new(ChoreTask(
            candidates.min_by_key(|it| it.difficulty()).expect("there are candidates"),
        ))
    }

    fn bounds(&self, _: Seats, _: usize) -> Option<Bounds> {
        None
    }
}

struct ChoreTask(Arc<Problem>);

impl Task for ChoreTask {
    fn describe(&self) -> String {
        self.0.describe()
    }

    fn family(&self) -> String {
        format!("difficulty {}", self.0.difficulty())
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        Box::new(Episode::new(Simulator::new(self.0.clone()), setup.episode))
    }
}
