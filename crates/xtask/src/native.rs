//! The cargo commands that build and test the native packages. Every caller passes the same flags, so
//! that burn is compiled only once.

use std::{env::consts::EXE_SUFFIX, path::PathBuf, process::Command};

use anyhow::Result;

use crate::tools::{self, Tools};

/// Selects the libraries, the `mage` command, the Python extension and the programs of earlier releases.
pub const PACKAGES: &str = "--locked --release -p mage-core -p mage-games -p mage-kernels \
                            -p mage-model -p mage-learn -p mage-report -p native-train -p mage-rl \
                            -p mage-compat";
/// Leaves out wgpu, which takes half of the build time. The `lint` and `gpu` stages keep it.
pub const WITHOUT_GPU: &str = "--no-default-features";

/// Runs one module of the `mage` command's tests that are ignored because they need something installed.
pub fn ignored_tests(tools: &Tools, module: &str, features: &str) -> Command {
    tools.command(&format!("cargo test {PACKAGES} {features} --test cli -- --ignored {module}::"))
}

/// Builds the `mage` command, and returns its path.
pub fn mage(tools: &Tools) -> Result<PathBuf> {
    mage_with(tools, "")
}

/// Builds the `mage` command for the CPU alone, and returns its path.
pub fn mage_without_gpu(tools: &Tools) -> Result<PathBuf> {
    mage_with(tools, WITHOUT_GPU)
}

fn mage_with(tools: &Tools, features: &str) -> Result<PathBuf> {
    // Selecting `mage-rl` gives the libraries the features that they have in the tests and the wheel.
    let line =
        format!("cargo build --locked --release -p native-train -p mage-rl --bin mage {features}");
    tools::run(&mut tools.command(&line))?;
    Ok(tools.target_folder()?.join(format!("release/mage{EXE_SUFFIX}")))
}
