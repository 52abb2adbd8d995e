//! The player of an evaluation, once it is loaded.

use std::ops::Range;

use anyhow::Result;
use mage_core::{
    Game, GenericTeacher, MemoryMode, MetaEpisode, Method, Rules, Tutor, Uniform,
    metrics::Intervention, note::Plan,
};
use mage_learn::{Evaluator, PromptFormat, writes_generic_notes};
use mage_model::Model;

use super::{
    equilibrium::Equilibrium,
    options::{EvalOptions, Player, Script},
};
use crate::{
    agent::{Agent, POCKET_BATCH},
    endpoint::EndpointCounts,
    error::bad_input,
    event::Monitor,
    games,
    layout::{Role, WeightType},
};

pub enum LoadedPlayer {
    Agent(Agent, Method),
    Script(Script),
}

impl LoadedPlayer {
    /// Loads the player that the options name, and gives the memory mode that it plays with.
    pub fn load(
        game: &dyn Game,
        options: &EvalOptions,
        monitor: &Monitor,
    ) -> Result<(Self, MemoryMode)> {
        let is_trained = !options.control && options.method.is_none_or(Method::is_trained);
        let role = if is_trained { Role::Mage } else { Role::Base };
        let agent = match &options.player {
            Player::Script(script) => return Self::scripted(game, *script, options),
            Player::Model(model) => Agent::local(game, role, model, monitor)?,
            Player::Endpoint(endpoint) => Agent::remote(game, endpoint)?,
        };
        let settings = agent.settings();
        let own_method = settings.method.unwrap_or(Method::Reflexion);
        let method = options.method.unwrap_or(own_method);
        if method.is_trained() && matches!(agent, Agent::Remote(_)) {
            return Err(bad_input(
                "an endpoint's model was not trained here, so its --method must be react, reflexion \
                 or a-mem",
            ));
        }
        if method.is_trained() && method != own_method {
            return Err(bad_input(format!(
                "--method {method} needs a model that was trained with it: run `mage train {} --set \
                 method={method} --out DIR`, and pass --model DIR",
                game.name()
            )));
        }
        let prescribed = options.method.and_then(Method::memory);
        let memory = options.memory.or(prescribed).or(settings.memory);
        Ok((Self::Agent(agent, method), memory.unwrap_or(MemoryMode::Reflection)))
    }

    fn scripted(
        game: &dyn Game,
        script: Script,
        options: &EvalOptions,
    ) -> Result<(Self, MemoryMode)> {
        if options.intervene == Some(Intervention::Swap)
            || options.memory == Some(MemoryMode::Archive)
        {
            return Err(bad_input(
                "--scripted cannot go with --intervene swap or --memory archive",
            ));
        }
        if script == Script::Equilibrium {
            Equilibrium::check(game)?;
        }
        let own = match script {
            Script::Random | Script::Equilibrium => MemoryMode::None,
            _ => MemoryMode::Reflection,
        };
        Ok((Self::Script(script), options.memory.unwrap_or(own)))
    }

    fn agent(&self) -> Option<&Agent> {
        match self {
            Self::Agent(agent, _) => Some(agent),
            Self::Script(_) => None,
        }
    }

    /// The model, if the player is one that runs here.
    pub fn model(&self) -> Option<&Model> {
        self.agent()?.model()
    }

    /// The method's name, or `scripted NAME` for a script.
    pub fn method(&self) -> String {
        match self {
            Self::Agent(_, method) => method.to_string(),
            Self::Script(script) => format!("scripted {script}"),
        }
    }

    pub fn temperature(&self) -> Option<f64> {
        self.agent().map(|agent| agent.settings().temperature)
    }

    /// How the weights were stored, if the model runs here.
    pub fn weights(&self) -> Option<WeightType> {
        match self.agent()? {
            Agent::Local(_, weights) => Some(*weights),
            Agent::Remote(_) => None,
        }
    }

    pub fn endpoint_counts(&self) -> Option<EndpointCounts> {
        self.agent()?.endpoint_counts()
    }

    /// Whether the player is a tutor, or a model that a tutor taught.
    pub fn is_tutored(&self) -> bool {
        matches!(self, Self::Script(Script::Tutor))
            || self.model().is_some_and(|model| games::is_tutored(&model.tokenizer))
    }

    /// The number of trials to pass to each call of [`play`](Self::play).
    pub fn batch_size(&self) -> usize {
        self.agent().map_or(POCKET_BATCH, Agent::batch_size)
    }

    pub fn play(&self, evaluator: &Evaluator, trials: Range<usize>) -> Result<Vec<MetaEpisode>> {
        Ok(match self {
            Self::Agent(agent, _) => agent.play(evaluator, trials)?,
            Self::Script(Script::Random) => evaluator.play_scripted(Uniform, trials)?,
            Self::Script(Script::Generic) => {
                evaluator.play_scripted(GenericTeacher::new, trials)?
            }
            Self::Script(Script::Demonstrator) => {
                evaluator.play_scripted(GenericTeacher::with_demonstrator, trials)?
            }
            Self::Script(Script::Tutor) => evaluator.play_scripted(Tutor, trials)?,
            Self::Script(Script::Equilibrium) => evaluator.play_scripted(Equilibrium, trials)?,
        })
    }

    /// Puts each line of a forced plan on a line of its own, and refuses a plan that this player could
    /// not read.
    pub fn forced_plan(&self, text: &str, rules: Rules) -> Result<String> {
        let lines = text.lines().flat_map(|line| line.split(" | ")).map(str::trim);
        let plan = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        let has_notes =
            matches!(rules.memory, MemoryMode::Reflection | MemoryMode::Both) && rules.episodes > 1;
        let pocket_model =
            self.model().filter(|model| !PromptFormat::of(&model.tokenizer).is_chat());
        let Some(model) = pocket_model.filter(|_| has_notes) else {
            return Err(bad_input(
                "--plan needs a pocket model, --memory reflection or both, and --episodes of 2 or more",
            ));
        };
        match (writes_generic_notes(&model.tokenizer), Plan::parse(&plan)) {
            (true, None) => Err(bad_input(
                "--plan must be any number of rules, like \"When they take 5: I take 1.\", and then \
                 one of \"I will decide as I go.\", \"I will try something new.\" and \"I will do the \
                 same again.\"",
            )),
            (false, Some(_)) => Err(bad_input(
                "a tutor taught this model, so --plan must be a sentence like the last one of its own \
                 notes",
            )),
            _ => Ok(plan),
        }
    }
}
