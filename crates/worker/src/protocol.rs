//! The messages between the page and a worker. Both ends come from the same build, so this is not a
//! stable interface.

use std::ops::Range;

use mage_core::{
    Answer, Bounds, EpisodeRecord, MemoryMode, Question, Replay, SegmentedNote, StepInspection,
    credit::Reward,
    metrics::{Estimate, Evaluation},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;
use wasm_bindgen::JsValue;

/// A hash of the source. A page talks only to a worker with the same build id.
pub const BUILD: &str = env!("MAGE_BUILD");

/// In requests, the visitor's model is named by this prefix followed by the game that it is to
/// play.
pub const CUSTOM_PREFIX: &str = "own/";
/// Among the files of the visitor's model, those of an adapter have this prefix.
pub const ADAPTER_PREFIX: &str = "adapter/";
/// The visitor's model may instead be one tar file of this name, as the Train tab saves it.
pub const ARCHIVE: &str = "model.tar";

/// A request, or a reply to the request with the same id. A message that the worker sends unasked
/// has id 0.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message<T> {
    pub id: u32,
    pub body: T,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelFiles {
    pub manifest: ByteBuf,
    pub config: ByteBuf,
    pub tokenizer: ByteBuf,
    pub weights: ByteBuf,
}

/// The number of MAGE updates in a training run in the tab.
pub const UPDATES: usize = 200;

/// The settings of a training run in the tab that the visitor chooses.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TrainingOptions {
    pub reward: Reward,
    pub one_opponent: bool,
    pub mixed_groups: bool,
}

/// How far the warm start of a run has come. A run from a shipped base model has 0 steps of it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct WarmStartProgress {
    pub done: usize,
    pub steps: usize,
}

/// The metrics of the rollouts that one update learned from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct UpdateMetrics {
    /// The last episode's mean reward or, in a single-agent world, Pass@k.
    pub reward: f64,
    pub entropy: f64,
}

/// How a run's model scored on validation seeds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub score: Estimate,
    /// The score in the same trials with no memory.
    pub blanked: Estimate,
    /// The first note of the first trial that has one, and the opponent or task that it is about.
    pub sample: Option<(String, String)>,
    pub bounds: Option<Bounds>,
}

/// What the page asks of a worker. A `model` field is the name that the page gave in `Load`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Request {
    /// Puts a model on the device, and runs its self-check.
    Load {
        model: String,
        files: ModelFiles,
    },
    /// Checks that a model with this `config.json` could run in `memory_limit` bytes.
    CheckSize {
        config: ByteBuf,
        weights_bytes: Option<f64>,
        memory_limit: f64,
    },
    /// Loads the visitor's model from a map of file names to blobs, in place of any earlier one.
    Open(#[serde(with = "serde_wasm_bindgen::preserve")] js_sys::Map),
    Ask {
        model: String,
        question: Question,
    },
    Evaluate {
        model: String,
        game: String,
        evaluation: Evaluation,
        trials: Range<usize>,
    },
    Bounds {
        game: String,
        evaluation: Evaluation,
    },
    Probabilities {
        model: String,
        questions: Vec<Question>,
    },
    /// Like `Probabilities`, for what the agent expects of its opponent. The model answers at
    /// temperature 1, at which it was trained to be calibrated.
    Expectations {
        model: String,
        questions: Vec<Question>,
    },
    Examine {
        model: String,
        question: Question,
        answer: Answer,
    },
    /// Splits a note into phrases of the model's vocabulary.
    Read {
        model: String,
        game: String,
        note: String,
    },
    /// Counts the questions whose memory does not fit in the model's context.
    CountTruncated {
        model: String,
        questions: Vec<Question>,
    },
    /// Plays `count` more rollouts with the same setup, at temperature 1 as in training.
    Group {
        model: String,
        replay: Replay,
        count: usize,
    },
    /// Greedily decodes `length` tokens after each of `firsts`. The benchmark uses this.
    Decode {
        model: String,
        firsts: Vec<u32>,
        length: usize,
    },
    /// Begins a run, or resumes it if `checkpoint` is a blob and not undefined. Only the training
    /// worker answers this request and the four that follow.
    Train {
        game: String,
        options: TrainingOptions,
        /// The model that MAGE starts from. With `None`, a warm start makes one from random weights.
        base: Option<ModelFiles>,
        #[serde(with = "serde_wasm_bindgen::preserve")]
        checkpoint: JsValue,
    },
    /// Takes the next few steps of the warm start.
    WarmStart,
    /// Takes one MAGE update.
    Update,
    /// Scores the model on validation seeds.
    Test,
    /// Asks for the model in int8.
    Export,
    /// Like `Evaluate`, but at another temperature and with a forced plan.
    Control {
        model: String,
        game: String,
        evaluation: Evaluation,
        trials: Range<usize>,
        temperature: f64,
        plan: Option<String>,
    },
}

