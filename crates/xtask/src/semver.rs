//! The `semver` stage: cargo-semver-checks compares each library's public API with the release's.

use anyhow::{Result, ensure};

use crate::tools::{self, Tools};

/// The release whose programs must keep compiling. `tests/compat` holds one of them.
const RELEASE: &str = "cd9b86e";

/// Each library, with the features to check beside its default ones. Left to itself the tool would
/// turn on every feature, including those that need a GPU back end.
const LIBRARIES: [(&str, &[&str]); 6] = [
    ("mage-core", &[]),
    ("mage-games", &[]),
    ("mage-kernels", &[]),
    ("mage-model", &["cpu", "autodiff"]),
    ("mage-learn", &["train", "threads"]),
    ("mage-report", &[]),
];

/// Checks every library, and then fails if any of them broke its API.
pub fn check(tools: &Tools) -> Result<()> {
    ensure!(
        tools.output(&format!("git cat-file -e {RELEASE}^{{commit}}")).is_some(),
        "this clone lacks the release commit {RELEASE}, which the API is compared with. Clone the \
         repository with git, or run `git fetch --unshallow` in a shallow clone"
    );
    tools.add_semver_checks()?;
    let mut failed = Vec::new();
    for (package, features) in LIBRARIES {
        // A minor release may add and deprecate items, but not remove or change them. The program is
        // started directly, because cargo might prefer another version of it in `~/.cargo/bin`.
        let mut command = tools.command(&format!(
            "cargo-semver-checks semver-checks --package {package} --baseline-rev {RELEASE} \
             --release-type minor --default-features"
        ));
        command.args(features.iter().flat_map(|feature| ["--features", feature]));
        if let Err(error) = tools::run(&mut command) {
            eprintln!("{error:#}");
            failed.push(package);
        }
    }
    ensure!(failed.is_empty(), "the comparison with {RELEASE} failed for {}", failed.join(", "));
    Ok(())
}
