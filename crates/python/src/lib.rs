//! `mage_rl._native`, the compiled half of the Python package. It is private: the modules in
//! `python/mage_rl` give it a typed, documented interface.

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `mage` command, and gives its exit status.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| native_train::internal::run_command(arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
