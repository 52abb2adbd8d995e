//! `cargo xtask gpu`: checks that a GPU computes what the CPU does, and then times both.

use anyhow::Result;

use crate::{
    native,
    tools::{self, Tools},
};

/// Runs the GPU tests. `devices` is a value of `--device`; several GPUs are also compared with each other.
pub fn check(tools: &Tools, devices: &str) -> Result<()> {
    tools::run(
        native::ignored_tests(tools, "gpu", features(devices)).env("MAGE_TEST_DEVICES", devices),
    )
}

fn features(devices: &str) -> &'static str {
    if devices.contains("cuda") { "-F native-train/cuda" } else { "" }
}

/// Runs the GPU tests, and then `mage bench` on the CPU and on the first of `devices`.
pub fn run(devices: &str) -> Result<()> {
    let tools = Tools::installed()?;
    check(&tools, devices)?;
    let mage = format!("cargo run --quiet --release -p native-train {} --", features(devices));
    for device in ["cpu", devices.split(',').next().unwrap_or(devices)] {
        println!("{device}:");
        tools::run(
            &mut tools
                .command(&format!("{mage} bench models/kuhn/base --repeats 5 --device {device}")),
        )?;
    }
    Ok(())
}
