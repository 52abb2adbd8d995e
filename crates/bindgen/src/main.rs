//! Stands in for the `wasm-bindgen` command during a first `cargo xtask serve`. It calls the same
//! library, but builds in a third of the time, since it lacks the test runner and its web server.

use anyhow::{Context, Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let (mut bindgen, mut folder) = (Bindgen::new(), None);
    // The library leaves out the default path of the module unless it is told otherwise.
    bindgen.omit_default_module_path(false);
    for word in std::env::args().skip(1) {
        match word.split_once('=').unwrap_or((&word, "")) {
            ("--version", _) => {
                println!("wasm-bindgen {}", wasm_bindgen_shared::version());
                return Ok(());
            }
            ("--target", "web") => _ = bindgen.web(true)?,
            ("--target", "no-modules") => _ = bindgen.no_modules(true)?,
            ("--out-dir", path) => folder = Some(path.to_owned()),
            ("--out-name", name) => _ = bindgen.out_name(name),
            ("--no-typescript", _) => _ = bindgen.typescript(false),
            _ if word.starts_with('-') => bail!("{word} needs the whole wasm-bindgen command"),
            _ => _ = bindgen.input_path(&word),
        }
    }
    bindgen.generate(folder.context("--out-dir is missing")?)
}
