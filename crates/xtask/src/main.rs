//! `cargo xtask`: every job of the repository, each with its own set-up.

mod bench;
mod curve;
mod fuzz;
mod gpu;
mod results;
mod ship;
mod test;
mod tools;

use std::process::ExitCode;

use anyhow::Result;

use crate::{ship::dist, tools::Tools};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  serve [FLAG…]   serve the page at http://127.0.0.1:8080; flags go to `trunk serve`
  dist            write the static site to dist/
  package         write a release archive, of the command and the site, to packages/
  test [STAGE…]   run the tests; the stages are lint, native, bridge, parity and page
  test --full     also peers (PyTorch, llama.cpp, a pretrained model), gpu and cuda
  gpu [DEVICES]   check wgpu, cuda or cuda:0,cuda:1 against the CPU, and time it
  results [GAME…] measure the shipped models, and rewrite the tables of docs/results.md
  fuzz [TARGET…]  fuzz each parser for ten minutes
  bench           measure us beside PyTorch and onnxruntime-web, which it installs (several
                  gigabytes), and rewrite the tables of docs/performance.md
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
        ["package"] => Tools::for_page()
            .and_then(|tools| ship::package(&tools, &test::mage(&tools)?))
            .map(|path| println!("{}", path.display())),
        ["fuzz", ref names @ ..] => fuzz::run(600, names),
        ["gpu"] => gpu::run("wgpu"),
        ["gpu", devices] => gpu::run(devices),
        ["bench"] => bench::run(),
        ["bench-page"] => in_browser("bench/page.js"),
        ["record" | "screenshot"] => in_browser("tests/e2e/record.js docs/recording.gif"),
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
    eprintln!("The first build compiles burn for each of three workers. Later ones are quick.");
    tools::run(tools.command("trunk serve").args(flags))
}

/// Builds the site, and runs a script on it.
fn in_browser(script: &str) -> Result<()> {
    let mut tools = Tools::for_page()?;
    tools.add_browser()?;
    dist(&tools)?;
    tools::run(tools.command(&format!("node {script}")).env("MAGE", test::mage(&tools)?))
}
