//! The options of an evaluation, and the checks on them that need no model.

use std::path::PathBuf;

use anyhow::Result;
use mage_core::{
    Game, MemoryMode, Method, Opponent, Protocol, Rules, Seats, Split, choice,
    metrics::{Evaluation, Intervention},
};
use mage_learn::Evaluator;

use crate::{endpoint::EndpointOptions, error::bad_input, files, models::ModelOptions};

choice! {
    /// A scripted player, which needs no model.
    #[non_exhaustive]
    pub enum Script as "script" {
        /// Plays uniformly at random.
        Random = "random",
        /// The default teacher of a warm start, which knows no strategy.
        Generic = "generic",
        /// The generic teacher, with its moves made by the game's demonstrator.
        Demonstrator = "demonstrator",
        /// The game's own tutor.
        Tutor = "tutor",
        /// Plays the game's equilibrium, if the game knows one.
        Equilibrium = "equilibrium",
    }
}

/// Who takes the agent's seat. The default is the game's shipped model.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Player {
    /// A model that runs on this machine.
    Model(ModelOptions),
    /// A model behind an OpenAI-compatible server.
    Endpoint(EndpointOptions),
    /// A script.
    Script(Script),
}

impl Default for Player {
    fn default() -> Self {
        Self::Model(ModelOptions::default())
    }
}

/// The options of [`evaluate`](crate::evaluate). The defaults are those of `mage eval`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EvalOptions {
    /// Who is scored.
    pub player: Player,
    /// An opponent's name, or the path of an opponent file. The default is the game's first opponent,
    /// or its unseen one in the `ood` split.
    pub opponent: Option<String>,
    /// A file of tasks for a single-agent world, in place of an `opponent`.
    pub task: Option<PathBuf>,
    /// The set of opponents or tasks that trials are drawn from.
    pub split: Split,
    /// The seats that the agent takes.
    pub seat: Seats,
    /// Whether each episode has new deals, or retries the first one. The default is the game's.
    pub protocol: Option<Protocol>,
    /// Episodes in each meta-episode, from 1 to 100.
    pub episodes: usize,
    /// Hands in each episode, from 1 to 20, in a game that is played in hands.
    pub hands: usize,
    /// A change to the agent's memory, which shows how much of the score depends on the memory.
    pub intervene: Option<Intervention>,
    /// An untrained method plays the base model. A trained one must be the method that trained the
    /// model, which is the default.
    pub method: Option<Method>,
    /// What the agent remembers of earlier episodes. The default is the method's, or else the model's.
    pub memory: Option<MemoryMode>,
    /// A plan to put in each note, in place of a pocket model's own. Line breaks or `" | "` separate
    /// its lines.
    pub plan: Option<String>,
    /// Whether to score the strongest untrained control: the base model, with the temperature and the
    /// plan that do best on validation seeds.
    pub control: bool,
    /// The number of meta-episodes to play.
    pub trials: usize,
    /// Decides the opponents, the deals and the sampling.
    pub seed: u64,
    /// A file to write each meta-episode to, as a line of JSON.
    pub transcripts: Option<PathBuf>,
}

impl Default for EvalOptions {
    fn default() -> Self {
        let Rules { episodes, hands, .. } = Rules::default();
        Self {
            player: Player::default(),
            opponent: None,
            task: None,
            split: Split::Test,
            seat: Seats::Both,
            protocol: None,
            episodes,
            hands,
            intervene: None,
            method: None,
            memory: None,
            plan: None,
            control: false,
            trials: 1000,
            seed: 0,
            transcripts: None,
        }
    }
}

impl EvalOptions {
    /// Refuses options that contradict each other.
    fn check(&self) -> Result<()> {
        let is_scripted = matches!(self.player, Player::Script(_));
        let can_be_control = matches!(&self.player, Player::Model(model) if model.temperature.is_none())
            && self.intervene.is_none()
            && self.plan.is_none()
            && self.method.is_none();
        let conflicts = [
            (self.trials == 0, "--trials must be at least 1"),
            (self.task.is_some() && self.opponent.is_some(), "--task cannot go with --opponent"),
            (is_scripted && self.method.is_some(), "--scripted cannot go with --method"),
            (self.plan.is_some() && self.intervene.is_some(), "--plan cannot go with --intervene"),
            (
                self.control && !can_be_control,
                "--control cannot go with --scripted, --endpoint, --intervene, --plan, --method or \
                 --temperature",
            ),
        ];
        let conflict = conflicts.into_iter().find(|(holds, _)| *holds);
        conflict.map_or(Ok(()), |(_, message)| Err(bad_input(message)))
    }

    fn read_opponent(&self, game: &dyn Game) -> Result<Opponent> {
        match (&self.task, &self.opponent, self.split) {
            (Some(_), ..) if !game.is_solo() => Err(bad_input(format!(
                "--task is for a single-agent world; {} takes --opponent",
                game.name()
            ))),
            (Some(path), ..) => Ok(Opponent::File {
                name: path.display().to_string(),
                text: files::read_tasks(path)?,
            }),
            (_, Some(opponent), _) => files::opponent(opponent),
            (.., Split::Ood) => files::opponent(game.unseen_opponent()),
            _ => files::opponent(game.opponents()[0].name),
        }
    }
}

/// Checks all that can be checked without loading a model, and gives the evaluator's settings. Their
/// memory mode is only the default, since the model may prescribe another.
pub fn evaluation_settings(game: &'static dyn Game, options: &EvalOptions) -> Result<Evaluation> {
    options.check()?;
    let evaluation = Evaluation {
        opponent: options.read_opponent(game)?,
        rules: Rules {
            episodes: options.episodes,
            hands: options.hands,
            protocol: options.protocol.unwrap_or(game.default_protocol()),
            ..Rules::default()
        },
        seats: options.seat,
        split: options.split,
        intervention: options.intervene,
        seed: options.seed,
    };
    Evaluator::new(game, evaluation.clone())?;
    Ok(evaluation)
}
