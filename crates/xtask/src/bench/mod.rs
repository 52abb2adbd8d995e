//! `cargo xtask bench`: us beside PyTorch and onnxruntime-web, in one run.

mod tables;

use std::{path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    ship, test,
    tools::{self, Tools},
};

const PAGE: &str = "docs/performance.md";
const FOLDER: &str = "runs/bench";
const PEERS: &str = "torch==2.16.0 onnx==1.24.0 safetensors numpy";
/// The two sides take turns, so that whatever else the machine does falls on both.
const ROUNDS: usize = 5;
const REPEATS: usize = 5;

/// Ours and PyTorch's reports, round by round.
type Rounds = Vec<[Value; 2]>;

pub fn run() -> Result<()> {
    let mut tools = Tools::for_page()?;
    tools.add_browser()?;
    let (python, mage) = (tools.python("peer", PEERS)?, test::mage(&tools)?);
    let npm = "npm ci --ignore-scripts --no-audit --no-fund";
    tools::run(tools.command(npm).current_dir(tools::root().join("bench")))?;
    ship::dist(&tools)?;

    // The last benchmark's, which the preset may no longer match.
    let _ = std::fs::remove_dir_all(tools::root().join(FOLDER));
    let larger = "--set model.layers=4 --set model.width=128 --set model.hidden=384";
    tools::run(&mut with(
        &mage,
        &format!("train kuhn --out {FOLDER}/larger --stop-after 0 {larger}"),
    ))?;
    let native = |model: &str| -> Result<Rounds> {
        eprintln!("Timing {model} beside PyTorch");
        let round = |_| {
            let ours =
                tools::json(&mut with(&mage, &format!("bench {model} --repeats {REPEATS}")))?;
            agreed([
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

    let (path, tables) = (tools::root().join(PAGE), tables::all(&native, &scaling, &browser)?);
    println!("{tables}");
    let page = std::fs::read_to_string(&path).context(PAGE)?;
    let (before, rest) =
        page.split_once("<!-- bench -->").context("the page has no place for them")?;
    let (_, after) = rest.split_once("<!-- end -->").context("that place has no end")?;
    std::fs::write(path, format!("{before}<!-- bench -->\n\n{tables}\n\n<!-- end -->{after}"))
        .context(PAGE)
}

/// On one thread.
fn with(mage: &Path, line: &str) -> Command {
    let mut command = Command::new(mage);
    command.args(line.split_whitespace()).current_dir(tools::root()).env("RAYON_NUM_THREADS", "1");
    command
}

fn agreed(reports: [Value; 2]) -> Result<[Value; 2]> {
    for step in 0..REPEATS {
        let [a, b] = reports.each_ref().map(|report| tables::number(&report["losses"][step]));
        ensure!(
            (a - b).abs() < 1e-3,
            "the two do different work: at step {step} our loss is {a}, and PyTorch's {b}"
        );
    }
    Ok(reports)
}
