//! `cargo xtask bench`: times this project, PyTorch and onnxruntime-web on the same work.

mod tables;

use std::{path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use self::tables::Rounds;
use crate::{
    native, ship,
    tools::{self, Tools},
};

const DOCUMENT: &str = "docs/performance.md";
const FOLDER: &str = "runs/bench";
const PEERS: &str = "torch==2.16.0 onnx==1.24.0 safetensors numpy";
/// `mage` and PyTorch take turns this many times, so that other load on the machine slows both alike.
const ROUNDS: usize = 5;
/// The training steps and rollouts that each side times in one round.
const REPEATS: usize = 5;

/// Runs every benchmark, and rewrites the tables of `docs/performance.md`.
pub fn run() -> Result<()> {
    let mut tools = Tools::for_page()?;
    tools.add_browser()?;
    let (python, mage) = (tools.python("peer", PEERS)?, native::mage(&tools)?);
    let npm = "npm ci --ignore-scripts --no-audit --no-fund";
    tools::run(tools.command(npm).current_dir(tools::root().join("bench")))?;
    ship::dist(&tools)?;

    // An earlier benchmark's run would be resumed, and the preset may have changed since then.
    let _ = std::fs::remove_dir_all(tools::root().join(FOLDER));
    let larger = "--set model.layers=4 --set model.width=128 --set model.hidden=384";
    tools::run(&mut on_one_thread(
        &mage,
        &format!("train kuhn --out {FOLDER}/larger --stop-after 0 {larger}"),
    ))?;
    let native = |model: &str| -> Result<Rounds> {
        eprintln!("Timing {model} beside PyTorch");
        let round = |_| {
            let ours = tools::json(&mut on_one_thread(
                &mage,
                &format!("bench {model} --repeats {REPEATS}"),
            ))?;
            check_same_losses([
                ours,
                tools::json(&mut python(&format!("bench/torch_peer.py {model} {REPEATS}")))?,
            ])
        };
        (0..ROUNDS).map(round).collect()
    };
    let native =
        [native("models/kuhn/tutored/base")?, native(&format!("{FOLDER}/larger/float/base"))?];
    eprintln!("Timing ten times the work");
    let scaling = tools::json(python("bench/scaling.py").arg(&mage))?;
    tools::run(&mut python(&format!(
        "bench/onnx_peer.py public/models/kuhn/tutored {FOLDER}/graphs"
    )))?;
    eprintln!("Timing the page beside onnxruntime-web");
    let browser =
        tools::json(&mut tools.command(&format!("node bench/browser.js {FOLDER}/graphs")))?;

    let (path, tables) = (tools::root().join(DOCUMENT), tables::all(&native, &scaling, &browser)?);
    println!("{tables}");
    let page = std::fs::read_to_string(&path).context(DOCUMENT)?;
    let (before, rest) = page
        .split_once("<!-- bench -->")
        .context("docs/performance.md has no <!-- bench --> line")?;
    let (_, after) = rest
        .split_once("<!-- end -->")
        .context("docs/performance.md has no <!-- end --> after <!-- bench -->")?;
    std::fs::write(path, format!("{before}<!-- bench -->\n\n{tables}\n\n<!-- end -->{after}"))
        .context(DOCUMENT)
}

fn on_one_thread(mage: &Path, line: &str) -> Command {
    let mut command = Command::new(mage);
    command.args(line.split_whitespace()).current_dir(tools::root()).env("RAYON_NUM_THREADS", "1");
    command
}

/// Passes the two reports on if their losses agree, which shows that both sides did the same work.
fn check_same_losses(reports: [Value; 2]) -> Result<[Value; 2]> {
    for step in 0..REPEATS {
        let [a, b] = reports.each_ref().map(|report| tables::number(&report["losses"][step]));
        ensure!(
            (a - b).abs() < 1e-3,
            "mage and PyTorch do different work: at step {step} their losses are {a} and {b}"
        );
    }
    Ok(reports)
}
