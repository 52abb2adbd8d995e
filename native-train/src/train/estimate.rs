//! Estimates the memory that a run will need.

use anyhow::Result;
use mage_learn::train::{Footprint, Recipe};
use mage_model::Config;
use serde::Serialize;

use super::options::TrainOptions;
use crate::{
    DeviceName,
    event::{Event, Monitor},
    memory::{Limit, Requirement, gigabytes},
};

/// The memory of the program itself, with a pretrained model's tokenizer.
const PROGRAM_BYTES: u64 = 100_000_000;

/// The memory that a run will need. It serializes as the object that `mage train --estimate` prints,
/// which also has the parts of the total.
#[derive(Serialize)]
pub struct MemoryEstimate {
    /// The number of weights in the model.
    pub parameters: usize,
    /// The number of weights that are trained, which is far lower with LoRA.
    pub trained_parameters: usize,
    /// The bytes that each device needs at the peak. On the CPU they include the files.
    pub total: u64,
    #[serde(flatten)]
    device: Footprint,
    /// The bytes of main memory for the weights as they were read, and for a file that is being read
    /// or written.
    pub host: u64,
    #[serde(skip)]
    name: DeviceName,
    /// Whether the run makes a new pocket model.
    #[serde(skip)]
    is_new_model: bool,
    #[serde(skip)]
    is_large: bool,
}

impl MemoryEstimate {
    /// `initial` is the config of the run's initial model, if it has one.
    pub(super) fn new(
        initial: Option<&Config>,
        recipe: &Recipe,
        options: &TrainOptions,
        limit: Limit,
    ) -> Result<Self> {
        let (name, precision) = options.first_device(initial)?;
        // Another engine computes the gradients, so no thread here holds a copy of them.
        let threads = if options.engine.is_some() { 1 } else { rayon::current_num_threads() };
        let (on_cpu, threads) = (name.is_cpu(), name.is_cpu().then_some(threads));
        let device = match initial {
            Some(config) => Footprint::within(config, recipe, precision, threads, limit.bytes),
            None => Footprint::of_pocket_model(recipe, precision, threads),
        };
        let config = &initial.cloned().unwrap_or_else(|| recipe.model.expected_config());
        let (parameters, is_new_model, is_large) =
            (config.parameters(), initial.is_none(), config.is_large());
        let trained_parameters =
            recipe.model.lora().map_or(parameters, |lora| lora.parameters(config));
        // A model's file is in memory twice while it is read, and is taken to have 16 bits for each
        // weight. A checkpoint has four floats for each trained weight, and is in memory twice too.
        let (file, checkpoints) = (2 * parameters as u64, 32 * trained_parameters as u64);
        let host = 2 * file + checkpoints;
        // Rollouts, micro-batches and files take turns.
        let in_turns = device.rollouts.max(device.passes);
        let in_turns =
            if on_cpu { PROGRAM_BYTES + in_turns.max(file).max(checkpoints) } else { in_turns };
        let total = match is_new_model {
            true => device.total() + if on_cpu { host } else { 0 },
            false => device.weights + device.optimizer + in_turns,
        };
        Ok(Self {
            parameters,
            trained_parameters,
            total,
            device,
            host,
            name,
            is_new_model,
            is_large,
        })
    }

    /// Refuses a run that would not fit, and otherwise reports what a large model will take.
    pub(super) fn check(&self, limit: Limit, monitor: &Monitor) -> Result<()> {
        let Footprint { weights, optimizer, rollouts, passes, .. } = self.device;
        let [weights, optimizer, rollouts, micro_batches, host] =
            [weights, optimizer, rollouts, passes, self.host].map(gigabytes);
        let parts = format!(
            "weights {weights}, optimizer {optimizer}, rollouts {rollouts}, micro-batches \
             {micro_batches}; files {host}"
        );
        let advice = match self.trained_parameters == self.parameters {
            _ if self.is_new_model => {
                "Lower model.layers, model.width, model.hidden or RAYON_NUM_THREADS"
            }
            true => "Train an adapter with --set model.lora_rank=16, or choose a smaller model",
            false if self.name.is_cpu() => {
                "Lower mage.pass_tokens or RAYON_NUM_THREADS, or choose a smaller model"
            }
            false => "Lower mage.pass_tokens, use --precision bf16, or choose a smaller model",
        };
        let work = &format!("this run ({parts})");
        Requirement { work, bytes: self.total, advice }.check(limit)?;
        if self.is_large {
            let total = gigabytes(self.total);
            monitor.emit(Event::Info(&format!("Memory: about {total} on each device ({parts})")));
        }
        Ok(())
    }
}
