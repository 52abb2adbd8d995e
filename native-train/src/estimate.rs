//! The memory that a run on a pretrained model will need.

use anyhow::Result;
use mage_learn::train::{Footprint, Recipe};
use mage_model::{Config, Precision};
use serde::Serialize;

use crate::{
    device::{DeviceName, Kind},
    memory::{Budget, gigabytes},
};

/// In bytes.
#[derive(Serialize)]
pub struct Estimate {
    parameters: usize,
    trained_parameters: usize,
    /// For each device. On the CPU it takes in `host`.
    total: u64,
    #[serde(flatten)]
    device: Footprint,
    /// The weights as they were read, and a file while it is read or written.
    host: u64,
    #[serde(skip)]
    on_cpu: bool,
}

impl Estimate {
    pub fn new(config: &Config, recipe: &Recipe, device: DeviceName, precision: Precision) -> Self {
        let (parameters, on_cpu) = (config.parameters(), device.kind == Kind::Cpu);
        let trained_parameters =
            recipe.model.lora().map_or(parameters, |lora| lora.parameters(config));
        let device =
            Footprint::new(config, recipe, precision, on_cpu.then(rayon::current_num_threads));
        // A checkpoint has four floats for each trained weight, and is in memory twice.
        let host = 4 * parameters as u64 + 32 * trained_parameters as u64;
        let total = device.total() + if on_cpu { host } else { 0 };
        Self { parameters, trained_parameters, total, device, host, on_cpu }
    }

    pub fn check(&self, budget: Budget) -> Result<()> {
        let Footprint { weights, optimizer, rollouts, passes, .. } = self.device;
        let [weights, optimizer, rollouts, passes, host] =
            [weights, optimizer, rollouts, passes, self.host].map(gigabytes);
        let parts = format!(
            "weights {weights}, optimizer {optimizer}, rollouts {rollouts}, passes {passes}; files {host}"
        );
        let advice = match self.trained_parameters == self.parameters {
            true => "Train an adapter with --set model.lora_rank=16, or choose a smaller model",
            false if self.on_cpu => {
                "Lower mage.pass_tokens or RAYON_NUM_THREADS, or choose a smaller model"
            }
            false => "Lower mage.pass_tokens, use --precision bf16, or choose a smaller model",
        };
        budget.check(&format!("this run ({parts})"), self.total, self.on_cpu, advice)?;
        eprintln!("Memory: about {} on each device ({parts})", gigabytes(self.total));
        Ok(())
    }
}
