//! Checks that a GPU computes what the CPU does, and times both: here with `cargo xtask gpu`, or on
//! another machine with the archive of `cargo xtask gpu-pack`.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    cuda,
    native::{self, PACKAGES},
    ship,
    tools::{self, Tools},
};

/// What the archive holds besides the executables.
const PACKED: [&str; 6] = [
    "bench/gpu_report.py",
    "bench/random_model.py",
    "bench/transformers_peer.py",
    "models/kuhn/base",
    "samples",
    "LICENSE",
];

/// Makes a command with `make`, from the cargo flags that `devices` need.
fn for_devices(tools: &Tools, devices: &str, make: impl Fn(&str) -> Command) -> Result<Command> {
    match devices.contains("cuda") {
        true => Ok(cuda::Environment::set_up(tools)?.apply(make(cuda::FEATURES))),
        false => Ok(make("")),
    }
}

/// Runs the GPU tests. `devices` is a value of `--device`; several GPUs are also compared with each other.
pub fn check(tools: &Tools, devices: &str) -> Result<()> {
    let tests = |features: &str| native::ignored_tests(tools, "gpu", features);
    tools::run(for_devices(tools, devices, tests)?.env("MAGE_TEST_DEVICES", devices))
}

/// Lints, builds and links `mage` with CUDA, and checks its error where there is no NVIDIA GPU.
pub fn check_cuda_build(tools: &Tools) -> Result<()> {
    tools.add_linters()?;
    let clippy = |features: &str| {
        tools.command(&format!("cargo clippy --all-targets {PACKAGES} {features} -- -D warnings"))
    };
    tools::run(&mut for_devices(tools, "cuda", clippy)?)?;
    let tests = |features: &str| native::ignored_tests(tools, "cuda", features);
    tools::run(&mut for_devices(tools, "cuda", tests)?)
}

/// Runs the GPU tests, and then `mage bench` on the CPU and on the first of `devices`.
pub fn run(devices: &str) -> Result<()> {
    let tools = Tools::installed()?;
    check(&tools, devices)?;
    let [mage, _] = executables(&tools, devices)?;
    for device in ["cpu", devices.split(',').next().unwrap_or(devices)] {
        println!("{device}:");
        let flags = ["bench", "models/kuhn/base", "--repeats", "5", "--device", device];
        tools::run(Command::new(&mage).args(flags).current_dir(tools::root()))?;
    }
    Ok(())
}

/// Builds `mage` and its tests for `devices`, and gives the paths of the two.
fn executables(tools: &Tools, devices: &str) -> Result<[PathBuf; 2]> {
    let flags = "--test cli --no-run --message-format json-render-diagnostics";
    let build =
        |features: &str| tools.command(&format!("cargo test {PACKAGES} {features} {flags}"));
    let output = for_devices(tools, devices, build)?.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the build for {devices} failed");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let messages: Vec<Value> = messages.collect::<Result<_, _>>()?;
    let find = |name: &str| {
        let mut built = messages.iter().filter(|it| it["target"]["name"] == name);
        let path = built.find_map(|it| it["executable"].as_str().map(PathBuf::from));
        path.with_context(|| format!("cargo built no executable called {name}"))
    };
    Ok([find("mage")?, find("cli")?])
}

/// Writes an archive for a Linux machine with a GPU and no network, and gives its path.
pub fn pack(tools: &Tools) -> Result<PathBuf> {
    ensure!(cfg!(target_os = "linux"), "the archive is for Linux, and must be built there");
    let packages = tools::root().join("packages");
    let folder = packages.join("mage-gpu");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(folder.join("bench"))?;
    for path in PACKED {
        ship::copy(&tools::root().join(path), &folder.join(path))?;
    }
    for (built, name) in executables(tools, "cuda")?.iter().zip(["mage", "tests"]) {
        tools::run(tools.command("strip -o").arg(folder.join(name)).arg(built))?;
    }
    let mut tar = tools.command("tar -cJf mage-gpu.tar.xz mage-gpu");
    // The two executables are mostly the same code, which is stored once if the dictionary spans one.
    tar.env("XZ_OPT", "--lzma2=preset=4,dict=192MiB");
    tools::run(tar.current_dir(&packages))?;
    fs::remove_dir_all(folder)?;
    Ok(packages.join("mage-gpu.tar.xz"))
}
