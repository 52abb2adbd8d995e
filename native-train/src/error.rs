//! The kinds of error that a caller can tell apart.

use std::{fmt, path::Path};

use anyhow::Error;
use mage_core::{InputError, UnknownChoice};

/// Whether the error is a mistake in the options, the files or the game's program, and not a failure
/// of the machine or of training. `mage` exits with status 2 for these, and with 1 for the rest.
pub fn is_bad_input(error: &Error) -> bool {
    use mage_learn::Error::{Input, Model};
    use mage_model::Error::ContextFull;
    error.is::<InputError>()
        || error.is::<UnknownChoice>()
        || matches!(error.downcast_ref(), Some(Input(_) | Model(ContextFull { .. })))
}

/// Makes an error for which [`is_bad_input`] is true.
pub fn bad_input(message: impl Into<String>) -> Error {
    InputError(message.into()).into()
}

/// Makes the bad-input error "cannot VERB PATH: CAUSE".
pub fn cannot(verb: &str, path: &Path, cause: impl fmt::Display) -> Error {
    // A recipe holds its paths as text, with U+FFFD in place of any bytes that are not UTF-8. Such a
    // path leads nowhere, though the user's file is there.
    let is_mangled = |folder: &&Path| {
        let name = folder.file_name().and_then(|name| name.to_str());
        name.is_some_and(|name| name.contains(char::REPLACEMENT_CHARACTER)) && !folder.exists()
    };
    let cause = match path.ancestors().filter(is_mangled).last() {
        Some(folder) => format!("the name of {} is not UTF-8; rename it", folder.display()),
        None => cause.to_string(),
    };
    bad_input(format!("cannot {verb} {}: {cause}", path.display()))
}

/// The error of work that its callback stopped before it had a result. Test for it with
/// `error.is::<Stopped>()`.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Stopped;

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the caller stopped the work")
    }
}

impl std::error::Error for Stopped {}
