//! `cargo xtask` runs the repository's jobs, and installs the tools that each of them needs.

mod bench;
mod cuda;
mod fuzz;
mod gpu;
mod imports;
mod native;
mod results;
mod semver;
mod serve;
mod ship;
mod test;
mod tools;
mod wheel;

use std::process::ExitCode;

use anyhow::Result;

use crate::{ship::dist, tools::Tools};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  serve [FLAG…]   serve the page at http://127.0.0.1:8080; flags go to `trunk serve`
  dist            write the static site to dist/
  package         write a release archive with the command and the site to packages/
  wheel           write the Python package's wheel to packages/wheel/
  test [STAGE…]   run the named test stages, or else lint, native, bridge, wheel, parity and page
  test --full     run those and the slow stages: semver (the public API against the last
                  release), install (pip, from a git URL), peers (PyTorch, llama.cpp, a
                  pretrained model), webkit, gpu and cuda
  imports         check that no source files import each other in a circle
  gpu [DEVICES]   compare wgpu, cuda or cuda:0,cuda:1 with the CPU, and time both
  gpu-pack        write an archive to packages/ that checks, times and trains on CUDA and Vulkan,
                  on a Linux machine with no network
  results [GAME…] measure the shipped models, and rewrite the tables of docs/results.md
  fuzz [TARGET…]  fuzz each parser for ten minutes
  bench [PART…]   install PyTorch, llama.cpp and onnxruntime-web (several gigabytes), compare our
                  speed with theirs, and rewrite the tables of docs/performance.md. The parts are
                  pocket and smollm2, which is rollouts, lora, int8, chromium, read-back and
                  estimate. With --threads N, figures are only printed. MAGE may name a built
                  `mage`, and MAGE_SITE a built site
  bench-page      train in Chromium for three minutes, watch the page's main thread, and count how
                  often the story says that it has read a scripted player
  bench-start     time a first `serve` in a new clone with empty caches, on Linux
  bench-python    time a step of a game that is written in Python
  record          record the README's animation again
  path            install the tools that build the page, and print a PATH that finds them";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let outcome = match args[..] {
        ["serve", ref flags @ ..] => serve::run(flags),
        ["dist"] => Tools::for_page().and_then(|tools| dist(&tools)),
        ["test", ref names @ ..] => match test::stages(names) {
            Ok(stages) => test::run(&stages),
            Err(name) => return usage_error(&format!("unknown stage {name:?}")),
        },
        ["imports"] => Tools::installed().and_then(|tools| imports::check(&tools)),
        ["results", ref games @ ..] => results::run(games),
        ["package"] => Tools::for_page()
            .and_then(|tools| ship::package(&tools, &native::mage(&tools)?))
            .map(|path| println!("{}", path.display())),
        ["wheel"] => Tools::installed()
            .and_then(|tools| wheel::build(&tools))
            .map(|path| println!("{}", path.display())),
        ["bench-python"] => Tools::installed()
            .and_then(|tools| tools::run(&mut wheel::install(&tools)?("bench/python_game.py"))),
        ["fuzz", ref names @ ..] => fuzz::run(600, names),
        ["gpu"] => gpu::run("wgpu"),
        ["gpu", devices] => gpu::run(devices),
        ["gpu-pack"] => Tools::installed()
            .and_then(|tools| gpu::pack(&tools))
            .map(|path| println!("{}", path.display())),
        ["bench", ref words @ ..] => match bench::Selection::parse(words) {
            Ok(selection) => bench::run(selection),
            Err(cause) => return usage_error(&cause),
        },
        ["bench-page"] => in_browser("bench/page.js"),
        ["bench-start"] => Tools::installed().and_then(|mut tools| {
            tools.add_browser()?;
            tools::run(&mut tools.command("node bench/start.js"))
        }),
        ["record" | "screenshot"] => in_browser("tests/e2e/record.js docs/recording.gif"),
        ["path"] => Tools::for_page().map(|tools| println!("{}", tools.path().display())),
        ["help" | "--help" | "-h"] | [] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => return usage_error(&format!("unknown command {:?}", args.join(" "))),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn usage_error(cause: &str) -> ExitCode {
    eprintln!("error: {cause}\n\n{USAGE}");
    ExitCode::from(2)
}

/// Builds the site and the `mage` command, and runs a Node.js script that drives Chromium.
fn in_browser(script: &str) -> Result<()> {
    let mut tools = Tools::for_page()?;
    tools.add_browser()?;
    dist(&tools)?;
    tools::run(tools.command(&format!("node {script}")).env("MAGE", native::mage(&tools)?))
}
