//! The built-in game `rps` with OpenSpiel's RoShamBo bots among its opponents. The table is the
//! built-in one, so the agent reads the same text against a bot as against any other opponent.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use futures::executor::block_on;
use mage_core::{
    Bounds, Environment, EpisodeRecord, Game, InputError, MetaEpisode, Opponent, OpponentInfo,
    Population, Rng, Rules, Seats, Seed, Setup, Split, Task, metrics::Evaluation,
};
use mage_games::rps::{self, Player, Round, Table, Throw};
use mage_learn::Evaluator;
use native_train::{ModelOptions, Result, load_model, quiet};
use pyo3::{exceptions::PyValueError, intern, prelude::*};

use crate::error::to_python;

/// A match of the benchmark is 1,000 throws.
const EPISODES: usize = 50;
const HANDS: usize = 20;
/// The opponent that stands for all the bots.
const ALL: OpponentInfo = OpponentInfo { name: "bots", about: "Any of the RoShamBo bots" };
/// This many matches are held in memory at a time.
const BATCH_SIZE: usize = 128;

/// The functions through which the bots are reached. None is written in Python, so no other thread
/// can run between seeding the C library's generator and a bot's draws from it.
struct OpenSpiel {
    new_state: Py<PyAny>,
    make_bot: Py<PyAny>,
    srandom: Py<PyAny>,
    /// The first exception that one of them raised.
    fault: OnceLock<String>,
}

/// One bot in one match. The agent is OpenSpiel's player 0.
struct Bot {
    task: BotTask,
    /// OpenSpiel's state and bot, from the first throw on.
    objects: Option<[Py<PyAny>; 2]>,
}

impl Bot {
    fn step(&mut self, py: Python<'_>, last: Option<&Round>, seed: usize) -> PyResult<Throw> {
        let BotTask { name, library } = self.task;
        library.srandom.call1(py, (seed,))?;
        let [state, bot] = match &mut self.objects {
            Some(objects) => objects,
            none => {
                none.insert([library.new_state.call0(py)?, library.make_bot.call1(py, (1, name))?])
            }
        };
        if let Some(last) = last {
            let actions = [last.agent as usize, last.opponent as usize];
            state.call_method1(py, intern!(py, "apply_actions"), (actions,))?;
        }
        let action: usize = bot.call_method1(py, intern!(py, "step"), (&*state,))?.extract(py)?;
        let illegal = || PyValueError::new_err(format!("{action} is not a throw"));
        Throw::ALL.get(action).copied().ok_or_else(illegal)
    }
}

impl Player for Bot {
    /// The bots share one generator, so it is seeded anew for each throw. A match then repeats
    /// whichever others are played beside it.
    fn throw(&mut self, past: &[Round], rng: &mut Rng) -> Throw {
        let thrown = match past.len() < EPISODES * HANDS {
            true => Python::attach(|py| self.step(py, past.last(), rng.below(1 << 31)))
                .map_err(|error| error.to_string()),
            false => Err(format!("it plays at most {} throws", EPISODES * HANDS)),
        };
        thrown.unwrap_or_else(|cause| {
            let BotTask { name, library } = self.task;
            library.fault.get_or_init(|| format!("the bot {name} failed: {cause}"));
            Throw::Rock
        })
    }
}

#[derive(Clone, Copy)]
struct BotTask {
    name: &'static str,
    library: &'static OpenSpiel,
}

impl Task for BotTask {
    fn describe(&self) -> String {
        self.name.to_owned()
    }

    fn start(&self, setup: Setup) -> Box<dyn Environment> {
        Box::new(Table::new(Box::new(Bot { task: *self, objects: None }), setup))
    }
}

enum Member {
    Bots(Vec<BotTask>),
    BuiltIn(Box<dyn Population>),
}

struct Mixture {
    members: Vec<Member>,
    weights: Vec<f64>,
}

impl Population for Mixture {
    fn draw(&self, seed: Seed, split: Split) -> Arc<dyn Task> {
        let mut rng = seed.named("member").rng();
        match &self.members[rng.weighted(&self.weights)] {
            Member::Bots(bots) => Arc::new(rng.pick(bots)),
            Member::BuiltIn(population) => population.draw(seed, split),
        }
    }

    fn bounds(&self, _: Seats, _: usize) -> Option<Bounds> {
        None
    }
}

struct RoShamBo {
    bots: Vec<BotTask>,
    library: &'static OpenSpiel,
    opponents: &'static [OpponentInfo],
}

