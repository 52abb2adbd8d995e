//! `cargo xtask`: every job of the repository, each with its own set-up.

mod bench;
mod curve;
mod gpu;
mod results;
mod test;
mod tools;

use std::process::ExitCode;

use anyhow::Result;

use crate::tools::Tools;

const USAGE: &str = "\
usage: cargo xtask COMMAND

  serve [FLAG…]   serve the page at http://127.0.0.1:8080; flags go to `trunk serve`
  dist            write the static site to dist/
  test [STAGE…]   run the tests; the stages are lint, native, bridge, parity and page
  test --full     also peers (PyTorch, llama.cpp, a pretrained model), gpu and cuda
  gpu [DEVICES]   check wgpu, cuda or cuda:0,cuda:1 against the CPU, and time it
  results [GAME…] measure the shipped models, and rewrite the tables of docs/results.md
  bench           time the trainer beside PyTorch, which it installs (several gigabytes)
  bench-page      train in Chromium for five minutes, and watch the page's main thread
  record          make the README's recording again
  path            install the tools that build the page, and print a PATH that finds them";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let outcome = match args[..] {
        ["serve", ref flags @ ..] => serve(flags),
        ["dist"] => Tools::for_page().and_then(|tools| dist(&tools)),
        ["test", ref names @ ..] => match test::stages(names) {
            Ok(stages) => test::run(&stages),
            Err(name) => return refuse(&format!("unknown stage {name:?}")),
        },
        ["results", ref games @ ..] => results::run(games),
        ["gpu"] => gpu::run("wgpu"),
        ["gpu", devices] => gpu::run(devices),
        ["bench"] => bench::run(),
        ["bench-page"] => in_browser("bench.js"),
        ["record" | "screenshot"] => in_browser("record.js docs/recording.gif"),
        ["path"] => Tools::for_page().map(|tools| println!("{}", tools.path().display())),
        ["help" | "--help" | "-h"] | [] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => return refuse(&format!("unknown command {:?}", args.join(" "))),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn refuse(cause: &str) -> ExitCode {
    eprintln!("error: {cause}\n\n{USAGE}");
    ExitCode::from(2)
}

fn serve(flags: &[&str]) -> Result<()> {
    let tools = Tools::for_page()?;
    eprintln!(
        "The first build compiles burn three times: for the CPU, for training and for WebGPU. Later ones are quick."
    );
    tools::run(tools.command("trunk serve").args(flags))
}

fn dist(tools: &Tools) -> Result<()> {
    tools::run(&mut tools.command("trunk build --release"))
}

/// Builds the site, and runs a script of `tests/e2e` on it.
fn in_browser(script: &str) -> Result<()> {
    let mut tools = Tools::for_page()?;
    tools.add_browser()?;
    dist(&tools)?;
    tools::run(tools.command(&format!("node tests/e2e/{script}")).env("MAGE", test::mage(&tools)?))
}
