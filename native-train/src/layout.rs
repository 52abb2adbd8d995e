//! The names of the files and folders in the folder of a training run.

use std::path::{Path, PathBuf};

use mage_core::choice;

/// The run's recipe, with every default written out.
pub const RECIPE: &str = "config.toml";
/// A line of JSON for each training step.
pub const METRICS: &str = "metrics.jsonl";
/// Samples of the meta-episodes that the agent played in training.
pub const ROLLOUTS: &str = "rollouts.jsonl";
/// The chart of the rewards in training.
pub const CURVE: &str = "curve.svg";
/// The chart of the rewards in validation.
pub const VALIDATION_CURVE: &str = "validation.svg";
/// The state from which the run resumes.
pub const CHECKPOINT: &str = "checkpoint.safetensors";
/// The folder that a LoRA run writes in place of whole models.
pub const ADAPTER: &str = "adapter";
/// Which teacher a distillation run has.
pub const TEACHER: &str = "teacher.json";
/// The meta-episodes that the teacher of a distillation run has played.
pub const TEACHER_TRANSCRIPTS: &str = "teacher.jsonl";

choice! {
    /// Which of the two models of a run, or of a game's shipped ones, is meant.
    #[non_exhaustive]
    pub enum Role as "model" {
        /// The base model, which the warm start leaves and reinforcement learning starts from.
        Base = "base",
        /// The agent, which reinforcement learning leaves.
        Mage = "mage",
    }
}

choice! {
    /// How a saved model stores its weights. A run writes each of its models in both ways.
    #[non_exhaustive]
    pub enum WeightType as "weights" {
        /// Quantized to 8-bit integers.
        Int8 = "int8",
        /// Floating-point numbers.
        Float = "float",
    }
}

/// The folder of one of a run's saved models, like `RUN/int8/mage`.
pub fn model_folder(run: &Path, weights: WeightType, role: Role) -> PathBuf {
    run.join(weights.name()).join(role.name())
}