impl Request {
    /// Whether the worker has to know the game itself, and not only a prompt of it.
    pub fn needs_game(&self) -> bool {
        matches!(
            self,
            Self::Evaluate { .. }
                | Self::Control { .. }
                | Self::Bounds { .. }
                | Self::Read { .. }
                | Self::Group { .. }
        )
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Reply {
    /// Sent unasked, once the device is open.
    Ready {
        build: String,
    },
    Loaded,
    /// The visitor's model is loaded. `game` is `None` if it can play any game.
    Opened {
        game: Option<String>,
        is_chat: bool,
        /// The kind of memory that the model was trained with, if it says.
        memory: Option<MemoryMode>,
    },
    /// The text of a reflection so far. More replies follow.
    Writing(String),
    /// A message for the visitor. More replies follow.
    Notice(String),
    Answer(Answer),
    Played(Vec<Vec<EpisodeRecord>>),
    Bounds(Option<Bounds>),
    Probabilities(Vec<Vec<f64>>),
    Examined(StepInspection),
    Read(SegmentedNote),
    Counted(usize),
    Decoded(Vec<u32>),
    /// The run is open, and `done` MAGE updates have been taken.
    Training {
        done: usize,
        warm_start: WarmStartProgress,
    },
    /// Some steps of the warm start are done. `checkpoint` is a blob of the run as it now stands.
    WarmStarted {
        progress: WarmStartProgress,
        #[serde(with = "serde_wasm_bindgen::preserve")]
        checkpoint: JsValue,
    },
    /// One update is done. `checkpoint` is a blob of the run as it now stands.
    Updated {
        update: UpdateMetrics,
        #[serde(with = "serde_wasm_bindgen::preserve")]
        checkpoint: JsValue,
    },
    Tested(TestResult),
    /// The int8 model, as a map from file names to blobs and as one blob that is a tar file.
    Exported {
        #[serde(with = "serde_wasm_bindgen::preserve")]
        files: js_sys::Map,
        #[serde(with = "serde_wasm_bindgen::preserve")]
        archive: JsValue,
    },
    /// The request failed. If this is sent unasked, the worker is dead.
    Failed(WorkerError),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum WorkerError {
    /// The device or the worker failed, so another worker may succeed.
    Device(String),
    /// A model's files are damaged, so another download may succeed.
    Files(String),
    /// The request is invalid, so repeating it would not help.
    Request(String),
}

impl WorkerError {
    /// The message, whatever the kind of error.
    pub fn into_cause(self) -> String {
        let (Self::Device(cause) | Self::Files(cause) | Self::Request(cause)) = self;
        cause
    }
}

/// Converts a message for `postMessage`.
pub fn to_js<T: Serialize>(message: &Message<T>) -> JsValue {
    // A seed has 64 bits, and a JavaScript number only 53.
    let serializer =
        serde_wasm_bindgen::Serializer::new().serialize_large_number_types_as_bigints(true);
    message.serialize(&serializer).expect("a message is plain data")
}

/// Reads a message that was made by [`to_js`].
pub fn from_js<T: DeserializeOwned>(value: JsValue) -> Result<Message<T>, WorkerError> {
    serde_wasm_bindgen::from_value(value)
        .map_err(|error| WorkerError::Device(format!("a message could not be read ({error})")))
}
