//! The benchmarks on SmolLM2-135M. Each shows that both sides compute the same thing, and the sides
//! then take turns, so that other load on the machine slows both alike.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{
    rows::{decode, items, megabytes, number, row, speed},
    sides::{FOLDER, Sides},
};
use crate::tools::{self, json};

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
/// pip compiles this, which takes a quarter of an hour on one core, the first time.
const LLAMA: &str = "llama-cpp-python==0.3.38 gguf==0.19.0";
const ROUNDS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    Rollouts,
    Lora,
    Int8,
    Chromium,
    ReadBack,
    Estimate,
}

impl Part {
    pub const ALL: [(&str, Self); 6] = [
        ("rollouts", Self::Rollouts),
        ("lora", Self::Lora),
        ("int8", Self::Int8),
        ("chromium", Self::Chromium),
        ("read-back", Self::ReadBack),
        ("estimate", Self::Estimate),
    ];

    /// Runs the benchmark, and returns its rows of the table.
    pub fn rows(self, sides: &Sides) -> Result<Vec<String>> {
        match self {
            Self::Rollouts => rollouts(sides),
            Self::Lora => lora(sides),
            Self::Int8 => int8(sides),
            Self::Chromium => chromium(sides),
            Self::ReadBack => read_back(sides),
            Self::Estimate => estimate(sides),
        }
    }
}

/// Our report and then that of `transformers`, for each of `rounds`.
fn beside_transformers(sides: &Sides, flags: &str, rounds: usize) -> Result<Vec<[Value; 2]>> {
    eprintln!("Timing {flags} beside transformers");
    let ours = format!("bench {MODEL} {flags}");
    let theirs = format!("bench/transformers_peer.py {MODEL} {flags} --threads {}", sides.threads);
    (0..rounds)
        .map(|_| Ok([json(&mut sides.mage(&ours))?, json(&mut sides.python(&theirs))?]))
        .collect()
}

fn figures(rounds: &[[Value; 2]], key: &str) -> [Vec<f64>; 2] {
    [0, 1].map(|side| rounds.iter().map(|reports| number(&reports[side][key])).collect())
}

fn rollouts(sides: &Sides) -> Result<Vec<String>> {
    let rounds = beside_transformers(sides, "--only rollout --repeats 1", ROUNDS)?;
    let [ours, theirs] = rounds[0].each_ref().map(|report| &report["greedy"]);
    ensure!(ours == theirs, "mage decodes {ours}, but transformers decodes {theirs}");
    let speeds = figures(&rounds, "rollout_tokens_per_second");
    Ok(vec![speed("rollouts in float32, 128 × 64", "`transformers`", speeds, Some(1.0))])
}

fn lora(sides: &Sides) -> Result<Vec<String>> {
    let flags = format!("--only lora --factors {FOLDER}/factors.safetensors");
    let short = beside_transformers(sides, &format!("{flags} --repeats 2"), ROUNDS)?;
    let long =
        beside_transformers(sides, &format!("{flags} --repeats 1 --sequences 1 --length 2048"), 1)?;
    // The second loss follows an update, so it agrees only if the gradients do.
    for [ours, theirs] in short.iter().chain(&long).map(|it| it.each_ref().map(|it| &it["losses"]))
    {
        ensure!(
            items(ours).zip(items(theirs)).all(|(a, b)| (number(a) - number(b)).abs() < 5e-3),
            "mage and peft do different work: their losses are {ours} and {theirs}"
        );
    }
    let step = |what, rounds| {
        speed(what, "`peft`", figures(rounds, "training_tokens_per_second"), Some(1.1))
    };
    let [ours, theirs] = long[0].each_ref().map(|report| &report["peak_bytes"]);
    let ratio = number(ours) / number(theirs);
    let cells = [megabytes(ours), format!("{} (`peft`)", megabytes(theirs)), format!("{ratio:.2}")];
    Ok(vec![
        step("a LoRA step, 2 × 256", &short),
        step("a LoRA step, 1 × 2,048", &long),
        row(&["that step's peak memory", &cells[0], &cells[1], &cells[2], "≤ 1×"], ratio <= 1.0),
    ])
}

