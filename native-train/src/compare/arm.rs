//! Reads the name of an arm, like `blank` or `runs/other:swap`, as the options of an evaluation.

use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use mage_core::{Method, metrics::Intervention};

use crate::{
    error::bad_input,
    eval::{EvalOptions, Player, Script},
    files,
    models::ModelOptions,
};

const AGENT: &str = "agent";
const SHIPPED: &str = "shipped";
const CONTROL: &str = "control";

#[derive(PartialEq)]
enum Who {
    Agent,
    Script(Script),
    /// The model at this path, or else the shipped one.
    Model(Option<PathBuf>),
}

impl Who {
    /// A word comes before a folder of the same name, which can be written `./NAME`.
    fn parse(text: &str) -> Option<Self> {
        Some(match text.parse() {
            Ok(script) => Self::Script(script),
            _ if text.eq_ignore_ascii_case(AGENT) => Self::Agent,
            _ if text.eq_ignore_ascii_case(SHIPPED) => Self::Model(None),
            _ if files::is_path(text) || Path::new(text).is_dir() => Self::Model(Some(text.into())),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Condition {
    Intervention(Intervention),
    Control,
    /// A method that plays the base model.
    Baseline(Method),
}

impl Condition {
    fn all() -> impl Iterator<Item = (&'static str, Self)> {
        let interventions = Intervention::ALL.iter().map(|&it| (it.name(), Self::Intervention(it)));
        let baselines = Method::ALL.iter().filter(|method| !method.is_trained());
        let baselines = baselines.map(|&it| (it.name(), Self::Baseline(it)));
        interventions.chain([(CONTROL, Self::Control)]).chain(baselines)
    }

    fn parse(text: &str) -> Option<Self> {
        Self::all().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, it)| it)
    }
}

pub struct Arm {
    /// The name as the user wrote it.
    pub name: String,
    who: Who,
    condition: Option<Condition>,
}

impl Arm {
    /// The arms of a comparison that names none.
    pub const DEFAULTS: [&str; 4] = [AGENT, CONTROL, "blank", "swap"];

    /// Reads the names, and refuses two that mean the same arm.
    pub fn parse_all(names: &[impl AsRef<str>]) -> Result<Vec<Self>> {
        let mut arms = Vec::<Self>::new();
        for name in names.iter().map(|name| name.as_ref().trim()) {
            let arm = Self::parse(name).ok_or_else(|| unknown(name))?;
            if arms.iter().any(|other| other.who == arm.who && other.condition == arm.condition) {
                return Err(bad_input(format!("--arms names {name} twice")));
            }
            arms.push(arm);
        }
        Ok(arms)
    }

    fn parse(name: &str) -> Option<Self> {
        let suffixed = name.rsplit_once(':').map(|(who, suffix)| (who, Condition::parse(suffix)));
        let (who, condition) = match (Condition::parse(name), suffixed) {
            (Some(condition), _) => (Who::Agent, Some(condition)),
            (_, Some((who, Some(condition)))) => (Who::parse(who)?, Some(condition)),
            // A colon may be part of a path, but after a folder's name it begins a misspelt condition.
            (_, Some((who, None))) if Path::new(who).is_dir() && !Path::new(name).exists() => {
                return None;
            }
            _ => (Who::parse(name)?, None),
        };
        Some(Self { name: name.to_owned(), who, condition })
    }

    /// Whether the arm needs the evaluation's player.
    pub fn uses_agent(&self) -> bool {
        self.who == Who::Agent
    }

    /// The evaluation that scores this arm, given the agent's.
    pub fn options(&self, agent: &EvalOptions) -> Result<EvalOptions> {
        let mut options = agent.clone();
        if self.who != Who::Agent {
            (options.method, options.plan) = (None, None);
        }
        options.player = match (&self.who, options.player) {
            (Who::Agent, player) => player,
            (Who::Script(script), _) => Player::Script(*script),
            (Who::Model(path), Player::Model(model)) => {
                Player::Model(ModelOptions { path: path.clone(), ..model })
            }
            (Who::Model(path), _) => {
                Player::Model(ModelOptions { path: path.clone(), ..ModelOptions::default() })
            }
        };
        match (self.condition, &mut options.player) {
            (None, _) => {}
            (Some(Condition::Intervention(Intervention::Blank)), _) => {
                (options.intervene, options.plan) = (Some(Intervention::Blank), None);
            }
            (Some(_), Player::Script(_)) => {
                return Err(bad_input("it needs a model, not a script"));
            }
            (Some(Condition::Intervention(_)), _) if options.plan.is_some() => {
                return Err(bad_input("it cannot go with --plan"));
            }
            (Some(Condition::Intervention(how)), _) => options.intervene = Some(how),
            (Some(Condition::Control), Player::Model(model)) => {
                (model.temperature, options.method, options.plan) = (None, None, None);
                options.control = true;
            }
            (Some(Condition::Control), _) => {
                return Err(bad_input("it needs a model that runs here, not an --endpoint"));
            }
            (Some(Condition::Baseline(method)), _) => {
                (options.method, options.memory, options.plan) = (Some(method), None, None);
            }
        }
        Ok(options)
    }
}

fn unknown(name: &str) -> Error {
    let conditions = Condition::all().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
    let scripts = Script::ALL.iter().map(|script| script.name()).collect::<Vec<_>>().join(", ");
    bad_input(format!(
        "unknown arm {name:?}; choose a player ({AGENT}, {SHIPPED}, {scripts}, or a model's folder), \
         a condition of the agent ({conditions}), or PLAYER:CONDITION"
    ))
}
