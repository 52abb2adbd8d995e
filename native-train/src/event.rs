//! How long work reports to its caller, and how the caller stops it.

use std::{
    cell::{Cell, RefCell},
    ops::ControlFlow,
};

use anyhow::Result;
use mage_learn::train::Progress;

use crate::error::Stopped;

/// What long work tells its `on_event` callback. The callback runs on the calling thread.
///
/// The callback returns [`ControlFlow::Break`] to stop the work. Training then saves its checkpoint
/// and its models, and returns as usual. A download, an evaluation or a teacher's play fails with
/// [`Stopped`].
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A line for the user about what the work is doing.
    Info(&'a str),
    /// A line for the user about something that may spoil the result.
    Warning(&'a str),
    /// More of a file has arrived from Hugging Face.
    #[non_exhaustive]
    Download {
        /// The model's name and the file's, like `Qwen/Qwen3-4B/config.json`.
        file: &'a str,
        /// The bytes that are on disk.
        done: u64,
        /// The size of the file, if it is known. It equals `done` in a file's last event.
        total: Option<u64>,
    },
    /// An evaluation, or the teacher of a distillation, is about to play or has played a batch.
    #[non_exhaustive]
    Played {
        /// The meta-episodes that have been played.
        done: usize,
        /// The meta-episodes that are wanted in all.
        total: usize,
    },
    /// The model is ready, and training steps follow.
    #[non_exhaustive]
    TrainingStarted {
        /// The number of weights that are trained.
        parameters: usize,
        /// The steps that were taken before, which is above 0 in a resumed run.
        steps_done: usize,
        /// The steps of the whole run.
        steps: usize,
    },
    /// A training step was taken, and written to the run's `metrics.jsonl`.
    Step(&'a Progress),
    /// A periodic checkpoint was saved, after the step that was last reported.
    CheckpointSaved,
    /// The game failed during a training step, and the step was undone. Training ends with the game's
    /// error, unless the callback stops it here: Ctrl-C also ends a game's program, and is no error.
    GameFailed,
    /// No more steps will be taken, and the last checkpoint is saved. The models are written next.
    TrainingEnded,
}

/// An `on_event` callback that ignores every event, and never stops the work.
pub fn quiet(_: Event<'_>) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

type Callback<'a> = dyn FnMut(Event<'_>) -> ControlFlow<()> + 'a;

/// Passes events to a callback, and remembers whether the callback has ever asked to stop.
pub struct Monitor<'a> {
    callback: RefCell<Box<Callback<'a>>>,
    should_stop: Cell<bool>,
}

impl<'a> Monitor<'a> {
    pub fn new(callback: impl FnMut(Event<'_>) -> ControlFlow<()> + 'a) -> Self {
        Self { callback: RefCell::new(Box::new(callback)), should_stop: Cell::new(false) }
    }

    pub fn emit(&self, event: Event<'_>) {
        if (self.callback.borrow_mut())(event).is_break() {
            self.should_stop.set(true);
        }
    }

    pub fn should_stop(&self) -> bool {
        self.should_stop.get()
    }

    /// Fails with [`Stopped`] if the callback has asked to stop.
    pub fn check(&self) -> Result<()> {
        if self.should_stop() { Err(Stopped.into()) } else { Ok(()) }
    }
}
