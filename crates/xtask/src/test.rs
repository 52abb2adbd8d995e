//! The stages of `cargo xtask test`. Each stage builds with the profile that the product ships with,
//! so that burn is compiled once for each target.

use std::{path::PathBuf, time::Instant};

use anyhow::{Context, Result};
use serde_json::json;

use crate::{
    gpu, imports,
    native::{self, PACKAGES, WITHOUT_GPU},
    semver, ship,
    tools::{self, Tools, WASM},
    wheel,
};

type Stage = (&'static str, fn(&Tools) -> Result<()>);

const STAGES: [Stage; 6] = [
    ("lint", lint),
    ("native", native),
    ("bridge", bridge),
    ("wheel", wheel::test),
    ("parity", parity),
    ("page", page),
];
/// These stages build large tools, download gigabytes or need a GPU, so they run only under `--full` or
/// by name.
const FULL: [Stage; 6] = [
    ("semver", semver::check),
    ("install", wheel::test_git_install),
    ("peers", peers),
    ("webkit", webkit),
    ("gpu", gpu),
    ("cuda", gpu::check_cuda_build),
];
/// The Python packages of the `peers` stage.
const PEERS: &str = "torch==2.16.0 safetensors numpy transformers==5.27.1 peft==0.22.0 accelerate==1.16.0 gguf==0.19.0";
/// The web workers that contain burn.
const WORKERS: [&str; 2] = ["-p mage-worker -F train", "-p mage-worker -F webgpu"];

/// Returns the named stages, or the default ones if none is named. The error is the first unknown name.
pub fn stages<'a>(names: &[&'a str]) -> Result<Vec<Stage>, &'a str> {
    let all = || STAGES.into_iter().chain(FULL);
    match names {
        [] => Ok(STAGES.to_vec()),
        ["--full"] => Ok(all().collect()),
        _ => names.iter().map(|&name| all().find(|stage| stage.0 == name).ok_or(name)).collect(),
    }
}

/// Installs what the stages need, and runs them until one fails.
pub fn run(stages: &[Stage]) -> Result<()> {
    let mut tools = Tools::for_page()?;
    if stages.iter().any(|(name, _)| matches!(*name, "parity" | "page" | "peers" | "webkit")) {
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
    imports::check(tools)?;
    let python = tools.python("lints", "ruff==0.17.8 mypy==2.5.0 types-tqdm gymnasium==1.4.0")?;
    for line in [
        "ruff format --check --no-cache bench bridge crates/python tests",
        "ruff check --no-cache bench bridge crates/python tests",
        "mypy bench bridge crates/python/python crates/python/examples",
    ] {
        tools::run(&mut python(&format!("-m {line}")))?;
    }
    let wasm = [("web", WORKERS), ("small", ["-p mage-worker -F engine", "-p mage-playground"])]
        .into_iter()
        .flat_map(|(profile, all)| all.map(|which| format!("{} {which}", for_browser(profile))));
    for which in [PACKAGES.to_owned(), "--locked -p xtask -p mage-bindgen".to_owned()]
        .into_iter()
        .chain(wasm)
    {
        tools::run(
            &mut tools.command(&format!("cargo clippy --all-targets {which} -- -D warnings")),
        )?;
    }
    // Clippy links nothing, so naming a libFuzzer that does not exist avoids the need for a C++ compiler.
    let fuzz = "cargo clippy --locked --manifest-path fuzz/Cargo.toml -- -D warnings";
    tools::run(tools.command(fuzz).env("CUSTOM_LIBFUZZER_PATH", "unused/libfuzzer.a"))?;
    let docs = format!("cargo doc --no-deps --lib {PACKAGES}");
    tools::run(tools.command(&docs).env("RUSTDOCFLAGS", "-D warnings"))
}

fn native(tools: &Tools) -> Result<()> {
    tools::run(&mut tools.command("cargo test --locked -p xtask"))?;
    tools::run(&mut tools.command(&format!("cargo test --no-fail-fast {PACKAGES} {WITHOUT_GPU}")))
}

/// Tests the Python adapters with the real OpenSpiel and TextWorld.
fn bridge(tools: &Tools) -> Result<()> {
    let python = tools.python("adapters", "open_spiel==2.0.2 textworld==1.8.0")?;
    let mut tests = native::ignored_tests(tools, "adapters", WITHOUT_GPU);
    tools::run(tests.env("MAGE_TEST_PYTHON", python("").get_program()))
}

fn gpu(tools: &Tools) -> Result<()> {
    gpu::check(tools, "wgpu")
}

/// Compares our results with those of `transformers`, `peft` and llama.cpp, and plays a pretrained
/// model in the page.
fn peers(tools: &Tools) -> Result<()> {
    tools.add_llama_server()?;
    let (python, mage) = (tools.python("peer", PEERS)?, native::mage_without_gpu(tools)?);
    wheel::install_in(tools, &python)?;
    let mut tests = python("-B -m unittest discover -v -s tests/peers");
    tools::run(tests.env("MAGE", &mage).env("PATH", tools.path()))?;

    // The tests above have downloaded the model.
    let find = "print(__import__('huggingface_hub').hf_hub_download(\
                'HuggingFaceTB/SmolLM2-135M-Instruct','config.json'),end='')";
    let config = PathBuf::from(String::from_utf8(python("-c").arg(find).output()?.stdout)?);
    let folder = config.parent().context("SmolLM2 is not in the cache")?;
    ship::dist(tools)?;
    let mut page = tools.command("node --test --test-reporter=spec tests/e2e/full.test.js");
    tools::run(page.env("MAGE", mage).env("MAGE_TEST_PRETRAINED", folder))
}

/// Checks in Chromium that the web workers compute the same logits as the native build.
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

/// Runs the end-to-end tests on the built site and the release archive.
fn page(tools: &Tools) -> Result<()> {
    tools.add_firefox()?;
    let mage = native::mage_without_gpu(tools)?;
    let archive = ship::package(tools, &mage)?;
    // A test compares the page's figures with the command's.
    tools::run(
        tools
            .command("npm test")
            .env("MAGE", mage)
            .env("MAGE_ARCHIVE", archive)
            .current_dir(tools::root().join("tests/e2e")),
    )
}

/// Runs in WebKit the tests that the `page` stage runs in Firefox.
fn webkit(tools: &Tools) -> Result<()> {
    tools.add_webkit()?;
    ship::dist(tools)?;
    let mut tests =
        tools.command("xvfb-run -a node --test --test-reporter=spec tests/e2e/browsers.test.js");
    tools::run(tests.env("MAGE_TEST_BROWSER", "webkit"))
}
