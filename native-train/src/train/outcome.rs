//! What a training run leaves behind: its saved models, or its adapter.

use std::path::{Path, PathBuf};

use anyhow::Result;
use burn::tensor::Device;
use futures::executor::block_on;
use mage_learn::train::{Stage, Trainer};

use crate::{
    layout::{ADAPTER, Role, WeightType, model_folder},
    models::{write_adapter, write_model},
};

/// Where a run stands when [`train`](crate::train()) or [`distill`](crate::distill) returns.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TrainOutcome {
    /// The steps that the run has taken, including those before it was resumed.
    pub steps_done: usize,
    /// Whether the run has taken all its steps. If not, the same call resumes it.
    pub is_finished: bool,
    /// The step with the best validation score, and that score, if the recipe validates. The saved
    /// agent has the weights of that step.
    pub best: Option<(usize, f64)>,
    /// Whether the run trained a LoRA adapter, and not whole models.
    pub is_adapter: bool,
    /// The folders that were written: `adapter`, or else `float` and `int8`, which each hold the
    /// models `base` and `mage`.
    pub folders: Vec<PathBuf>,
}

/// Writes the trainer's adapter, or its models, into the run's folder.
pub fn write_results(trainer: &Trainer, run: &Path) -> Result<TrainOutcome> {
    let adapter = block_on(trainer.adapter())?;
    let folders = match &adapter {
        Some(adapter) => {
            write_adapter(&run.join(ADAPTER), adapter)?;
            vec![run.join(ADAPTER)]
        }
        None => {
            write_models(trainer, run)?;
            [WeightType::Float, WeightType::Int8].map(|weights| run.join(weights.name())).into()
        }
    };
    Ok(TrainOutcome {
        steps_done: trainer.steps_done(),
        is_finished: trainer.stage().is_none(),
        best: trainer.best(),
        is_adapter: adapter.is_some(),
        folders,
    })
}

fn write_models(trainer: &Trainer, run: &Path) -> Result<()> {
    let cpu = Device::flex();
    for (stage, role) in [(Stage::WarmStart, Role::Base), (Stage::Mage, Role::Mage)] {
        let model = block_on(trainer.saved_model(stage, &cpu))?;
        write_model(&model_folder(run, WeightType::Int8, role), &block_on(model.quantized(&cpu))?)?;
        // The float agent is written last, so it shows whether all four models are up to date.
        write_model(&model_folder(run, WeightType::Float, role), &model)?;
    }
    Ok(())
}
