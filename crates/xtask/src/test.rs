//! `cargo xtask test`. Each stage uses the product's own profile and features, so that burn is
//! compiled once for each target.

use std::{process::Command, time::Instant};

use anyhow::{Context, Result};
use serde_json::json;

use crate::tools::{self, Tools, WASM};

type Stage = (&'static str, fn(&Tools) -> Result<()>);

const STAGES: [Stage; 5] =
    [("lint", lint), ("native", native), ("bridge", bridge), ("parity", parity), ("page", page)];
/// It needs a Vulkan, Metal or DirectX 12 adapter, so it runs only when it is named.
const GPU: Stage = ("gpu", gpu);
const NATIVE: &str = "--locked --release -p mage-core -p mage-games -p mage-model -p mage-learn -p mage-report -p native-train";
const WORKERS: [&str; 2] = ["-p mage-worker -F cpu", "-p mage-worker -F webgpu"];

/// The stages with these names, or all if there are none. The error is a name that is unknown.
pub fn stages<'a>(names: &[&'a str]) -> Result<Vec<Stage>, &'a str> {
    let find =
        |&name: &&'a str| STAGES.into_iter().chain([GPU]).find(|stage| stage.0 == name).ok_or(name);
    if names.is_empty() { Ok(STAGES.to_vec()) } else { names.iter().map(find).collect() }
}

pub fn run(stages: &[Stage]) -> Result<()> {
    let mut tools = Tools::for_page()?;
    if stages.iter().any(|(name, _)| matches!(*name, "parity" | "page")) {
        tools.add_browser()?;
    }
    for (name, stage) in stages {
        let started = Instant::now();
        stage(&tools).with_context(|| format!("stage {name}"))?;
        eprintln!("Stage {name} passed in {} s", started.elapsed().as_secs());
    }
    Ok(())
}

fn for_browser() -> String {
    format!("--locked --profile web --target {WASM}")
}

fn lint(tools: &Tools) -> Result<()> {
    tools.add_linters()?;
    tools::run(&mut tools.command("cargo fmt --all --check"))?;
    let python = tools.python("lints", "ruff==0.17.8 mypy==2.5.0")?;
    for line in [
        "ruff format --check --no-cache bench bridge",
        "ruff check --no-cache bench bridge",
        "mypy bench bridge",
    ] {
        tools::run(&mut python(&format!("-m {line}")))?;
    }
    let wasm = WORKERS
        .into_iter()
        .chain(["-p mage-playground"])
        .map(|which| format!("{} {which}", for_browser()));
    for which in [NATIVE.to_owned(), "--locked -p xtask".to_owned()].into_iter().chain(wasm) {
        tools::run(
            &mut tools.command(&format!("cargo clippy --all-targets {which} -- -D warnings")),
        )?;
    }
    Ok(())
}

fn native(tools: &Tools) -> Result<()> {
    tools::run(&mut tools.command(&format!("cargo test --no-fail-fast {NATIVE}")))
}

/// The tests of the `mage` command that are ignored because they need something installed.
fn ignored(tools: &Tools, module: &str) -> Command {
    tools.command(&format!("cargo test {NATIVE} --test cli -- --ignored {module}::"))
}

fn bridge(tools: &Tools) -> Result<()> {
    let python = tools.python("adapters", "open_spiel==2.0.2 textworld==1.8.0")?;
    tools::run(ignored(tools, "adapters").env("MAGE_TEST_PYTHON", python("").get_program()))
}

fn gpu(tools: &Tools) -> Result<()> {
    tools::run(&mut ignored(tools, "gpu"))
}

fn parity(tools: &Tools) -> Result<()> {
    let flags: Vec<&str> = include_str!("../../../tests/chromium-flags.txt").lines().collect();
    let capabilities =
        json!({ "goog:chromeOptions": { "binary": tools.browser(), "args": flags } });
    let settings = tools.cache.join("webdriver.json");
    std::fs::create_dir_all(&tools.cache)?;
    std::fs::write(&settings, capabilities.to_string()).context("webdriver.json")?;
    for worker in WORKERS {
        let mut command = tools.command(&format!(
            "cargo test {} {worker} --test parity -- --nocapture",
            for_browser()
        ));
        command.env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER", "wasm-bindgen-test-runner");
        // Without a GPU, Chromium compiles each shader for the CPU, which takes minutes in all.
        command
            .env("WASM_BINDGEN_TEST_WEBDRIVER_JSON", &settings)
            .env("WASM_BINDGEN_TEST_TIMEOUT", "900");
        tools::run(&mut command)?;
    }
    Ok(())
}

fn page(tools: &Tools) -> Result<()> {
    crate::dist(tools)?;
    // A test compares the page's figures with the command's.
    tools::run(&mut tools.command("cargo build --locked --release -p native-train"))?;
    tools::run(tools.command("npm test").current_dir(tools::root().join("tests/e2e")))
}