/// Writes the model in int8, unless an earlier part has, and returns its folder.
fn export(sides: &Sides) -> Result<String> {
    let folder = format!("{FOLDER}/smollm2-int8");
    if !tools::root().join(&folder).exists() {
        tools::run(&mut sides.mage(&format!("export {MODEL} --out {folder}")))?;
    }
    Ok(folder)
}

fn int8(sides: &Sides) -> Result<Vec<String>> {
    sides.install(LLAMA)?;
    let folder = export(sides)?;
    let ours = |work: &str, length: usize| {
        let flags = format!("--only {work} --sequences 1 --length {length} --repeats 3");
        json(&mut sides.mage(&format!("bench {folder} {flags}")))
    };
    let peer = format!("-m bench.llama_peer {MODEL} {FOLDER}/smollm2.gguf {}", sides.threads);
    let (mut decodes, mut prefills) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        eprintln!("Timing int8 beside llama.cpp");
        let (decode, prefill) = (ours("rollout", 128)?, ours("prefill", 512)?);
        let theirs = json(sides.python(&peer).arg(decode["greedy"].to_string()))?;
        // The two quantize differently, so they differ where two tokens are about as likely.
        let agreement = number(&theirs["agreement"]);
        ensure!(agreement >= 0.8, "llama.cpp chooses only {agreement} of our greedy tokens");
        decodes.push([decode, theirs.clone()]);
        prefills.push([prefill, theirs]);
    }
    let compare =
        |what, rounds, key, target| speed(what, "llama.cpp", figures(rounds, key), target);
    Ok(vec![
        compare("int8 decode, 1 × 128", &decodes, "rollout_tokens_per_second", Some(0.8)),
        compare("int8 prefill, 1 × 512", &prefills, "prefill_tokens_per_second", None),
    ])
}

fn chromium(sides: &Sides) -> Result<Vec<String>> {
    let (folder, graphs) = (export(sides)?, format!("{FOLDER}/smollm2-graphs"));
    tools::run(&mut sides.python(&format!("bench/onnx_peer.py {folder} {graphs}")))?;
    eprintln!("Timing the page's worker beside onnxruntime-web");
    let line = format!("node bench/smollm2.js {folder} {graphs} {ROUNDS}");
    let report = json(&mut sides.tools.command(&line))?;
    eprintln!("{report}");
    Ok(vec![decode("int8 decode in Chromium, 1 × 64", &report, 1.0)?])
}

/// The figure does not depend on the number of tokens, so a software adapter gets only a few.
fn read_back(sides: &Sides) -> Result<Vec<String>> {
    let flags = "--only rollout --device wgpu --sequences 2 --length 4 --repeats 1";
    let report = json(&mut sides.mage(&format!("bench {MODEL} {flags}")))?;
    let bytes = number(&report["bytes_read_per_token"]);
    let what = "bytes read back from a GPU for each sampled token";
    Ok(vec![row(&[what, &format!("{bytes:.0}"), "", "", "≤ 64"], bytes <= 64.0)])
}

/// Sets `mage train --estimate` beside the peak memory of one update and its files.
fn estimate(sides: &Sides) -> Result<Vec<String>> {
    let compare = |(what, flags): (&str, &str)| {
        let line = format!("train kuhn-lora --set mage.updates=1 {flags}");
        let estimate = &json(&mut sides.mage(&format!("{line} --estimate")))?["total"];
        let out = tools::root().join(FOLDER).join("run");
        let mut run = sides.python("bench/peak_memory.py");
        let peak = json(run.arg(&sides.mage).args(line.split_whitespace()).arg("--out").arg(&out))?;
        std::fs::remove_dir_all(out)?;
        let ratio = number(estimate) / number(&peak);
        let cells = [
            format!("the memory estimate, {what}"),
            megabytes(estimate),
            format!("{} (measured)", megabytes(&peak)),
            format!("{ratio:.2} | 0.7× to 1.3×"),
        ];
        Ok(row(&cells.each_ref().map(String::as_str), (0.7..=1.3).contains(&ratio)))
    };
    let every_weight = "--set model.lora_rank=0 --set mage.learning_rate=1e-6";
    [("`kuhn-lora`", ""), ("every weight trained", every_weight)].into_iter().map(compare).collect()
}
