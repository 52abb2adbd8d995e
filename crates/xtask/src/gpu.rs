//! `cargo xtask gpu`: the checks of a GPU against the CPU, and then its speed.

use anyhow::Result;

use crate::{
    test,
    tools::{self, Tools},
};

/// `devices` is one GPU as `--device` names it, or several, which also checks them against each other.
pub fn check(tools: &Tools, devices: &str) -> Result<()> {
    tools::run(test::ignored(tools, "gpu", features(devices)).env("MAGE_TEST_DEVICES", devices))
}

fn features(devices: &str) -> &'static str {
    if devices.contains("cuda") { "-F native-train/cuda" } else { "" }
}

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
