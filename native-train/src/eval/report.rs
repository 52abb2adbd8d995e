//! The result of an evaluation.

use mage_core::{
    MemoryMode, Protocol, Seats, Split,
    metrics::{Intervention, PlanTally, Report},
};
use serde_json::{Value, json};

use crate::{endpoint::EndpointCounts, layout::WeightType};

/// What [`evaluate`](crate::evaluate) measured, and the settings that it measured under.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EvalReport {
    /// The scores by episode, Pass@k, the floor and the ceiling, and the checks of the notes.
    pub scores: Report,
    /// How many moves the notes' plans covered, and how many of those followed the plan.
    pub plans: PlanTally,
    /// The game's name.
    pub game: &'static str,
    /// The opponent's name, or the path of the opponent or task file.
    pub opponent: String,
    /// The method's name, or `scripted NAME` for a script.
    pub method: String,
    /// What the agent remembered of earlier episodes.
    pub memory: MemoryMode,
    /// Whether each episode had new deals, or retried the first one.
    pub protocol: Protocol,
    /// The seats that the agent took.
    pub seat: Seats,
    /// The set of opponents or tasks that trials were drawn from.
    pub split: Split,
    /// The change that was made to the agent's memory.
    pub intervene: Option<Intervention>,
    /// The seed of the opponents, the deals and the sampling.
    pub seed: u64,
    /// The sampling temperature. A script has none.
    pub temperature: Option<f64>,
    /// The plan that was put in each note, whether the caller gave it or the control chose it.
    pub plan: Option<String>,
    /// How the weights were stored, if the model ran on this machine.
    pub weights: Option<WeightType>,
    /// The requests and the failures, if the player was an endpoint.
    pub endpoint: Option<EndpointCounts>,
    /// The number of prompts from which the oldest memory entries were left out.
    pub truncated_prompts: usize,
}

impl EvalReport {
    /// The object that `mage eval --json` prints.
    pub fn to_json(&self) -> Value {
        let mut object = json!(self.scores);
        let settings = [
            ("game", json!(self.game)),
            ("opponent", json!(self.opponent)),
            ("method", json!(self.method)),
            ("memory", json!(self.memory)),
            ("protocol", json!(self.protocol)),
            ("seat", json!(self.seat)),
            ("split", json!(self.split)),
            ("intervene", json!(self.intervene)),
            ("seed", json!(self.seed)),
            ("temperature", json!(self.temperature)),
            ("plan", json!(self.plan)),
            ("weights", json!(self.weights)),
            ("forgetful_prompts", json!(self.truncated_prompts)),
        ];
        for (key, value) in settings {
            object[key] = value;
        }
        if let Some(counts) = &self.endpoint {
            object["endpoint"] = json!(counts);
        }
        object["reflections"]["plan_kept"] = self.plans.kept().into();
        object["reflections"]["plan_coverage"] = self.plans.coverage().into();
        object
    }
}
