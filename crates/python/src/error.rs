//! Turns the library's errors into Python's exceptions.

use pyo3::{
    PyErr, create_exception,
    exceptions::{PyRuntimeError, PyValueError},
};

create_exception!(mage_rl, InputError, PyValueError, "A mistake in the arguments or in a file.");

/// Bad input becomes an `InputError`, and any other failure a `RuntimeError`.
pub fn to_python(error: impl Into<native_train::Error>) -> PyErr {
    let error = error.into();
    let message = format!("{error:#}");
    match native_train::is_bad_input(&error) {
        true => InputError::new_err(message),
        false => PyRuntimeError::new_err(message),
    }
}