impl Game for RoShamBo {
    fn name(&self) -> &'static str {
        rps::GAME.name()
    }

    fn title(&self) -> &'static str {
        rps::GAME.title()
    }

    fn unit(&self) -> &'static str {
        rps::GAME.unit()
    }

    fn rules(&self) -> String {
        rps::GAME.rules()
    }

    fn opponents(&self) -> &'static [OpponentInfo] {
        self.opponents
    }

    fn unseen_opponent(&self) -> &'static str {
        rps::GAME.unseen_opponent()
    }

    fn fixed_opponent(&self) -> &'static str {
        rps::GAME.fixed_opponent()
    }

    fn phrases(&self) -> Vec<String> {
        rps::GAME.phrases()
    }

    fn fault(&self) -> Option<String> {
        self.library.fault.get().cloned()
    }

    fn population(&self, members: &[(Opponent, f64)]) -> Result<Box<dyn Population>, InputError> {
        let member = |member: &(Opponent, f64)| {
            let is_meant = |bot: &&BotTask| match &member.0 {
                Opponent::Named(name) => {
                    [ALL.name, bot.name].iter().any(|it| it.eq_ignore_ascii_case(name.trim()))
                }
                Opponent::File { .. } => false,
            };
            let bots = Vec::from_iter(self.bots.iter().filter(is_meant).copied());
            match bots.is_empty() {
                true => rps::GAME.population(std::slice::from_ref(member)).map(Member::BuiltIn),
                false => Ok(Member::Bots(bots)),
            }
        };
        let weights = members.iter().map(|(_, weight)| *weight).collect();
        Ok(Box::new(Mixture {
            members: members.iter().map(member).collect::<Result<_, _>>()?,
            weights,
        }))
    }
}

/// The arguments of [`Bots::returns`].
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    bot: String,
    model: Option<PathBuf>,
    role: String,
    temperature: Option<f64>,
    intervene: Option<String>,
    split: String,
    matches: usize,
    seed: u64,
}

/// A set of bots, which can be played against or passed to `train` as its game.
#[pyclass(frozen, module = "mage_rl._native")]
pub struct Bots(&'static RoShamBo);

impl Bots {
    pub fn game(&self) -> &'static dyn Game {
        self.0
    }

    fn play(&self, settings: Settings) -> Result<Vec<i64>> {
        let mut options = ModelOptions::default();
        (options.path, options.temperature) = (settings.model, settings.temperature);
        let model = load_model(Some(rps::GAME), settings.role.parse()?, &options, quiet)?;
        let mut rules = Rules { episodes: EPISODES, hands: HANDS, ..Rules::default() };
        rules.memory = model.settings.memory.unwrap_or(rules.memory);
        let evaluation = Evaluation {
            // Each bot has seeds of its own, so that the bots' errors are independent.
            seed: Seed(settings.seed).named(&settings.bot).0,
            opponent: Opponent::Named(settings.bot),
            rules,
            seats: Seats::First,
            split: settings.split.parse()?,
            intervention: settings.intervene.map(|name| name.parse()).transpose()?,
        };
        let (evaluator, mut returns) = (Evaluator::new(self.0, evaluation)?, Vec::new());
        let points = |meta: &MetaEpisode| {
            let rewards: f64 = meta.records().iter().map(EpisodeRecord::reward).sum();
            (rewards * HANDS as f64).round() as i64
        };
        for first in (0..settings.matches).step_by(BATCH_SIZE) {
            let trials = first..settings.matches.min(first + BATCH_SIZE);
            returns.extend(block_on(evaluator.play(&model, trials))?.iter().map(points));
        }
        Ok(returns)
    }
}

#[pymethods]
impl Bots {
    /// The trainer takes games that live as long as the process, so these few bytes are never freed.
    #[new]
    fn new(
        names: Vec<String>,
        new_state: Py<PyAny>,
        make_bot: Py<PyAny>,
        srandom: Py<PyAny>,
    ) -> Self {
        let library = OpenSpiel { new_state, make_bot, srandom, fault: OnceLock::new() };
        let library = &*Box::leak(Box::new(library));
        let bots = Vec::from_iter(names.into_iter().map(|it| BotTask { name: it.leak(), library }));
        let named = bots.iter().map(|bot| OpponentInfo { name: bot.name, about: "A RoShamBo bot" });
        let opponents = [ALL].into_iter().chain(named).chain(rps::GAME.opponents().iter().copied());
        let opponents = Vec::from_iter(opponents).leak();
        Self(Box::leak(Box::new(RoShamBo { bots, library, opponents })))
    }

    /// The agent's wins minus its losses in each match against one bot.
    fn returns(&self, py: Python<'_>, settings: Settings) -> PyResult<Vec<i64>> {
        py.detach(|| self.play(settings)).map_err(to_python)
    }
}
