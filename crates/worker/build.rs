//! Gives the page and its workers a build id: a hash of the source that they share.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::Path,
};

fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        return fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut paths =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| hash(path, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for path in [
        "../core/src",
        "../games/src",
        "../kernels/src",
        "../model/src",
        "../learn/src",
        "src",
        "../../Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed={path}");
        hash(path.as_ref(), &mut hasher)?;
    }
    println!("cargo::rustc-env=MAGE_BUILD={:016x}", hasher.finish());
    // wasm-bindgen reads this section to learn which WebAssembly features it may use, so stripping
    // must keep it.
    if std::env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family == "wasm") {
        println!("cargo::rustc-link-arg=--keep-section=target_features");
    }
    Ok(())
}
