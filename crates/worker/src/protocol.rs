//! The messages between the page and a worker. Both ends are of one build, so they are no interface
//! for anything else.

use std::ops::Range;

use mage_core::{
    Answer, Bounds, EpisodeRecord, Examination, Question, Reading, Replay,
    credit::Reward,
    metrics::{Estimate, Evaluation},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;
use wasm_bindgen::JsValue;

/// A page talks only to a worker of its own build.
pub const BUILD: &str = env!("MAGE_BUILD");

/// The visitor's model is called this, and then the name of the game that it is to play.
pub const CUSTOM_PREFIX: &str = "own/";

/// A request, or a reply to the request with the same id. Id 0 is the worker speaking unasked.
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

/// The length of a training run in the tab.
pub const UPDATES: usize = 200;

/// What the visitor chooses of such a run.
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

/// The games that one update learned from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct UpdateMetrics {
    /// The last episode's mean; in a world, Pass@k.
    pub reward: f64,
    pub entropy: f64,
}

/// `model` is any name that the page gave when it loaded one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Request {
    /// Puts a model on the device, and runs its self-check.
    Load {
        model: String,
        files: ModelFiles,
    },
    /// Says whether a model with this `config.json` could be run in `memory_limit` bytes.
    CheckSize {
        config: ByteBuf,
        weights_bytes: Option<f64>,
        memory_limit: f64,
    },
    /// Puts the visitor's model on the device, in place of any before it: a map from names to blobs.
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
    Examine {
        model: String,
        question: Question,
        answer: Answer,
    },
    /// Takes a note apart into the model's phrases.
    Read {
        model: String,
        game: String,
        note: String,
    },
    /// Plays the other seven of a group.
    Group {
        model: String,
        replay: Replay,
    },
    /// The benchmark's work: the likeliest continuation of each of these tokens.
    Decode {
        model: String,
        firsts: Vec<u32>,
        length: usize,
    },
    /// Begins a run, or goes on from its `checkpoint`: a blob, or undefined. This, `Update`, `Test` and
    /// `Export` are for the training worker alone.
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
    /// As `Evaluate`, at another temperature and with the text of a plan that is forced.
    Control {
        model: String,
        game: String,
        evaluation: Evaluation,
        trials: Range<usize>,
        temperature: f64,
        plan: Option<String>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Reply {
    /// Unasked, once the device is open.
    Ready {
        build: String,
    },
    Loaded,
    /// `game` is none for a model that can play any.
    Opened {
        game: Option<String>,
        is_chat: bool,
    },
    /// A reflection so far. More replies follow.
    Writing(String),
    /// For the visitor. More replies follow.
    Notice(String),
    Answer(Answer),
    Played(Vec<Vec<EpisodeRecord>>),
    Bounds(Option<Bounds>),
    Probabilities(Vec<Vec<f64>>),
    Examined(Examination),
    Read(Reading),
    Decoded(Vec<u32>),
    /// The updates that the run has had.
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
    /// With the run as it now stands, as a blob.
    Updated {
        update: UpdateMetrics,
        #[serde(with = "serde_wasm_bindgen::preserve")]
        checkpoint: JsValue,
    },
    Tested(Estimate),
    /// The int8 model: a map from names to blobs, and a blob that is a tar file of them.
    Exported {
        #[serde(with = "serde_wasm_bindgen::preserve")]
        files: js_sys::Map,
        #[serde(with = "serde_wasm_bindgen::preserve")]
        archive: JsValue,
    },
    /// Unasked, it means that the worker is dead.
    Failed(WorkerError),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum WorkerError {
    /// The device or the worker. Another may do better.
    Device(String),
    /// A model's files. Another download may do better.
    Files(String),
    /// The request itself.
    Request(String),
}

impl WorkerError {
    /// The message, whatever the kind of error.
    pub fn into_cause(self) -> String {
        let (Self::Device(cause) | Self::Files(cause) | Self::Request(cause)) = self;
        cause
    }
}

pub fn to_js<T: Serialize>(message: &Message<T>) -> JsValue {
    // A seed has 64 bits, and a JavaScript number only 53.
    let serializer =
        serde_wasm_bindgen::Serializer::new().serialize_large_number_types_as_bigints(true);
    message.serialize(&serializer).expect("a message is plain data")
}

pub fn from_js<T: DeserializeOwned>(value: JsValue) -> Result<Message<T>, WorkerError> {
    serde_wasm_bindgen::from_value(value)
        .map_err(|error| WorkerError::Device(format!("a message could not be read ({error})")))
}
