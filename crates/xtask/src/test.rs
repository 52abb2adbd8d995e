//! `cargo xtask test`. Each stage uses the product's own profile, so that burn is compiled once
//! for each target.

use std::{
    env::consts::EXE_SUFFIX,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Context, Result};
use serde_json::json;

use crate::tools::{self, Tools, WASM};

type Stage = (&'static str, fn(&Tools) -> Result<()>);

const STAGES: [Stage; 5] =
    [("lint", lint), ("native", native), ("bridge", bridge), ("parity", parity), ("page", page)];
/// These download gigabytes, or need an adapter, so they run only under `--full` or by name.
const FULL: [Stage; 3] = [("peers", peers), ("gpu", gpu), ("cuda", cuda)];
const PEERS: &str =
    "torch==2.16.0 safetensors numpy transformers==5.27.1 peft==0.22.0 gguf==0.19.0";
const NATIVE: &str = "--locked --release -p mage-core -p mage-games -p mage-kernels -p mage-model -p mage-learn -p mage-report -p native-train";
/// wgpu is half of the native build, and only the `gpu` stage runs it. The lints see it all the same.
const WITHOUT_GPU: &str = "--no-default-features";
/// Those that have a back end of burn.
const WORKERS: [&str; 2] = ["-p mage-worker -F train", "-p mage-worker -F webgpu"];

/// The stages with these names, or all if there are none. The error is a name that is unknown.
pub fn stages<'a>(names: &[&'a str]) -> Result<Vec<Stage>, &'a str> {
    let all = || STAGES.into_iter().chain(FULL);
    match names {
        [] => Ok(STAGES.to_vec()),
        ["--full"] => Ok(all().collect()),
        _ => names.iter().map(|&name| all().find(|stage| stage.0 == name).ok_or(name)).collect(),
    }
}

pub fn run(stages: &[Stage]) -> Result<()> {
    let mut tools = Tools::for_page()?;
    if stages.iter().any(|(name, _)| matches!(*name, "parity" | "page" | "peers")) {
        tools.add_browser()?;
    }
    for (name, stage) in stages {
        let started = Instant::now();
        stage(&tools).with_context(|| format!("stage {name}"))?;
        eprintln!("Stage {name} passed in {} s", started.elapsed().as_secs());
    }
    Ok(())
}

fn for_browser(profile: &str) -> String {
    format!("--locked --profile {profile} --target {WASM}")
}

fn lint(tools: &Tools) -> Result<()> {
    tools.add_linters()?;
    tools::run(&mut tools.command("cargo fmt --all --check"))?;
    tools::run(&mut tools.command("cargo fmt --check --manifest-path fuzz/Cargo.toml"))?;
    let python = tools.python("lints", "ruff==0.17.8 mypy==2.5.0")?;
    for line in [
        "ruff format --check --no-cache bench bridge tests",
        "ruff check --no-cache bench bridge tests",
        "mypy bench bridge",
    ] {
        tools::run(&mut python(&format!("-m {line}")))?;
    }
    let wasm = [("web", WORKERS), ("small", ["-p mage-worker -F engine", "-p mage-playground"])]
        .into_iter()
        .flat_map(|(profile, all)| all.map(|which| format!("{} {which}", for_browser(profile))));
    for which in [NATIVE.to_owned(), "--locked -p xtask".to_owned()].into_iter().chain(wasm) {
        tools::run(
            &mut tools.command(&format!("cargo clippy --all-targets {which} -- -D warnings")),
        )?;
    }
    // Nothing is linked, so a libFuzzer that is only named saves needing a C++ compiler.
    let fuzz = "cargo clippy --locked --manifest-path fuzz/Cargo.toml -- -D warnings";
    tools::run(tools.command(fuzz).env("CUSTOM_LIBFUZZER_PATH", "unused/libfuzzer.a"))?;
    let docs = format!("cargo doc --no-deps --lib {NATIVE}");
    tools::run(tools.command(&docs).env("RUSTDOCFLAGS", "-D warnings"))
}

fn native(tools: &Tools) -> Result<()> {
    tools::run(&mut tools.command(&format!("cargo test --no-fail-fast {NATIVE} {WITHOUT_GPU}")))
}

/// The tests of the `mage` command that are ignored because they need something installed.
pub fn ignored(tools: &Tools, module: &str, features: &str) -> Command {
    tools.command(&format!("cargo test {NATIVE} {features} --test cli -- --ignored {module}::"))
}

fn bridge(tools: &Tools) -> Result<()> {
    let python = tools.python("adapters", "open_spiel==2.0.2 textworld==1.8.0")?;
    let mut tests = ignored(tools, "adapters", WITHOUT_GPU);
    tools::run(tests.env("MAGE_TEST_PYTHON", python("").get_program()))
}

fn gpu(tools: &Tools) -> Result<()> {
    crate::gpu::check(tools, "wgpu")
}

/// `DOCS_RS` keeps a build script from downloading LLVM, which a type check does not need.
fn cuda(tools: &Tools) -> Result<()> {
    let line = "cargo clippy --locked -p native-train -F cuda -- -D warnings";
    tools::run(tools.command(line).env("DOCS_RS", "1"))
}

/// Builds the command, and gives its path.
pub fn mage(tools: &Tools) -> Result<PathBuf> {
    mage_with(tools, "")
}

pub fn mage_without_gpu(tools: &Tools) -> Result<PathBuf> {
    mage_with(tools, WITHOUT_GPU)
}

fn mage_with(tools: &Tools, features: &str) -> Result<PathBuf> {
    let line = format!("cargo build --locked --release -p native-train {features}");
    tools::run(&mut tools.command(&line))?;
    let metadata = tools::json(&mut tools.command("cargo metadata --no-deps --format-version 1"))?;
    let target = metadata["target_directory"].as_str().context("cargo names no target folder")?;
    Ok(Path::new(target).join(format!("release/mage{EXE_SUFFIX}")))
}

fn peers(tools: &Tools) -> Result<()> {
    tools.add_llama_server()?;
    let (python, mage) = (tools.python("peer", PEERS)?, mage_without_gpu(tools)?);
    let mut tests = python("-B -m unittest discover -v -s tests/peers");
    tools::run(tests.env("MAGE", &mage).env("PATH", tools.path()))?;

    let int8 = tools.cache.join("smollm2-kuhn-int8");
    let _ = std::fs::remove_dir_all(&int8);
    let adapter = tools::root().join("models/smollm2-kuhn");
    tools::run(Command::new(mage).arg("export").arg(adapter).arg("--out").arg(&int8))?;
    crate::dist(tools)?;
    let mut page = tools.command("node --test --test-reporter=spec --test-name-pattern=pretrained");
    tools::run(page.arg("tests/e2e/own.test.js").env("MAGE_TEST_MODEL", int8))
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
            for_browser("web")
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
    let mage = mage_without_gpu(tools)?;
    let archive = crate::ship::package(tools, &mage)?;
    // A test compares the page's figures with the command's.
    tools::run(
        tools
            .command("npm test")
            .env("MAGE", mage)
            .env("MAGE_ARCHIVE", archive)
            .current_dir(tools::root().join("tests/e2e")),
    )
}
