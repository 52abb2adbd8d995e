//! The meta-episode behind `mage_rl.Match`. A model takes the agent's seat, and Python the opponent's.

use std::{ops::ControlFlow, path::PathBuf};

use futures::executor::block_on;
use mage_core::{Answer, EpisodeRecord, MetaEpisode, NextStep, Question, Rules, Seed, Split};
use mage_learn::{GenerationRequest, truncation_rule};
use mage_model::{Model, Session};
use native_train::{Event, ModelOptions, Result, Role, internal::bad_input, load_model};
use pyo3::prelude::*;

use crate::{envs::finished_episodes, error::to_python, trials::is_played_in_hands};

/// The arguments of a match.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    game: String,
    model: Option<PathBuf>,
    episodes: usize,
    hands: Option<usize>,
    seed: u64,
    seat: String,
    temperature: Option<f64>,
}

#[pyclass(name = "Match", module = "mage_rl._native")]
pub struct NativeMatch {
    model: Model,
    /// The KV cache. Within an episode, each prompt continues the one before it.
    session: Session,
    meta: MetaEpisode,
    seed: Seed,
    /// In a simultaneous game, the agent's probabilities for the opponent's move in each round.
    expectations: Vec<Vec<f64>>,
    was_truncated: bool,
    /// The warnings that Python has not taken yet.
    warnings: Vec<String>,
}

impl NativeMatch {
    fn start(settings: Settings) -> Result<Self> {
        let (game, seat) = (mage_games::game(&settings.game)?, settings.seat.parse()?);
        let name = game.name();
        if game.is_solo() {
            let games = mage_games::GAMES.iter().filter(|game| !game.is_solo());
            let names = Vec::from_iter(games.map(|game| game.name())).join(", ");
            return Err(bad_input(format!(
                "{name} is a single-agent world, with no opponent's seat; choose one of: {names}"
            )));
        }
        let mut rules = Rules { episodes: settings.episodes, ..Rules::default() };
        rules.hands = settings.hands.unwrap_or(rules.hands);
        rules.validate()?;

        let mut warnings = Vec::new();
        if settings.hands.is_some_and(|hands| hands > 1) && !is_played_in_hands(game)? {
            warnings.push(format!("{name} is not played in hands, so each episode is one game"));
        }
        let mut options = ModelOptions::default();
        (options.path, options.temperature) = (settings.model, settings.temperature);
        let model = load_model(Some(game), Role::Mage, &options, |event| {
            if let Event::Warning(text) = event {
                warnings.push(text.to_owned());
            }
            ControlFlow::Continue(())
        })?;
        rules.memory = model.settings.memory.unwrap_or(rules.memory);

        // Any task will do, since its own opponent is never asked for a move.
        let seed = Seed(settings.seed);
        let task = game.default_population().draw(seed, Split::Test);
        Ok(Self {
            session: Session::new(&model.decoder),
            model,
            expectations: Vec::new(),
            meta: MetaEpisode::new(task, rules, seat, seed),
            seed,
            was_truncated: false,
            warnings,
        })
    }

    fn generate(&mut self, question: &Question) -> Result<Answer> {
        let (model, session) = (&self.model, &mut self.session);
        let mut request = GenerationRequest::new(model, session, question)?;
        if request.is_truncated() && !std::mem::replace(&mut self.was_truncated, true) {
            self.warnings.push(format!("from here on, {}", truncation_rule(model)));
        }
        loop {
            if let Some(answer) = block_on(request.advance(model, session))? {
                return Ok(answer);
            }
        }
    }

    /// Records what the agent expects of the present round. It is asked at temperature 1, at which
    /// it was trained to be calibrated.
    fn state_expectation(&mut self) -> Result<()> {
        let Some(question) = self.meta.expectation_question(self.seed) else { return Ok(()) };
        let temperature = std::mem::replace(&mut self.model.settings.temperature, 1.0);
        let answer = self.generate(&question);
        self.model.settings.temperature = temperature;
        if let Answer::Move { probabilities, .. } = answer? {
            self.expectations.push(probabilities);
        }
        Ok(())
    }

    fn answer_next_question(&mut self) -> Result<bool> {
        let Some(question) = self.meta.question(self.seed.named("sampling")) else {
            return Ok(false);
        };
        // The prompts of earlier episodes are dead branches, which would grow without limit.
        if self.meta.records().last().is_some_and(|episode| episode.moves.is_empty()) {
            self.session = Session::new(&self.model.decoder);
        }
        let answer = self.generate(&question)?;
        self.state_expectation()?;
        self.meta.answer(answer)?;
        Ok(true)
    }
}

#[pymethods]
impl NativeMatch {
    #[new]
    fn new(py: Python<'_>, settings: Settings) -> PyResult<Self> {
        py.detach(|| Self::start(settings)).map_err(to_python)
    }

    /// Has the model make one move or write one note. Returns false if it is not the agent's turn.
    fn step_agent(&mut self, py: Python<'_>) -> PyResult<bool> {
        py.detach(|| self.answer_next_question()).map_err(to_python)
    }

    fn play_opponent(&mut self, action: usize) -> PyResult<()> {
        self.meta.play_opponent(action).map_err(to_python)
    }

    fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// The opponent's legal moves. There are none unless it is the opponent's turn.
    fn legal(&self) -> Vec<String> {
        let NextStep::OpponentMove(legal) = self.meta.next_step() else { return Vec::new() };
        legal.iter().map(|text| text.trim().to_owned()).collect()
    }

    /// The agent's moves that the opponent has seen.
    fn agent_moves(&self) -> Vec<usize> {
        let (mut seen, is_hidden) = (Vec::new(), self.meta.environment().simultaneous().is_some());
        for record in self.meta.records() {
            let rounds = if is_hidden { record.round_rewards.len() } else { usize::MAX };
            seen.extend(record.moves.iter().filter(|it| it.round < rounds).map(|it| it.action));
        }
        seen
    }

    /// The agent's expectations in the rounds that are over.
    fn expectations(&self) -> Vec<Vec<f64>> {
        let rounds = self.meta.records().iter().map(|record| record.round_rewards.len()).sum();
        self.expectations.iter().take(rounds).cloned().collect()
    }

    fn rewards(&self) -> Vec<f64> {
        let finished = &self.meta.records()[..finished_episodes(&self.meta)];
        finished.iter().map(EpisodeRecord::reward).collect()
    }

    fn notes(&self) -> Vec<String> {
        let notes = self.meta.records().iter().flat_map(|record| &record.reflection);
        notes.map(|note| note.text.clone()).collect()
    }

    /// For each episode, what the opponent has seen of it.
    fn text(&self) -> Vec<String> {
        self.meta.environments().iter().map(|it| it.opponent_text().join("\n")).collect()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NativeMatch>()
}
