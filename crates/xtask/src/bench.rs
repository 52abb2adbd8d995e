//! `cargo xtask bench`: our trainer and PyTorch, on the same weights and work, on one thread each.

use anyhow::{Result, ensure};

use crate::tools::{self, Tools};

/// The shipped models' size, and one of about 0.9 million parameters.
const SHAPES: [&str; 2] = ["", "--set model.layers=4 --set model.width=128 --set model.hidden=384"];
const FOLDER: &str = "runs/bench";

pub fn run() -> Result<()> {
    let tools = Tools::installed()?;
    let python = tools.python("peer", "torch==2.16.0 safetensors numpy")?;
    let mut rows = Vec::new();
    for (index, shape) in SHAPES.iter().enumerate() {
        let out = format!("{FOLDER}/{index}");
        // The last benchmark's, which the preset may no longer match.
        let _ = std::fs::remove_dir_all(tools::root().join(&out));
        tools::run(&mut tools.command(&format!(
            "cargo --quiet mage train kuhn --out {out} --stop-after 0 {shape}"
        )))?;
        let model = format!("{out}/float/base");
        let ours = tools::json(
            tools
                .command(&format!("cargo --quiet mage bench {model}"))
                .env("RAYON_NUM_THREADS", "1"),
        )?;
        let theirs = tools::json(python("bench/peer.py").arg(model))?;

        let number = |value: &serde_json::Value| value.as_f64().unwrap_or(f64::NAN);
        for step in 0..5 {
            let [a, b] = [&ours, &theirs].map(|report| number(&report["losses"][step]));
            ensure!(
                (a - b).abs() < 1e-3,
                "the two do different work: at step {step} our loss is {a}, and PyTorch's {b}"
            );
        }
        for (work, key) in [
            ("training step, 16 × 128", "training_tokens_per_second"),
            ("rollout, 128 × 64", "rollout_tokens_per_second"),
        ] {
            let [a, b] = [&ours, &theirs].map(|report| number(&report[key]));
            rows.push(format!(
                "| {} | {work} | {a:.0} | {b:.0} | {:.2} |",
                ours["parameters"],
                a / b
            ));
        }
    }
    println!(
        "| parameters | work | ours, tokens a second | PyTorch | ratio |\n| --: | --- | --: | --: | --: |\n{}",
        rows.join("\n")
    );
    Ok(())
}
