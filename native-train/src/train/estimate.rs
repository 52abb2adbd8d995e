//! Estimates the memory that a run on a pretrained model will need.

use anyhow::Result;
use mage_learn::train::{Footprint, Recipe};
use mage_model::Config;
use serde::Serialize;

use super::options::TrainOptions;
use crate::{
    event::{Event, Monitor},
    memory::{Requirement, gigabytes},
};

/// The memory that a run will need. It serializes as the object that `mage train --estimate` prints,
/// which also has the parts of the total.
#[derive(Serialize)]
pub struct MemoryEstimate {
    /// The number of weights in the model.
    pub parameters: usize,
    /// The number of weights that are trained, which is far lower with LoRA.
    pub trained_parameters: usize,
    /// The bytes that each device needs. On the CPU they include `host`.
    pub total: u64,
    #[serde(flatten)]
    device: Footprint,
    /// The bytes of main memory for the weights as they were read, and for a file that is being read
    /// or written.
    pub host: u64,
    #[serde(skip)]
    on_cpu: bool,
}

impl MemoryEstimate {
    pub(super) fn new(config: &Config, recipe: &Recipe, options: &TrainOptions) -> Result<Self> {
        let (device, precision) = options.first_device(Some(config))?;
        let (parameters, on_cpu) = (config.parameters(), device.is_cpu());
        let trained_parameters =
            recipe.model.lora().map_or(parameters, |lora| lora.parameters(config));
        let device =
            Footprint::new(config, recipe, precision, on_cpu.then(rayon::current_num_threads));
        // A checkpoint has four floats for each trained weight, and is in memory twice.
        let host = 4 * parameters as u64 + 32 * trained_parameters as u64;
        let total = device.total() + if on_cpu { host } else { 0 };
        Ok(Self { parameters, trained_parameters, total, device, host, on_cpu })
    }

    /// Refuses a run that would not fit, and otherwise reports what the run will take.
    pub(super) fn check(&self, max_memory: Option<f64>, monitor: &Monitor) -> Result<()> {
        let Footprint { weights, optimizer, rollouts, passes, .. } = self.device;
        let [weights, optimizer, rollouts, micro_batches, host] =
            [weights, optimizer, rollouts, passes, self.host].map(gigabytes);
        let parts = format!(
            "weights {weights}, optimizer {optimizer}, rollouts {rollouts}, micro-batches \
             {micro_batches}; files {host}"
        );
        let advice = match self.trained_parameters == self.parameters {
            true => "Train an adapter with --set model.lora_rank=16, or choose a smaller model",
            false if self.on_cpu => {
                "Lower mage.pass_tokens or RAYON_NUM_THREADS, or choose a smaller model"
            }
            false => "Lower mage.pass_tokens, use --precision bf16, or choose a smaller model",
        };
        let work = &format!("this run ({parts})");
        Requirement { work, bytes: self.total, on_cpu: self.on_cpu, advice }.check(max_memory)?;
        let total = gigabytes(self.total);
        monitor.emit(Event::Info(&format!("Memory: about {total} on each device ({parts})")));
        Ok(())
    }
}
