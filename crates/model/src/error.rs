//! The errors of loading and running a model.

/// Why a model could not be loaded or run.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// One of a model's files is missing, damaged or not supported.
    #[error("{file}: {cause}")]
    File { file: &'static str, cause: String },
    /// A prompt and its answer need more tokens than the model's context holds.
    #[error("the episode needs {needed} tokens, but the model's context holds {context}")]
    ContextFull { needed: usize, context: usize },
    /// The device reported a failure, or gave logits that are not finite.
    #[error("the device failed: {0}")]
    Device(String),
    /// The logits differ by this much from those of the model's [`Probe`](crate::Probe).
    #[error(
        "the model failed its self-check: logits are off by {0:.3}, so its files are damaged or \
         the device computes wrongly"
    )]
    SelfCheck(f32),
}

impl Error {
    pub(crate) fn file(file: &'static str, cause: impl ToString) -> Self {
        Self::File { file, cause: cause.to_string() }
    }
}

/// The result of loading or running a model.
pub type Result<T> = std::result::Result<T, Error>;
