//! Lists the models in `public/models` for the page, and keeps the section of a stripped module from
//! which wasm-bindgen learns which WebAssembly features it may use.

use std::{fs, io, path::Path};

const MODELS: &str = "public/models";

/// The names of the folders in `path`, sorted so that the build does not depend on the file system.
fn folders(path: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if entry.path().is_dir() {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names.sort();
    Ok(names)
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={MODELS}");
    let mut shipped = Vec::new();
    for game in folders(Path::new(MODELS))? {
        let folder = Path::new(MODELS).join(&game);
        for role in folders(&folder)? {
            if folder.join(&role).join("mage.json").is_file() {
                shipped.push(format!("{game}/{role}"));
            }
        }
    }
    println!("cargo::rustc-env=MAGE_SHIPPED_MODELS={}", shipped.join(","));

    if std::env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family == "wasm") {
        println!("cargo::rustc-link-arg-bins=--keep-section=target_features");
    }
    Ok(())
}
