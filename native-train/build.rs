//! Lists the files of the shipped models, `public/models/GAME/ROLE/FILE`, for `src/models/shipped.rs`
//! to embed. A model is thus shipped by putting its folder there. Also lists the settings of a recipe.

#[path = "build/settings.rs"]
mod settings;

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

/// Relative to this package, which is where a build script runs.
const MODELS: &str = "../public/models";

/// The names of the entries of `folder` that pass `keep`. They are sorted, so that builds are
/// reproducible, and hidden ones are left out.
fn names(folder: &Path, keep: fn(&Path) -> bool) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().into_string().ok();
        names.extend(name.filter(|name| !name.starts_with('.') && keep(&entry.path())));
    }
    names.sort();
    Ok(names)
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={MODELS}");
    let (models, mut rows) = (Path::new(MODELS), String::new());
    for game in names(models, Path::is_dir)? {
        for role in names(&models.join(&game), Path::is_dir)? {
            for file in names(&models.join(&game).join(&role), Path::is_file)? {
                let path = format!("/{MODELS}/{game}/{role}/{file}");
                let bytes =
                    format!("include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?}))");
                rows += &format!(
                    "ShippedFile {{ game: {game:?}, role: {role:?}, name: {file:?}, bytes: {bytes} }},\n"
                );
            }
        }
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("settings.rs"), settings::table()?)?;
    fs::write(out.join("shipped.rs"), format!("&[\n{rows}]\n"))
}
